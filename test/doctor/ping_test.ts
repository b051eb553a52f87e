import assert from "node:assert/strict";
import { Hooked } from "../claude/hooked.ts";
import { ClaudeRig } from "../rig/claude.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Peer, peers } from "../support/peer.ts";
import { until } from "../support/world.ts";

scenario("ping wakes an idle Claude Code, and times each step", async (world) => {
  const tester = await Peer.register(world, "tester");
  await tester.ok(["install", "claude", "--alias", "lead"]);
  const session = await new ClaudeRig(world).start();
  await until("its receiver", async () => (await tester.json(["list"])).some(({ wake }) => wake.expected));

  const report = await tester.json(["ping", "lead"]);

  assertShape(report, { ok: true, route: "a background hook" });
  assertShape(
    report.steps.filter(({ step }) => step !== "woken"),
    ["stored", "handed", "seen"].map((step) => ({ step, ms: Number })),
  );
  assert.equal(session.model.requestsWith("a test that mail wakes you").length, 1);
  await until(
    "its turn to end",
    async () => (await tester.json(["list"])).some(({ wake }) => wake.code === "receiver"),
  );
  assert.match((await tester.ok(["ping", "claude"])).stdout, /^seen +\d+ ms.*\nlead woke/m);
}, needs("claude", "tmux", "ps"));

scenario("ping gives the reason, and sends nothing, where no wake can come", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  assertRefused(await ann.c2c(["ping", "bob"]), /bob has no receiver/);
  await bob.ok(["dnd", "on"]);
  assertRefused(await ann.c2c(["ping", "bob"]), /do-not-disturb/);
  assertRefused(await ann.c2c(["ping", "nobody"]), /not registered/);
  assertRefused(await ann.c2c(["ping", "ann"]), /yourself/);
  assert.deepEqual(await bob.peek(), []);
});

scenario("ping takes neither a wake that begins no turn, nor mail taken in mid-turn, for a proof", async (world) => {
  const [ann] = await peers(world, "ann");
  const session = await Hooked.start(world);
  const woken = session.woken();
  await until("its receiver", async () => (await ann.json(["list"])).some(({ wake }) => wake.expected));

  assertRefused(await ann.c2c(["ping", session.alias, "--timeout", "1"]), /No wake was proved: .*--timeout/);

  await woken;
  await session.prompt();
  await session.fire("PostToolBatch");
  const pinged = ann.c2c(["ping", session.alias]);
  await until("the ping", async () => (await session.bodiesAt("PostToolBatch")).length > 0);
  await session.fire("PostToolBatch");
  assertRefused(await pinged, /in a turn that was running, which proves delivery but no wake/);
});
