// Takes about 120 s on 1 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { assertDiesCleanly, assertRecapAfter, Conversation, step, WAKING } from "../attach/waking.ts";
import type { ModelRequest } from "../rig/model.ts";
import { needs, toolPath } from "../rig/needs.ts";
import { OpenCodeRig, OpenCodeSession } from "../rig/opencode.ts";
import { aliases, assertShape } from "../support/checks.ts";
import { type Json, Peer } from "../support/peer.ts";
import { C2C, until, World } from "../support/world.ts";

const NEEDS = needs("opencode", "tmux");

async function setUp(world: World, ...installs: string[][]) {
  const cwd = await world.repo();
  const ann = await Peer.register(world, "ann", { cwd });
  for (const flags of installs) await ann.ok(["install", "opencode", ...flags]);
  return { cwd, ann, rig: new OpenCodeRig(world) };
}

function isPlanning({ fresh }: ModelRequest): boolean {
  return /plan mode (is )?active/i.test(fresh);
}

Deno.test("OpenCode, started plainly with the plugin in both the project and the global folder", NEEDS, async (t) => {
  await using world = new World();
  const { cwd, ann, rig } = await setUp(world, [], ["--global"]);
  // With no c2c on its PATH.
  const opencode = await rig.start({ cwd, env: { PATH: "/usr/bin:/bin" } });
  const { model } = opencode;
  const talk = await Conversation.with(world, ann, opencode);

  for (const [name, body] of Object.entries(WAKING)) await step(t, name, () => body(talk));
  await step(
    t,
    "is told of its open asks after a compaction",
    () => assertRecapAfter(talk, { command: "/compact", done: /Compaction/ }),
  );
  const firstSession = model.requests[0]!.sessionId;

  await step(t, "tells the model which arguments are required", () => {
    const { tools } = model.requests[0]!.body as Json;
    const send = tools.find((tool: Json) => tool.function.name === "c2c_send");
    assert.deepEqual(send.function.parameters.required, ["content"]);
    return Promise.resolve();
  });

  await step(t, "gives a subagent none of the mail, and lets it write as its parent", async () => {
    const task = { description: "Help", prompt: "the small task", subagent_type: "general" };
    talk.on("delegate this", () => ({ tool: "task", input: task }));
    talk.on("the small task", async () => {
      await talk.send("for the parent");
      return [{ tool: "c2c_poll_inbox", input: {} }, { shell: "c2c whoami" }];
    });
    await opencode.submit("delegate this");
    assert.equal((await model.waitFor("for the parent")).sessionId, firstSession);
    assert.ok((await model.waitFor("A subagent has no inbox")).fresh.includes(talk.alias));
    await talk.untilIdle();
  });

  await step(t, "leaves a permission dialog alone, and wakes once it has been rejected", async () => {
    talk.on("read outside", () => ({ tool: "read", input: { filePath: `${world.home}/private` } }));
    await opencode.submit("read outside");
    await opencode.waitFor("Permission required");
    await talk.untilActivity("waiting_for_approval");
    const receipt = await talk.send("yes, allow always");
    await opencode.waitFor("Permission required");
    assert.equal(await talk.stateOf(receipt), "stored");
    await opencode.press("Escape");
    await model.waitFor("yes, allow always");
    await talk.untilSeen(receipt);
    await talk.untilIdle();
  });

  await step(t, "holds mail back after /undo, so that /redo still works", async () => {
    await opencode.submit("to be taken back");
    await model.waitFor("to be taken back");
    await talk.untilIdle();
    await opencode.submit("/undo");
    await opencode.waitFor("message reverted");
    const receipt = await talk.send("while undone");
    await until("the reason", async () => /\/redo/.test((await talk.row()).wake.reason));
    await opencode.press("C-x", "r");
    assert.match((await model.waitFor("while undone")).full, /to be taken back/);
    await talk.untilSeen(receipt);
    await talk.untilIdle();
  });

  await step(t, "wakes the session on screen, after /new and after /sessions", async () => {
    await opencode.submit("/new");
    await opencode.waitFor("Ask anything");
    await opencode.submit("a second conversation");
    const { sessionId } = await model.waitFor("a second conversation");
    assert.notEqual(sessionId, firstSession);
    await talk.untilIdle();
    assert.equal((await talk.wake("for the second")).sessionId, sessionId);

    await opencode.submit("/sessions");
    await opencode.waitFor("● ok");
    await opencode.type("c2c mail");
    await opencode.waitFor((screen) => !screen.includes("● ok") && /Today.*\n.*c2c mail/.test(screen));
    await opencode.press("Enter");
    await opencode.waitFor("yes, allow always");
    assert.equal((await talk.wake("for the first")).sessionId, firstSession);
    assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann", talk.alias]);
  });

  await step(t, "shows as dead after kill -9, and comes back for its mail with -c", async () => {
    await assertDiesCleanly(talk);
    await talk.send("while it was away");
    const resumed = await rig.start({ cwd, args: ["-c"] });
    assert.equal((await resumed.model.waitFor("while it was away")).sessionId, firstSession);
  });
});

