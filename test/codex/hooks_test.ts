import assert from "node:assert/strict";
import { join } from "node:path";
import { parse } from "smol-toml";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { bodiesIn } from "../support/envelopes.ts";
import { Host } from "../support/host.ts";
import { moveBehindLink } from "../support/layout.ts";
import { type Json, Peer } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import { until, type World } from "../support/world.ts";

const THREAD = "01a2ad95-2c21-77a3-8d11-136f04440d66";
const POINTER = "c2c: you have mail. If none is shown with this notice, run `c2c poll-inbox`.";

/** Fires the installed hooks from a stand-in for a Codex that has no queue. */
async function hooked(world: World, installFlags = ["--alias", "bob"]) {
  const alice = await Peer.register(world, "alice");
  await alice.ok(["install", "codex", ...installFlags]);
  const { hooks } = parse(Deno.readTextFileSync(join(world.home, ".codex", "config.toml"))) as Json;
  const host = await Host.start(world, "codex");
  const receiversToLeave = () =>
    until("receivers to leave", () => !processesOf(world).some(({ command }) => command.includes("--receive")));
  world.defer(receiversToLeave);

  async function fire(event: string, fields: Json = {}, env: Record<string, string> = {}): Promise<Json> {
    const payload = join(world.dir, "payload.json");
    Deno.writeTextFileSync(payload, JSON.stringify({ session_id: THREAD, hook_event_name: event, ...fields }));
    const result = await host.run(["sh", "-c", 'exec sh -c "$0" <"$1"', hooks[event][0].hooks[0].command, payload], {
      env,
    });
    assert.deepEqual([result.code, result.stderr], [0, ""]);
    await receiversToLeave();
    return result.stdout ? JSON.parse(result.stdout) : undefined;
  }
  await fire("SessionStart", { source: "startup" });
  return { alice, fire };
}

function bodiesOf(output: Json): string[] {
  return bodiesIn(output?.hookSpecificOutput?.additionalContext ?? output?.reason ?? "");
}

scenario("a subagent's hooks leave its parent's mail", async (world) => {
  const { alice, fire } = await hooked(world);
  await alice.send("bob", "for the parent");
  assert.equal(await fire("UserPromptSubmit", { turn_id: "t1", prompt: "help", agent_id: "a1" }), undefined);
  assert.equal(await fire("PostToolUse", { turn_id: "t1", agent_id: "a1" }), undefined);
  assert.deepEqual(bodiesOf(await fire("PostToolUse", { turn_id: "t0" })), ["for the parent"]);
});

scenario("the hooks read Codex's transcripts where its folder is a link, by either path", async (world) => {
  const folder = moveBehindLink(world, join(world.home, ".codex"));
  const { alice, fire } = await hooked(world);
  Deno.writeTextFileSync(join(folder, "own.jsonl"), '{"source":"cli"}\n');
  Deno.writeTextFileSync(join(folder, "review.jsonl"), '{"source":{"subagent":"review"}}\n');
  for (const spelling of [folder, Deno.realPathSync(folder)]) {
    const prompt = (file: string) => fire("UserPromptSubmit", { prompt: "go", transcript_path: join(spelling, file) });
    await alice.send("bob", spelling);
    assert.equal(await prompt("review.jsonl"), undefined);
    assert.deepEqual(bodiesOf(await prompt("own.jsonl")), [spelling]);
    await fire("Stop");
  }
});

scenario("a pointer whose mail has gone costs no model call", async (world) => {
  const { fire } = await hooked(world);
  assert.equal((await fire("UserPromptSubmit", { turn_id: "t1", prompt: POINTER })).decision, "block");
  assert.equal(await fire("UserPromptSubmit", { turn_id: "t2", prompt: `Explain "${POINTER}"` }), undefined);
});

scenario("a session that nothing can wake says so, and has its turn kept going for mail", async (world) => {
  const { alice, fire } = await hooked(world);
  await fire("UserPromptSubmit", { turn_id: "t1", prompt: "work" });
  const receipt = await alice.send("bob", "one more thing");
  assert.equal(receipt.wake.expected, false);

  const output = await fire("Stop", { turn_id: "t1" });

  assert.deepEqual([output.decision, bodiesOf(output)], ["block", ["one more thing"]]);
  assert.equal(await fire("Stop", { turn_id: "t1", stop_hook_active: true }), undefined);
  assert.equal((await alice.json(["trace", receipt.message_id])).copies[0].state, "seen");
});

