import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { bodiesIn } from "../support/envelopes.ts";
import { Peer } from "../support/peer.ts";
import { Hooked } from "./hooked.ts";

/** Fires the hooks of /branch or /resume. */
async function switchTo(claude: Hooked, { from = claude.sessionId, to, source }: Record<string, string>) {
  await claude.fire("SessionEnd", { session_id: from, reason: "resume" });
  return await claude.fire("SessionStart", { session_id: to, source });
}

async function promptIn(claude: Hooked, session_id: string) {
  return bodiesIn(await claude.fire("UserPromptSubmit", { session_id, prompt: "Carry on" }));
}

scenario("a branch keeps the agent, and a late end of the session that it left ends nothing", async (world) => {
  const ann = await Peer.register(world, "ann"), claude = await Hooked.start(world);
  await ann.ok(["ask", claude.alias, "Which port?"]);

  const introduction = await switchTo(claude, { to: "branch", source: "fork" });
  await claude.fire("SessionEnd", { reason: "other" });

  assert.match(introduction, new RegExp(`You are "${claude.alias}".*You hold 1 open ask`, "s"));
  assert.deepEqual(await promptIn(claude, "branch"), ["Which port?"]);
  assert.deepEqual(await ann.poll(), []);
});

scenario(
  "a prompt that outruns the start of a cleared session keeps the agent, and its mail comes once",
  async (world) => {
    const ann = await Peer.register(world, "ann"), claude = await Hooked.start(world);
    await ann.send(claude.alias, "cut short");
    await promptIn(claude, claude.sessionId);
    const receipt = await ann.send(claude.alias, "just after");

    const handed = await promptIn(claude, "cleared");
    const introduction = await claude.fire("SessionStart", { session_id: "cleared", source: "clear" });
    await claude.fire("Stop", { session_id: "cleared" });

    assert.deepEqual(handed, ["cut short", "just after"]);
    assert.match(introduction, new RegExp(`You are "${claude.alias}"`));
    assert.equal((await ann.json(["trace", receipt.message_id])).copies[0].state, "seen");
  },
  needs("ps"),
);

scenario("a conversation that a running agent has left is another agent in another terminal", async (world) => {
  const ann = await Peer.register(world, "ann"), claude = await Hooked.start(world);
  await switchTo(claude, { to: "branch", source: "fork" });
  await ann.send(claude.alias, "for the branch");
  const beside = new Hooked(world, { sessionId: claude.sessionId });

  await beside.fire("SessionStart", { source: "resume" });

  assert.notEqual((await beside.json(["whoami"])).alias, claude.alias);
  assert.deepEqual(await promptIn(beside, claude.sessionId), []);
  assert.deepEqual(await promptIn(claude, "branch"), ["for the branch"]);
}, needs("ps"));

scenario("a conversation that an ended agent has left brings that agent back", async (world) => {
  const claude = await Hooked.start(world);
  await switchTo(claude, { to: "branch", source: "fork" });
  await claude.kill();
  const later = new Hooked(world, { sessionId: claude.sessionId });

  assert.match(await later.fire("SessionStart", { source: "resume" }), new RegExp(`You are "${claude.alias}"`));
});

scenario("resuming another agent's conversation takes that agent up, and ends the one that is left", async (world) => {
  const ann = await Peer.register(world, "ann");
  const claude = await Hooked.start(world), earlier = await Hooked.start(world);
  await earlier.fire("SessionEnd", { reason: "prompt_input_exit" });
  await ann.send(earlier.alias, "while it was away");

  await switchTo(claude, { to: earlier.sessionId, source: "resume" });

  assert.deepEqual(await promptIn(claude, earlier.sessionId), ["while it was away"]);
  const rows = await ann.json(["list", "--all"]);
  assertShape(rows.find(({ alias }) => alias === claude.alias), { alive: false });
  assertShape(rows.find(({ alias }) => alias === earlier.alias), { alive: true, pid: claude.pid });
}, needs("ps"));

scenario("a session that is not to be registered does not join by changing its conversation", async (world) => {
  const claude = new Hooked(world, { env: { C2C_NO_AUTO_REGISTER: "1" } });
  for (const source of ["resume", "fork", "clear"]) assert.equal(await claude.fire("SessionStart", { source }), "");
});
