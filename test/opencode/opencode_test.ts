// Takes about 100 s on 1 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { assertDiesCleanly, assertRecapAfter, Conversation, step, WAKING } from "../attach/waking.ts";
import { toolPath } from "../rig/needs.ts";
import { aliases } from "../support/checks.ts";
import type { Json } from "../support/peer.ts";
import { C2C, until, World } from "../support/world.ts";
import { NEEDS, setUp } from "./stage.ts";

Deno.test("OpenCode, started plainly with the plugin in both the project and the global folder", NEEDS, async (t) => {
  await using world = new World();
  const { cwd, ann, rig } = await setUp(world, [], ["--global"]);
  // With no c2c on its PATH.
  const opencode = await rig.start({ cwd, env: { PATH: "/usr/bin:/bin" } });
  const { model } = opencode;
  const talk = await Conversation.with(world, ann, opencode);
  talk.blockingMs = 0; // pi's test outlasts the deadline of the link, which the two plugins share.

  for (const [name, body] of Object.entries(WAKING)) await step(t, name, () => body(talk));
  await step(
    t,
    "is told of its open asks after a compaction",
    () => assertRecapAfter(talk, { command: "/compact", done: /Compaction/ }),
  );
  const firstSession = model.requests[0]!.sessionId;

  await step(t, "offers eight tools, and tells the model which arguments are required", () => {
    const { tools } = model.requests[0]!.body as Json;
    const send = tools.find((tool: Json) => tool.function.name === "c2c_send");
    assert.deepEqual(send.function.parameters.required, ["to_alias", "content"]);
    assert.equal(tools.filter((tool: Json) => tool.function.name.startsWith("c2c_")).length, 8);
    return Promise.resolve();
  });

  await step(t, "gives a subagent none of the mail, and lets it write as its parent", async () => {
    const task = { description: "Help", prompt: "the small task", subagent_type: "general" };
    talk.on("delegate this", () => ({ tool: "task", input: task }));
    talk.on("the small task", async () => {
      await talk.send("for the parent");
      return [{ tool: "c2c_more", input: { name: "poll_inbox" } }, { shell: "c2c whoami" }];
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
