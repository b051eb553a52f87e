// Takes about 40 s on 0.6 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { assertDiesCleanly, assertRecapAfter, Conversation, step, WAKING } from "../attach/waking.ts";
import { needs } from "../rig/needs.ts";
import { PiRig } from "../rig/pi.ts";
import { aliases } from "../support/checks.ts";
import { filesHolding, stateHome } from "../support/layout.ts";
import { type Json, Peer } from "../support/peer.ts";
import { C2C, until, World } from "../support/world.ts";

const NEEDS = needs("pi", "node", "tmux");
const SUBAGENTS = fileURLToPath(new URL("./subagent_extension.js", import.meta.url));

async function setUp(world: World) {
  const cwd = await world.repo();
  const ann = await Peer.register(world, "ann", { cwd });
  await ann.ok(["install", "pi"]);
  return { cwd, ann, rig: new PiRig(world) };
}

Deno.test("pi, started plainly after `c2c install pi`", NEEDS, async (t) => {
  await using world = new World();
  const { cwd, ann, rig } = await setUp(world);
  const settings = `${world.home}/.pi/agent/settings.json`, compaction = { keepRecentTokens: 1 };
  Deno.writeTextFileSync(settings, JSON.stringify({ compaction }));
  // With no c2c on its PATH.
  const pi = await rig.start({ cwd, env: { PATH: "/usr/bin:/bin" } });
  const talk = await Conversation.with(world, ann, pi);

  for (const [name, body] of Object.entries(WAKING)) await step(t, name, () => body(talk));
  await step(
    t,
    "is told of its open asks after a compaction",
    () => assertRecapAfter(talk, { command: "/compact", done: /[Cc]ompacted/ }),
  );

  await step(t, "reads a long ephemeral body in pages that arrive whole, by shell and by tool", async () => {
    // More lines than pi shows of a command's output.
    const body = `${"x\n".repeat(2500)}${"一行 🙂 of text. ".repeat(2000)}the very end`;
    const rest = pi.model.script, pages: string[] = [];
    let isByTool = true;
    pi.model.script = ({ fresh, toolResults: [result] }) => {
      if (result) pages.push(isByTool ? JSON.parse(result.split("\n")[0]!).content : result.split("\n… (bytes")[0]!);
      const [command, message_id, offset] = /c2c read ([\w-]+)(?: --offset (\d+))?/.exec(result ?? fresh) ?? [];
      if (!command) return "I have read it all";
      isByTool = !isByTool;
      return isByTool
        ? { tool: "c2c_more", input: { name: "read", arguments: { message_id, offset } } }
        : { shell: command };
    };
    try {
      await talk.untilSeen(await talk.send(body, "--ephemeral"));
      await talk.untilIdle();
    } finally {
      pi.model.script = rest;
    }
    assert.ok(pages.length >= 3, `${pages.length} page(s)`);
    assert.equal(pages.join("").trimEnd(), body);
    assert.deepEqual(filesHolding(stateHome(world), "the very end"), []);
  });

  await step(t, "runs /c2c-* commands without a turn", async () => {
    const before = pi.model.requests.length;
    await pi.submit("/c2c-send ann --typed  $(by) hand");
    assert.deepEqual(
      await until("the mail", async () => (await ann.peek()).filter((body) => /hand/.test(body))[0]),
      "--typed  $(by) hand",
    );
    await pi.submit("/c2c-peers ");
    await pi.waitFor(/\bann .* alive/);
    assert.equal(pi.model.requests.length, before);
  });

  await step(t, "keeps its alias and its mail through /new and /reload", async () => {
    await talk.startLongTool("work until replaced");
    const receipt = await talk.send("sent before the new session");
    await pi.submit("/new");
    await talk.untilSeen(receipt);
    await talk.untilIdle();
    assert.ok(!(await pi.model.waitFor("sent before the new session")).full.includes("work until replaced"));

    await talk.send("a note from before", "--note");
    await pi.submit("/reload");
    await pi.waitFor("Reloaded");
    talk.on("after the reload", () => ({ shell: "c2c whoami" }));
    assert.match((await talk.wake("after the reload")).fresh, /a note from before/);
    assert.ok(pi.model.requests.at(-1)!.toolResults[0]!.includes(talk.alias));
    assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann", talk.alias]);
  });

  await step(t, "shows as dead after kill -9, and comes back for its mail with -c", async () => {
    await assertDiesCleanly(talk);
    await talk.send("while it was away");
    const resumed = await rig.start({ cwd, args: ["-c"] });
    assert.match((await resumed.model.waitFor("while it was away")).full, /after the reload/);
  });
});

