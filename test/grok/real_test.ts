// Takes about 55 s on 0.6 cores.
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { GrokRig } from "../rig/grok.ts";
import { needs, toolPath } from "../rig/needs.ts";
import type { RigOptions } from "../rig/rig.ts";
import { scenario } from "../support/checks.ts";
import { answerTo, bodiesIn, envelopesIn } from "../support/envelopes.ts";
import { Peer } from "../support/peer.ts";
import { C2C, until, type World } from "../support/world.ts";

const REAL = needs("grok", "tmux", "git", "ps");
const DIALOG = "No, reject";

/** A model that answers each question, and shows what it has read. */
function answering({ fresh }) {
  const question = envelopesIn(fresh).find(({ body }) => body.endsWith("?"));
  if (question) return answerTo(question, `Answer to ${question.body}`);
  if (fresh.includes("Take your time")) return { shell: "sh -c 'until rm release; do sleep 0.1; done'" };
  if (fresh.includes("Remove it")) return { shell: "rm -r precious" };
  return `Read [${bodiesIn(fresh).map((body) => body.slice(0, 40))}]`;
}

async function setUp(world: World, config = "") {
  const repo = await world.repo();
  Deno.mkdirSync(join(repo, "precious"));
  const rig = new GrokRig(world);
  Deno.writeTextFileSync(join(rig.folder, "config.toml"), config, { append: true });
  const tester = await Peer.register(world, "tester", { cwd: repo });
  await tester.ok(["install", "grok"]);
  const rows = () => tester.json(["list", "--all"]);
  const rowOf = async (pid: number) => (await rows()).find((row) => row.pid === pid);
  const start = async (options: RigOptions = {}) => {
    const session = await rig.start({ cwd: repo, script: answering, ...options });
    const { alias } = await until("its hook", () => rowOf(session.pid));
    return Object.assign(session, { alias: alias as string });
  };
  const copyOf = async (receipt) => (await tester.json(["trace", receipt.message_id])).copies[0];
  const untilSeen = (receipt) =>
    until("the mail to be settled", async () => /seen|answered/.test((await copyOf(receipt)).state));
  const untilWake = (alias: string, reason: RegExp) =>
    until(
      `${alias}: ${reason}`,
      async () => reason.test((await rows()).find((row) => row.alias === alias)?.wake.reason),
    );
  const untilAnswer = (question: string) =>
    until(`the answer to ${question}`, async () => (await tester.peek()).includes(`Answer to ${question}`));
  return { repo, rig, tester, start, rowOf, copyOf, untilSeen, untilWake, untilAnswer };
}

/** Checks that each body is in the conversation once, and not as a repeat. */
function assertSeenOnce(session, ...bodies: string[]) {
  const seen = envelopesIn(session.model.requests.at(-1).full);
  for (const body of bodies) {
    assert.deepEqual(seen.filter((mail) => mail.body === body).map(({ attributes }) => attributes.repeat), [undefined]);
  }
}

