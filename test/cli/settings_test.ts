import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { Peer, peers } from "../support/peer.ts";
import { until } from "../support/world.ts";

const DEFAULTS = {
  autoWake: false,
  wakeOnDirect: true,
  wakeFrom: "paired",
  maxHops: 6,
  wakeBudget: 50,
  paneNudge: true,
  captureTurns: false,
  desktopNotice: true,
  conflictNotices: true,
  tools: "core",
};

scenario("do-not-disturb stops waking, says so to the sender, and still lets a poll through", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  assertShape(await bob.json(["dnd", "status"]), { dnd: false, dnd_since: undefined });
  assertShape(await bob.json(["dnd", "on"]), { ok: true, dnd: true });
  assertShape(await bob.json(["dnd", "status"]), { dnd: true, dnd_since: Number, dnd_until: undefined });
  assertShape(await ann.json(["dnd", "status"]), { dnd: false });
  assertShape((await ann.send("bob", "hi")).wake, { expected: false, reason: /disturb|dnd/i });
  assert.deepEqual(await bob.poll(), ["hi"]);
  assertShape(await bob.json(["dnd", "off"]), { ok: true, dnd: false });
  assert.doesNotMatch((await ann.send("bob", "hi")).wake.reason, /disturb|dnd/i);
});

scenario("dnd --for ends by itself", async (world) => {
  const [bob] = await peers(world, "bob");
  const { dnd_since, dnd_until } = await bob.json(["dnd", "on", "--for", "30m"]);
  assert.equal(Math.round((dnd_until - dnd_since) / 60), 30);
  await bob.ok(["dnd", "on", "--for", "0.2s"]);
  await until("do-not-disturb to end", async () => (await bob.json(["dnd", "status"])).dnd === false, 20_000);
});

scenario("pause holds every wake in its broker and in no other", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const far = await Peer.register(world, "far", { cwd: await world.repo() });
  assertShape(await ann.json(["pause", "on"]), { paused: true });
  assertShape([await bob.json(["pause", "status"]), await far.json(["pause", "status"])], [
    { paused: true },
    { paused: false },
  ]);
  assertShape((await far.send("bob", "hi")).wake, { expected: false, reason: /pause/ });
  assert.doesNotMatch((await ann.send("far", "hi")).wake.reason, /pause/);
  assert.deepEqual(await bob.poll(), ["hi"]);
  assertShape(await bob.json(["pause", "off"]), { paused: false });
}, needs("git"));

scenario("a session's setting beats the global one, which beats the default", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  assert.deepEqual(await ann.json(["config", "get"]), DEFAULTS);
  await ann.ok(["config", "set", "maxHops", "3"]);
  await ann.ok(["config", "set", "maxHops", "9", "--global"]);
  await ann.ok(["config", "set", "autoWake", "true"]);
  await ann.ok(["config", "set", "wakeFrom", "repo"]);
  assert.deepEqual(await ann.json(["config", "get"]), { ...DEFAULTS, maxHops: 3, autoWake: true, wakeFrom: "repo" });
  assert.deepEqual(await bob.json(["config", "get"]), { ...DEFAULTS, maxHops: 9 });
  assert.deepEqual(await bob.json(["config", "get", "maxHops"]), { maxHops: 9 });
});

scenario("an unknown setting or a bad value is refused with what is wanted, and changes nothing", async (world) => {
  const [ann] = await peers(world, "ann");
  const cases: [string[], RegExp][] = [
    [["config", "get", "maxhop"], /maxHops/],
    [["config", "set", "maxhop", "3"], /maxHops/],
    [["config", "set", "maxHops", "many"], /number/],
    [["config", "set", "--", "wakeBudget", "-1"], /wakeBudget/],
    [["config", "set", "autoWake", "maybe"], /true|\bon\b/],
    [["config", "set", "wakeFrom", "mars"], /paired/],
    [["dnd", "on", "--for", "ages"], /ages/],
    [["pause", "perhaps"], /perhaps/],
  ];
  for (const [args, stderr] of cases) {
    const result = await ann.c2c(args);
    assert.ok([1, 2, 124].includes(result.code), `${args.join(" ")} exited ${result.code}`);
    assert.match(result.stderr, stderr);
  }
  assert.deepEqual(await ann.json(["config", "get"]), DEFAULTS);
  assertShape(await ann.json(["dnd", "status"]), { dnd: false });
});

scenario("the receipt gives the policy's reason for not waking before any other", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const far = await Peer.register(world, "far", { cwd: await world.repo() });
  assertShape((await ann.send("bob", "hi", "--note")).wake, { expected: false, reason: /note/i });
  assertShape((await ann.send("bob", "hi", "--deferrable")).wake, { expected: false, reason: /note|deferrable/i });
  await bob.ok(["config", "set", "wakeFrom", "repo"]);
  assertShape((await far.send("bob", "hi")).wake, { expected: false, reason: /wakeFrom/ });
  assert.doesNotMatch((await ann.send("bob", "hi")).wake.reason, /wakeFrom/);
  await bob.ok(["config", "set", "wakeOnDirect", "false"]);
  assertShape((await ann.send("bob", "hi")).wake, { expected: false, reason: /wakeOnDirect/ });
}, needs("git"));

scenario("a chain of replies stops waking at maxHops, and the person is told once of each peer", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["config", "set", "maxHops", "2", "--global"]);
  let receipt = await ann.send("bob", "hop 0");
  const held = [];
  for (const [sender, to] of [[bob, "ann"], [ann, "bob"], [bob, "ann"], [ann, "bob"], [bob, "ann"]] as const) {
    receipt = await sender.send(to, "again", "--reply-to", receipt.message_id);
    held.push(/hop/i.test(receipt.wake.reason));
  }
  assert.deepEqual(held, [false, true, true, true, true]);
  assertShape(await ann.json(["peek-inbox", "--alias", "human"]), [{ from_alias: "c2c-system", content: /bob.*hop/i }, {
    from_alias: "c2c-system",
    content: /ann.*hop/i,
  }]);
});