Deno.test("pi takes C2C_PI_ALIAS and C2C_BIN, and its subagents are peers of their own", NEEDS, async () => {
  await using world = new World();
  const { cwd, ann, rig } = await setUp(world);
  const wrapper = join(world.dir, "other-c2c");
  Deno.writeTextFileSync(wrapper, `#!/bin/sh\necho "$@" >>"$0.log"\nexec "${C2C}" "$@"\n`, { mode: 0o755 });
  const env = { C2C_PI_ALIAS: "lead", C2C_BIN: wrapper, C2C_PI_AUTO_JOIN_ROOMS: "one, two" };
  const pi = await rig.start({ cwd, env, args: ["-e", SUBAGENTS] });
  const talk = await Conversation.with(world, ann, pi);
  assert.equal(talk.alias, "lead");
  assert.equal(Deno.readTextFileSync(`${wrapper}.log`), "attach pi\n");

  talk.on("delegate this", () => ({ tool: "subagent", input: { task: "the small task" } }));
  talk.on("the small task", () => ({ shell: "c2c send ann 'from the subagent'" }));
  const finish = Promise.withResolvers<void>();
  talk.on("ok -> ann", () => finish.promise.then(() => ({ tool: "c2c_list", input: {} })));
  await talk.send("delegate this");
  const { from_alias } = await until("the subagent's mail", async () => (await ann.json(["poll-inbox"]))[0]);
  assert.match(from_alias, /^lead-a[0-9a-f]{6}$/);
  await ann.send(from_alias, "for the subagent");
  await talk.send("for the parent");
  finish.resolve();
  assert.doesNotMatch((await pi.model.waitFor("for the subagent")).full, /delegate this|for the parent/);
  assert.doesNotMatch((await pi.model.waitFor("for the parent")).full, /for the subagent/);
  await until("the subagent to leave", async () => (await ann.json(["list", "--all"])).length === 2);

  // A pi of its own, with the variables of the parent's shell.
  const PI_SESSION_ID = (await talk.row()).session_id.replace(/^pi-/, "");
  const { model } = await rig.print("a task", { cwd, env: { ...env, PI_SESSION_ID } });
  assert.match(model.requests[0]!.full, /You are "lead-a[0-9a-f]{6}"/);

  assert.deepEqual((await ann.json(["rooms", "list"])).map((room: Json) => room.room_id).sort(), ["one", "two"]);
});

Deno.test("`pi -p` can write, and leaves no peer behind", NEEDS, async () => {
  await using world = new World();
  const { cwd, ann, rig } = await setUp(world);
  const { code, stderr } = await rig.print("report", {
    cwd,
    script: ({ toolResults }) =>
      toolResults.length > 0 ? "done" : { tool: "c2c_send", input: { to_alias: "ann", content: "in passing" } },
  });
  assert.equal(code, 0, stderr);
  assert.deepEqual(await ann.poll(), ["in passing"]);
  assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann"]);
});

Deno.test("pi's extension steps aside for one with the tools of pi-c2c", NEEDS, async () => {
  await using world = new World();
  const { cwd, rig } = await setUp(world);
  const standIn = join(world.dir, "public.js");
  const tool = { name: "c2c_pi_send", label: "send", description: "Send", parameters: { type: "object" } };
  Deno.writeTextFileSync(standIn, `export default (pi) => pi.registerTool(${JSON.stringify(tool)});`);
  const { model } = await rig.print("hello", { cwd, args: ["-e", standIn] });
  const { body, full } = model.requests[0]!;
  assert.deepEqual(JSON.stringify((body as Json).tools).match(/c2c_\w+/g), ["c2c_pi_send"]);
  assert.doesNotMatch(full, /You are "\S+" on c2c/);
});