Deno.test("OpenCode wakes with the chosen agent and model, and is one peer with its MCP server", NEEDS, async () => {
  await using world = new World();
  const { cwd, ann, rig } = await setUp(world, ["--global", "--with-mcp"]);
  const opencode = await rig.start({ cwd, args: ["--agent", "plan", "--model", "mock/m2"] });
  const talk = await Conversation.with(world, ann, opencode);
  for (const body of ["on the home screen", "in the session"]) {
    const request = await talk.wake(body);
    assert.ok(isPlanning(request), request.fresh);
    assert.equal((request.body as Json).model, "m2");
  }

  await opencode.press("Tab");
  await opencode.submit("now build it");
  await opencode.model.waitFor("now build it");
  await talk.untilIdle();
  assert.ok(!isPlanning(await talk.wake("after the switch")));

  assertShape(await ann.json(["rooms", "members", "swarm-lounge"]), [{ alias: talk.alias }]);
  talk.on("go quiet", () => ({ tool: "c2c_set_dnd", input: { on: true } }));
  await talk.send("go quiet");
  await opencode.waitFor("Permission required");
  await talk.untilActivity("waiting_for_approval");
  const finish = Promise.withResolvers<string>();
  talk.on('"dnd":true', () => finish.promise);
  await opencode.press("Enter");
  await opencode.model.waitFor('"dnd":true');
  await talk.untilActivity("busy");
  finish.resolve("ok");
  assert.match((await talk.row()).wake.reason, /do-not-disturb/);
  assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann", talk.alias]);

  await opencode.submit("/exit");
  await opencode.waitForExit();
  assert.equal((await talk.row()).alive, false);
});

Deno.test("`c2c start opencode` lends the plugin, and a restart goes on in the same session", NEEDS, async () => {
  await using world = new World();
  const { cwd, ann, rig } = await setUp(world);
  const command = [C2C, "start", "opencode", "-n", "boss", "--bin", toolPath("opencode"), "--prompt=--kick off"];
  const { model } = await rig.start({ cwd, command });
  const { sessionId } = await model.waitFor("--kick off");
  await ann.send("boss", "before the restart");
  assert.equal((await model.waitFor("before the restart")).sessionId, sessionId);
  await ann.ok(["restart", "boss", "--force"]);
  await ann.send("boss", "after the restart");
  assert.equal((await model.waitFor("after the restart")).sessionId, sessionId);
  assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann", "boss"]);
  assert.ok(!existsSync(`${cwd}/.opencode`));
  await ann.ok(["stop", "boss"]);
});

Deno.test("`opencode --mini` gets its mail in the session that it shows, from its first prompt on", NEEDS, async () => {
  await using world = new World();
  const { cwd, ann, rig } = await setUp(world, []);
  const { model, command, env } = rig.prepare({ cwd, args: ["--mini"] });
  const mini = new OpenCodeSession(await rig.tmux.open(command, { cwd, env }), model);
  const talk = await Conversation.with(world, ann, mini);
  await until("the reason", async () => /first prompt/.test((await talk.row()).wake.reason));
  await talk.send("ahead of the person");
  await mini.waitFor("Ask anything");
  await mini.submit("typed at last");
  const { fresh, sessionId } = await model.waitFor("ahead of the person");
  assert.match(fresh, /typed at last/);
  await talk.untilIdle();
  assert.equal((await talk.wake("while it is idle")).sessionId, sessionId);
});

Deno.test("OpenCode works on when c2c cannot be started, and says so", NEEDS, async () => {
  await using world = new World();
  const { cwd, rig } = await setUp(world, []);
  const opencode = await rig.start({ cwd, env: { C2C_BIN: `${world.dir}/missing` } });
  await opencode.submit("work without it");
  await opencode.waitFor("c2c has stopped");
  await opencode.model.waitFor("work without it");
});

Deno.test("`opencode run` can write, and leaves no peer behind", NEEDS, async () => {
  await using world = new World();
  const { cwd, ann, rig } = await setUp(world, []);
  const { code, stderr } = await rig.run("report", {
    cwd,
    script: ({ toolResults }) => toolResults.length > 0 ? "done" : { shell: "c2c send ann 'in passing'" },
  });
  assert.equal(code, 0, stderr);
  assert.deepEqual(await ann.poll(), ["in passing"]);
  assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann"]);
});