scenario("a leader wakes each of its Groks with the mail, past a draft and never past a dialog", async (world) => {
  const { repo, tester, start, rowOf, copyOf, untilSeen, untilWake, untilAnswer } = await setUp(world);
  await tester.ok(["install", "claude"]);
  const first = await start({ args: ["--leader", "--session-id", crypto.randomUUID()] });
  await untilWake(first.alias, /woken by its leader's socket/);
  await first.type("half a thought");

  await tester.send(first.alias, "a note", "--note");
  await untilSeen(await tester.send(first.alias, "Before any prompt?"));
  await untilAnswer("Before any prompt?");
  await first.waitFor("Read []");
  assert.deepEqual(bodiesIn(first.model.requests[0].fresh), ["a note", "Before any prompt?"]);
  assert.equal(await first.draft(), "half a thought");
  await first.press("C-u");

  Deno.writeTextFileSync(join(repo, "secret.txt"), "the file's own words");
  await untilSeen(await tester.send(first.alias, "Look at @secret.txt"));
  const long = `/c2c-session and /c2c-session\n${"x".repeat(8000)}`;
  await untilSeen(await tester.send(first.alias, long));
  assert.ok(!/the file's own words|names no alias/.test(first.model.requests.at(-1)!.full));

  await first.submit("Remove it");
  await first.waitFor(DIALOG);
  const held = await tester.send(first.alias, "during the dialog");

  // The second is on its welcome screen, and its hooks have the first one's pane in their variables.
  const second = await start({ args: ["--leader"] });
  await untilSeen(await tester.send(second.alias, "on the welcome screen"));
  await second.waitFor("Read [on the welcome screen]");
  await untilWake(second.alias, /woken by its leader's socket/);
  const { session_id: left } = await rowOf(second.pid);
  await second.submit("/new");
  await second.waitFor((screen) => !screen.includes("Read ["));
  await until("its new conversation", async () => (await rowOf(second.pid)).session_id !== left);
  assert.match(await first.capture(), new RegExp(DIALOG));
  assert.equal((await copyOf(held)).state, "stored");

  await first.press("C-c");
  await untilSeen(held);
  await first.waitFor("Read [during the dialog]");
  assert.ok(existsSync(join(repo, "precious")));
  assertSeenOnce(first, "a note", "Before any prompt?", "Look at @secret.txt", long, "during the dialog");
  assert.deepEqual((await tester.json(["list"])).map(({ alias }) => alias).sort(), [
    ...[first.alias, second.alias].sort(),
    "tester",
  ]);

  await untilSeen(await tester.send(second.alias, "after a new conversation"));
  await second.waitFor("after a new conversation");
  await second.submit("/exit");
  await until("its end to be noticed", async () => (await rowOf(second.pid)).alive === false);
}, REAL);

scenario("a plain Grok is woken through its pane, but not past a draft, copy mode or a dialog", async (world) => {
  const { repo, rig, tester, start, rowOf, copyOf, untilSeen, untilWake, untilAnswer } = await setUp(world);
  await tester.ok(["install", "claude"]);
  const grok = await start();
  await untilSeen(await tester.send(grok.alias, "Before any prompt?"));
  await untilAnswer("Before any prompt?");
  await untilWake(grok.alias, /woken by a line typed/);
  assert.doesNotMatch(await grok.waitFor("tester: Before any prompt?"), /hook.*failed/);
  assert.doesNotMatch(grok.model.requests.at(-1).full, /tester: Before/);

  await grok.type("half a thought");
  await grok.waitFor("half a thought");
  const pastDraft = await tester.send(grok.alias, "past a draft");
  await untilWake(grok.alias, /a draft is in its composer/);
  assert.equal(await grok.draft(), "half a thought");
  await grok.press("C-u");
  await untilSeen(pastDraft);

  await rig.tmux.run(["copy-mode", "-t", grok.id]);
  const pastCopyMode = await tester.send(grok.alias, "past copy mode");
  await untilWake(grok.alias, /copy mode/);
  assert.equal((await copyOf(pastCopyMode)).state, "stored");
  await rig.tmux.run(["send-keys", "-t", grok.id, "-X", "cancel"]);
  await untilSeen(pastCopyMode);

  await grok.submit("Remove it");
  await grok.waitFor(DIALOG);
  const pastDialog = await tester.send(grok.alias, "past a dialog");
  assert.match(pastDialog.wake.reason, /is working|waiting for its person's approval/);
  // Even when a hook has wrongly said that the turn is over, the screen stops the keys.
  const { session_id } = (await tester.json(["list"])).find(({ alias }) => alias === grok.alias);
  await world.c2c(["hook", "grok"], { stdin: JSON.stringify({ session_id, hook_event_name: "StopCancelled" }) });
  await untilWake(grok.alias, /a dialog is open/);
  assert.match(await grok.capture(), new RegExp(DIALOG));
  await grok.press("C-c");
  await untilSeen(pastDialog);
  assert.ok(existsSync(join(repo, "precious")));

  await untilWake(grok.alias, /woken by a line typed/);
  await grok.submit("Take your time");
  await grok.waitFor(DIALOG);
  await until("it to wait", async () => (await rowOf(grok.pid)).activity === "waiting_for_approval");
  await grok.press("2");
  await until("it to work", async () => (await rowOf(grok.pid)).activity === "busy");
  Deno.writeTextFileSync(join(repo, "release"), "");
  await untilWake(grok.alias, /woken by a line typed/);

  const note = await tester.send(grok.alias, "a note", "--note");
  await grok.submit("Carry on");
  await untilSeen(note);

  let midTurn;
  grok.model.script = async ({ fresh }) => {
    if (!fresh.includes("Use two tools")) return "Done";
    midTurn = await tester.send(grok.alias, "between tools");
    return [{ shell: "echo one" }, { shell: "c2c whoami" }];
  };
  await grok.submit("Use two tools");
  assert.match((await grok.model.waitFor("between tools")).toolResults[1], new RegExp(grok.alias));
  await untilSeen(midTurn);
  assertSeenOnce(
    grok,
    "Before any prompt?",
    "past a draft",
    "past copy mode",
    "past a dialog",
    "a note",
    "between tools",
  );
}, REAL);

scenario("outside any pane Grok is asked once for a monitor, whose line is not cut", async (world) => {
  const { rig, repo, tester, start, untilSeen, untilWake } = await setUp(world);
  const grok = await start({
    env: { TMUX: "", TMUX_PANE: "" },
    script(request) {
      const command = /monitor tool once, with the command "(.*?)"/.exec(request.fresh)?.[1];
      return command ? { tool: "monitor", input: { command, description: "c2c inbox", persistent: true } } : "Done";
    },
  });
  await untilWake(grok.alias, /has no receiver.*c2c start grok/);
  await grok.submit("Hello");
  await untilWake(grok.alias, /has a monitor/);
  await until("the turn to end", () => grok.model.requests.length === 3);
  await grok.waitFor("Worked for");

  Deno.writeTextFileSync(join(repo, "secret.txt"), "the file's own words");
  const long = `Look at @secret.txt now\n${"word ".repeat(400)}end`;
  await untilSeen(await tester.send(grok.alias, long));

  assert.doesNotMatch((await grok.model.waitFor("c2c: you have mail")).fresh, /truncated/);
  assertSeenOnce(grok, long);
  assert.ok(!grok.model.requests.at(-1)!.full.includes("the file's own words"));
  assert.equal(grok.model.requestsWith("monitor tool once").length, 1);

  const { code, model } = await rig.print("Hello", { cwd: repo });
  assert.deepEqual([code, model.requests.length], [0, 1]);
  assert.deepEqual((await tester.json(["list"])).map(({ alias }) => alias).sort(), [grok.alias, "tester"]);
}, REAL);

scenario("c2c start grok runs it on a leader of its own, which restarts and ends with it", async (world) => {
  const denial = '\n[permission]\nrules = [{ action = "deny", tool = "bash", pattern = "rm *" }]\n';
  const { repo, rig, tester, untilSeen, untilWake, untilAnswer } = await setUp(world, denial);
  const command = [C2C, "start", "grok", "-n", "builder", "--bin", toolPath("grok"), "--prompt", "Kick off", "--"];
  const grok = await rig.start({ cwd: repo, command, script: answering });
  await grok.model.waitFor("Kick off");
  await untilWake("builder", /woken by its leader's socket/);
  await tester.send("builder", "Who are you?");
  await untilAnswer("Who are you?");
  assert.equal((await tester.json(["peek-inbox"]))[0].from_alias, "builder");
  assert.match(JSON.stringify(await tester.json(["instances"])), /"delivery_mode":"leader"/);
  await untilWake("builder", /woken by its leader's socket/);

  await untilSeen(await tester.send("builder", "Remove it"));
  await grok.model.waitFor("deny rule");
  await untilWake("builder", /woken by its leader's socket/);

  await tester.ok(["restart", "builder", "--force"]);
  await untilSeen(await tester.send("builder", "after the restart"));
  await grok.waitFor("Read [after the restart]");
  assertSeenOnce(grok, "Who are you?", "after the restart");

  const leaderFiles = () => readdirSync(rig.folder).filter((name) => /^leader.*\.(sock|lock)$/.test(name));
  const leader = Deno.readTextFileSync(join(rig.folder, leaderFiles().find((name) => name.endsWith(".lock"))!)).trim();
  await tester.ok(["stop", "builder"]);
  await grok.waitForExit();
  assert.deepEqual(leaderFiles(), []);
  assert.doesNotMatch((await world.run(["ps", "-o", "args=", "-p", leader])).stdout, /agent leader/);
}, REAL);

scenario(
  "c2c start grok does without a leader that would ignore --deny, and a subagent takes no mail",
  async (world) => {
    const { repo, rig, tester, untilSeen } = await setUp(world);
    const command = [C2C, "start", "grok", "-n", "careful", "--bin", toolPath("grok"), "--"];
    let parents;
    const grok = await rig.start({
      cwd: repo,
      command,
      args: ["--deny", "Bash(ls *)"],
      async script({ fresh }) {
        if (fresh.includes("List it")) return { shell: "ls -d precious" };
        if (fresh.includes("Delegate")) {
          return {
            tool: "spawn_subagent",
            input: { prompt: "Be the child", description: "A task", background: false },
          };
        }
        if (!fresh.endsWith("Be the child")) return "Done";
        parents = await tester.send("careful", "for the parent");
        return { shell: "pwd" };
      },
    });
    await untilSeen(await tester.send("careful", "List it"));
    const { toolResults } = grok.model.requests.find(({ toolResults }) => toolResults.length > 0)!;
    assert.match(toolResults[0], /denied/i);

    await grok.submit("Delegate");
    await grok.waitFor(DIALOG);
    await grok.press("2");

    assert.match((await grok.model.waitFor("for the parent")).full, /<user_query>\nDelegate/);
    await untilSeen(parents);
  },
  REAL,
);
