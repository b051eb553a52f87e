// OpenCode's less usual modes. Each needs a start of its own, which is slow.
// Takes about 75 s on 1 cores.
import assert from "node:assert/strict";
import { Conversation } from "../attach/waking.ts";
import type { ModelRequest } from "../rig/model.ts";
import { OpenCodeSession } from "../rig/opencode.ts";
import { aliases, assertShape } from "../support/checks.ts";
import type { Json } from "../support/peer.ts";
import { until, World } from "../support/world.ts";
import { NEEDS, setUp } from "./stage.ts";

function isPlanning({ fresh }: ModelRequest): boolean {
  return /plan mode (is )?active/i.test(fresh);
}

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

Deno.test("OpenCode wakes with an agent that was picked with Tab, and not yet prompted", NEEDS, async () => {
  await using world = new World();
  const { cwd, ann, rig } = await setUp(world, []);
  const opencode = await rig.start({ cwd });
  const talk = await Conversation.with(world, ann, opencode);
  for (const [index, label] of ["Plan", "Build", "Plan"].entries()) {
    await opencode.press("Tab");
    await opencode.waitFor(new RegExp(`┃ +${label} ·`));
    assert.equal(isPlanning(await talk.wake(`after Tab ${index}`)), label === "Plan");
  }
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
