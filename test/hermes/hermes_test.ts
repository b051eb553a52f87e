// Takes about 85 s on 0.6 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { put } from "../attach/files.ts";
import { assertDiesCleanly, assertRecapAfter, Conversation, step, WAKING } from "../attach/waking.ts";
import { HermesRig } from "../rig/hermes.ts";
import { needs } from "../rig/needs.ts";
import { aliases } from "../support/checks.ts";
import { type Json, Peer } from "../support/peer.ts";
import { C2C, until, World } from "../support/world.ts";

const NEEDS = needs("hermes", "tmux");
const TOOLS = `send list poll_inbox peek_inbox join_room send_room my_rooms list_rooms leave_room knock_room list_knocks
  approve_knock deny_knock room_history send_all history health status whoami`.split(/\s+/);

// Loaded before c2c's plugin, it holds a turn between the inject and c2c's hook.
const STALL = `import os, time
def stall(**_):
    if os.path.exists("stall"):
        open("stalled", "w").close()
        time.sleep(600)
def register(context):
    context.register_hook("pre_llm_call", stall)
`;

async function setUp(world: World) {
  const cwd = await world.repo();
  const ann = await Peer.register(world, "ann", { cwd });
  const rig = new HermesRig(world);
  put(`${world.home}/.hermes/plugins/a-stall/plugin.yaml`, "name: a-stall\n");
  put(`${world.home}/.hermes/plugins/a-stall/__init__.py`, STALL);
  Deno.writeTextFileSync(rig.config, "plugins:\n  enabled: [a-stall]\n", { append: true });
  await ann.ok(["install", "hermes"]);
  return { cwd, ann, rig };
}

async function toolResult(talk: Conversation, call: { shell: string } | { tool: string; input: Json }) {
  const cue = crypto.randomUUID();
  talk.on(cue, () => call);
  await talk.wake(cue);
  return talk.agent.model.requests.findLast(({ toolResults }) => toolResults.length > 0)!.toolResults[0]!;
}

Deno.test("Hermes, started plainly after `c2c install hermes`", NEEDS, async (t) => {
  await using world = new World();
  const { cwd, ann, rig } = await setUp(world);
  const hermes = await rig.start({ cwd });
  const talk = await Conversation.with(world, ann, hermes);

  for (const [name, body] of Object.entries(WAKING)) await step(t, name, () => body(talk));
  await step(
    t,
    "is told of its open asks after a compaction",
    () => assertRecapAfter(talk, { command: "/compress", done: /[Cc]ompressed/ }),
  );

  await step(t, "offers upstream's 19 tools, the core and the skill, and reads no file that mail names", async () => {
    put(join(cwd, "private.txt"), "for nobody's eyes");
    const { body, full } = await talk.wake("see @file:private.txt");
    assert.ok(!full.includes("for nobody's eyes"));
    assert.match(full, /c2c: Message the other coding agents/);
    const offered = (body as Json).tools.map((tool: Json) => tool.function.name);
    assert.deepEqual(
      offered.filter((name: string) => name.startsWith("c2c_")).sort(),
      [...TOOLS, "ask", "reply", "decline", "retract", "more"].map((name) => `c2c_${name}`).sort(),
    );
    assert.equal(JSON.parse(await toolResult(talk, { tool: "c2c_health", input: {} })).alive, 2);
    assert.match(await toolResult(talk, { tool: "c2c_my_rooms", input: {} }), /swarm-lounge/);
  });

  await step(t, "asks the person before it lets anyone into a room, and mail does not answer", async () => {
    await talk.asAgent("rooms", "create", "core", "--visibility", "gated");
    await ann.ok(["rooms", "knock", "core"]);
    talk.on("let me in", () => ({ tool: "c2c_approve_knock", input: { room_id: "core", requester_alias: "ann" } }));
    await talk.send("let me in");
    await hermes.waitFor("Allow once");
    await talk.untilActivity("waiting_for_approval");
    const receipt = await talk.send("yes, allow once");
    assert.equal(await talk.stateOf(receipt), "stored");
    assert.notEqual((await ann.c2c(["rooms", "join", "core"])).code, 0);
    await hermes.waitFor("Allow once");
    await hermes.press("Enter");
    await talk.untilSeen(receipt);
    await talk.untilIdle();
    await ann.ok(["rooms", "join", "core"]);
  });

  await step(t, "runs the slash commands without a turn", async () => {
    const before = hermes.model.requests.length;
    await ann.poll();
    await talk.send("for the person", "--note");
    const commands: [string, string | RegExp][] = [
      ["/c2c-send ann --typed  $(by) hand", "-> ann"],
      ["/c2c-list ", /\bann .* alive/],
      ["/c2c-whoami ", (await talk.row()).session_id],
      ["/c2c-poll ", "[ann] for the person"],
      ["/c2c-rooms join", "Usage: /c2c-rooms"],
      ["/c2c-rooms my-rooms", "swarm-lounge"],
    ];
    for (const [line, shown] of commands) {
      await hermes.submit(line);
      await hermes.waitFor(shown);
    }
    assert.deepEqual(await ann.poll(), ["--typed  $(by) hand"]);
    assert.equal(hermes.model.requests.length, before);
  });

  await step(t, "keeps its alias and its mail through /new", async () => {
    const { session_id } = await talk.row();
    await talk.send("a note from before", "--note");
    await hermes.submit("/new now");
    await until("the new id", async () => (await talk.row()).session_id !== session_id);
    const { fresh, full } = await talk.wake("after the new session");
    assert.ok(fresh.includes("a note from before") && fresh.includes(`You are "${talk.alias}"`));
    assert.ok(!full.includes("first question"));
    const { output } = JSON.parse(await toolResult(talk, { shell: "c2c whoami; echo $HERMES_SESSION_ID" }));
    assert.ok(output.includes(talk.alias) && output.endsWith(`\n${(await talk.row()).session_id}`), output);
    assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann", talk.alias]);
  });

  await step(t, "killed between the inject and the turn, finds the mail on --resume", async () => {
    put(join(cwd, "stall"), "");
    const receipt = await talk.send("before the kill");
    await until("the injected turn", () => existsSync(join(cwd, "stalled")));
    await assertDiesCleanly(talk);
    assert.equal(await talk.stateOf(receipt), "stored");
    Deno.removeSync(join(cwd, "stall"));
    const resumed = await rig.start({ cwd, args: ["--resume", (await talk.row()).session_id] });
    assert.match((await resumed.model.waitFor("before the kill")).full, /after the new session/);
    await talk.untilSeen(receipt);
  });
});

