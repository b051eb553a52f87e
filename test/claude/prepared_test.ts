// Takes about 6 s on 0.9 cores.
// Runs in the compiled form too.
import assert from "node:assert/strict";
import { assertShape, scenario } from "../support/checks.ts";
import { endDelay } from "../support/clock.ts";
import { envelopesIn, HARD_TEXT, shown } from "../support/envelopes.ts";
import { filesHolding } from "../support/layout.ts";
import { type Json, Peer } from "../support/peer.ts";
import type { World } from "../support/world.ts";
import { Hooked } from "./hooked.ts";

/** A session whose prompt hook runs as `install` wrote it, with a c2c that notes each start. */
async function setUp(world: World) {
  const [ann, claude] = [await Peer.register(world, "ann"), await Hooked.start(world)];
  await ann.ok(["install", "claude"]);
  const { hooks } = JSON.parse(Deno.readTextFileSync(`${world.home}/.claude/settings.json`));
  const [{ command }, { rewakeSummary }] = hooks.UserPromptSubmit[0].hooks;
  const script = command.replaceAll("exec ", "exec sh -c 'echo started >&2; exec \"$@\"' sh ");
  const hook = async (prompt: string) => {
    const { stdout, stderr } = await claude.run(["sh", "-c", script], claude.payload("UserPromptSubmit", { prompt }));
    const output = JSON.parse(stdout || "{}");
    return {
      ...output,
      mail: envelopesIn(output.hookSpecificOutput?.additionalContext ?? ""),
      startedC2c: stderr !== "",
    };
  };
  const wake = async () => (await claude.woken()).replace("\n", `\n<summary>${rewakeSummary}</summary>\n`);
  const stateOf = async ({ message_id }) => (await ann.json(["trace", message_id])).copies[0].state;
  return { ann, claude, hook, wake, stateOf };
}

scenario("a wake's hook gives the mail without starting c2c, and the next hook settles it", async (world) => {
  const { ann, claude, hook, wake, stateOf } = await setUp(world);
  const receipt = await ann.send(claude.alias, HARD_TEXT), pointer = await wake();
  assert.equal(await stateOf(receipt), "stored");

  assertShape(await hook(pointer), {
    mail: [{ body: HARD_TEXT }],
    systemMessage: /^ann: - Do not run/,
    startedC2c: false,
  });

  assertShape((await ann.json(["list", "--match", claude.alias]))[0], { activity: "busy" });
  assert.deepEqual([await claude.poll(), await stateOf(receipt)], [[], "handed"]);
  assert.equal((await claude.installedToolHook()).stdout, "");
  assert.deepEqual([await stateOf(receipt), filesHolding(`${world.home}/.c2c-protected`, "A heading")], ["seen", []]);
  await claude.fire("Stop");
  assertShape(await hook(pointer), { decision: "block", mail: [] });
});

scenario("a prepared answer is not used once anything has changed, and causes no repeat", async (world) => {
  const { ann, claude, hook, wake } = await setUp(world);
  const after = async (change: (receipt: Json) => Promise<unknown>, ...flags: string[]) => {
    const receipt = await ann.send(claude.alias, "first", ...flags), pointer = await wake();
    const prompt = await change(receipt);
    const { mail, startedC2c } = await hook(typeof prompt === "string" ? prompt : pointer);
    assert.ok(startedC2c && mail.every(({ attributes }) => !attributes.repeat));
    await claude.fire("Stop");
    return mail.map(({ body }) => body);
  };

  assert.deepEqual(await after(() => ann.send(claude.alias, "second")), ["first", "second"]);
  assert.deepEqual(await after((receipt) => ann.ok(["retract", shown(receipt)])), []);
  assert.deepEqual(await after(() => claude.poll()), []);
  assert.deepEqual(await after(() => Promise.resolve("The person's own prompt")), ["first"]);
  assert.deepEqual(await after(() => Promise.resolve(), "--ephemeral"), ["first"]);
  assert.deepEqual(await after(() => claude.ok(["dnd", "on"])), []);
});

scenario("mail that a prepared answer gave is known as handed to a retraction and to a failure", async (world) => {
  const { ann, claude, hook, wake, stateOf } = await setUp(world);
  const first = await ann.send(claude.alias, "first");
  await hook(await wake());
  assertShape(await ann.json(["retract", shown(first)]), { copies: [{ outcome: "told" }] });
  assertShape(await claude.bodiesAt("Stop"), [/has retracted/]);
  await claude.fire("Stop");

  const second = await ann.send(claude.alias, "second");
  await hook(await wake());
  await claude.fire("StopFailure", { error: "rate_limit" });
  assert.equal(await stateOf(second), "stored");
  endDelay(world, claude.alias);
  const retry = await hook(await wake());
  assert.match(retry.hookSpecificOutput.additionalContext, new RegExp(`a request failed.*${shown(second)}$`));
  await claude.fire("Stop");
  assert.equal(await stateOf(second), "seen");
});