scenario("a hook's text stays within Codex's limit, which counts bytes", async (world) => {
  const { alice, fire } = await hooked(world);
  const bodies = ["一", "二", "三"].map((character) => character.repeat(2000));
  for (const body of bodies) await alice.send("bob", body);
  const received: string[] = [];
  for (const event of ["UserPromptSubmit", "PostToolUse", "PostToolUse"]) {
    const output = await fire(event, { turn_id: "t1", prompt: "work" });
    assert.ok(new TextEncoder().encode(output.hookSpecificOutput.additionalContext).length <= 10_000);
    received.push(...bodiesOf(output));
  }
  assert.deepEqual(received, bodies);
});

scenario("the tool hook starts c2c only for a session with mail, whatever the tool printed", async (world) => {
  const { alice, fire } = await hooked(world);
  await fire("UserPromptSubmit", { turn_id: "t1", prompt: "work" });
  const tool = { turn_id: "t1", tool_response: `"session_id":"other" $(touch pwned) %s \\n`.repeat(20_000) };
  // With this variable c2c could only complain, so silence shows that it did not start.
  const broken = { C2C_MCP_BROKER_ROOT: "/dev/null/nowhere" };
  assert.equal(await fire("PostToolUse", tool, broken), undefined);

  await alice.send("bob", "now");

  await assert.rejects(fire("PostToolUse", tool, broken), /c2c hook:/);
  assert.deepEqual(bodiesOf(await fire("PostToolUse", tool)), ["now"]);
});

for (const source of ["clear", "startup", "fork"]) {
  scenario(`a thread with the source ${source} takes the place of one that has already unloaded`, async (world) => {
    const { alice, fire } = await hooked(world, []); // A chosen alias would be remembered anyway.
    const [, { alias }] = await alice.json(["list", "--all"]);
    await fire("SessionEnd");
    await alice.send(alias, "meanwhile");

    const start = await fire("SessionStart", { session_id: "next", source });

    assert.match(start.hookSpecificOutput.additionalContext, new RegExp(`You are "${alias}"`));
    assertShape(await alice.json(["list", "--all"]), [{ alias: "alice" }, { alias, session_id: "next" }]);
    assert.deepEqual(bodiesOf(await fire("UserPromptSubmit", { session_id: "next", prompt: "go" })), ["meanwhile"]);
  }, needs("ps"));
}

scenario(
  "a thread that its terminal has left takes no mail and ends nothing, until a person is back",
  async (world) => {
    const { alice, fire } = await hooked(world);
    await fire("SessionStart", { session_id: "next", source: "startup" });
    await alice.send("bob", "for the screen");

    assert.equal(await fire("SessionStart", { source: "startup" }), undefined);
    assert.equal((await fire("UserPromptSubmit", { prompt: POINTER })).decision, "block");
    assert.equal(await fire("Stop"), undefined);
    await fire("SessionEnd");

    assertShape(await alice.json(["list", "--all"]), [{ alias: "alice" }, { session_id: "next", alive: true }]);
    assert.deepEqual(bodiesOf(await fire("UserPromptSubmit", { prompt: "back again" })), ["for the screen"]);
  },
  needs("ps"),
);

scenario("neither a side chat nor a thread that the model makes takes the agent's place", async (world) => {
  const { alice, fire } = await hooked(world);
  const folder = join(world.home, ".codex"), transcript_path = join(folder, "side.jsonl");
  Deno.writeTextFileSync(transcript_path, '{"thread_source":"tui_side_chat"}\n');
  assert.equal(await fire("SessionStart", { session_id: "side", source: "fork", transcript_path }), undefined);

  await fire("UserPromptSubmit", { prompt: "make a thread" });
  Deno.mkdirSync(join(folder, "thread-writer-locks"));
  Deno.writeTextFileSync(join(folder, "thread-writer-locks", "made.lock"), "");
  await fire("Stop");
  await fire("SessionStart", { session_id: "made", source: "startup" });

  assertShape(await alice.json(["list", "--all"]), [
    { alias: "alice" },
    { alias: "bob", session_id: THREAD, alive: true },
    { session_id: "made" },
  ]);
}, needs("ps"));