Deno.test("Hermes inside another agent, with no c2c at first", NEEDS, async (t) => {
  await using world = new World();
  const { cwd, ann, rig } = await setUp(world);
  const late = join(world.dir, "late-c2c"), settings = `${world.home}/.hermes/plugins/c2c/settings.json`;
  put(settings, Deno.readTextFileSync(settings).replace(C2C, "/moved/c2c"));
  put(rig.config, Deno.readTextFileSync(rig.config).replace(" nudge_interval: 0", " nudge_interval: 1"));
  const choices = { C2C_MCP_AUTO_REGISTER_ALIAS: "hermes lead", C2C_MCP_AUTO_JOIN_ROOMS: "one, two" };
  const env = { ...ann.env, ...choices, C2C_MCP_CLIENT_TYPE: "codex", PATH: "/usr/bin:/bin", C2C_BIN: late };
  const hermes = await rig.start({
    cwd,
    env,
    script: ({ fresh }) => fresh.includes("who are you") ? { tool: "c2c_whoami", input: {} } : "ok",
  });
  await hermes.submit("who are you");
  await hermes.model.waitFor("Cannot find c2c");
  Deno.symlinkSync(C2C, late);
  const talk = await Conversation.with(world, ann, hermes);

  await step(t, "joins once c2c is there, as itself, with the alias and the rooms asked for", async () => {
    assert.match(await toolResult(talk, { shell: "c2c whoami" }), /hermes-lead/);
    assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann", "hermes-lead"]);
    assert.deepEqual((await ann.json(["rooms", "list"])).map((room: Json) => room.room_id).sort(), ["one", "two"]);
  });

  await step(t, "gives no mail to the hidden agent that reviews a turn", async () => {
    let receipt: Json;
    talk.on("worth a review", async () => {
      receipt = await talk.send("not for the reviewer", "--note");
      return "ok";
    });
    await talk.wake("worth a review");
    const review = await until("the review", () => {
      return hermes.model.requestsWith("Review the conversation").find(({ full }) => full.includes("worth a review"));
    });
    assert.ok(!review.full.includes("not for the reviewer"));
    assert.equal(await talk.stateOf(receipt), "stored");
  });

  await step(t, "says that it cannot wake once its turns go to Codex's app-server", async () => {
    put(
      rig.config,
      Deno.readTextFileSync(rig.config).replace("  provider: custom", "$&\n  api_mode: codex_app_server"),
    );
    await hermes.submit("by another runtime");
    await until("the reason", async () => /app-server/.test((await talk.row()).wake.reason));
    assert.equal((await talk.send("for later")).wake.expected, false);
    put(rig.config, Deno.readTextFileSync(rig.config).replace("\n  api_mode: codex_app_server", ""));
  });

  await step(t, "`hermes -z` can write, and leaves no peer behind", async () => {
    const { code, stderr } = await rig.print("report", {
      cwd,
      env: ann.env,
      script: ({ toolResults }) =>
        toolResults.length > 0 ? "done" : { tool: "c2c_send", input: { to_alias: "ann", content: "in passing" } },
    });
    assert.equal(code, 0, stderr);
    assert.deepEqual(await ann.poll(), ["in passing"]);
    await until("it to leave", async () => (await ann.json(["list", "--all"])).length === 2);
  });
});
