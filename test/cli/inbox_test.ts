import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Host } from "../support/host.ts";
import { contents, Peer, peers } from "../support/peer.ts";

scenario("a polled row follows schema v1, and leaves out keys that have no value", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const { message_id, ts } = await ann.send("bob", "hi");
  const { stdout } = await bob.ok(["poll-inbox", "--json"]);
  assertShape(JSON.parse(stdout), [{
    schema_version: 1,
    type: "dm",
    message_id,
    ts,
    from: { alias: "ann" },
    to: "bob",
    content: "hi",
    delivery: { state: "delivered" },
    from_alias: "ann",
    to_alias: "bob",
    repeat: undefined,
  }]);
  assert.doesNotMatch(stdout, /null/);
  assert.match(message_id, /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
  assert.ok(Math.abs(ts - Date.now() / 1000) < 3600, "times are in seconds");
});

scenario("a poll takes all mail once, oldest first, deferrable and notes included", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "one", "--deferrable");
  await ann.send("bob", "two", "--note");
  await ann.send("bob", "three");
  assert.equal((await bob.ok(["poll-inbox"])).stdout, "[ann] one\n[ann] two\n[ann] three\n");
  assert.equal((await bob.ok(["poll-inbox"])).stdout, "(no messages)\n");
  assert.deepEqual(await bob.json(["poll-inbox"]), []);
});

scenario("every form of peek shows mail as queued and leaves it unread", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "hi");
  for (const args of [["peek-inbox"], ["inbox"], ["poll-inbox", "-p"], ["wait-inbox", "--peek"]]) {
    assertShape(await bob.json(args), [{ content: "hi", delivery: { state: "queued" } }]);
  }
  assert.deepEqual(await bob.json(["history"]), []);
  assert.deepEqual(await bob.poll(), ["hi"]);
});

scenario("an inbox can be named by session id or by alias", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const script = await Host.start(world, "script");
  for (const flags of [["-s", bob.sessionId], ["-a", "bob"]]) {
    await ann.send("bob", "hi");
    assert.deepEqual(contents(await script.json(["peek-inbox", ...flags])), ["hi"]);
    assert.deepEqual(contents(await script.json(["poll-inbox", ...flags])), ["hi"]);
  }
  assert.equal((await script.json(["history", "--alias", "bob"])).length, 2);
  assert.equal((await script.json(["history", "--session-id", bob.sessionId])).length, 2);
  assertRefused(await script.c2c(["poll-inbox", "-a", "nobody"]), /nobody/);
});

scenario("a poll whose output cannot be written leaves the mail", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "hi");
  const big = "x".repeat(500_000);
  await ann.ok(["send", "--stdin", "bob"], { stdin: big });
  await bob.run(["sh", "-c", "c2c poll-inbox --json | head -c 1"]);
  assert.deepEqual((await bob.poll()).map((body) => body.length), [2, big.length]);
});

scenario("a poll's text fits the client's limit, leaves the rest unread, and points to a long body", async (world) => {
  const [ann] = await peers(world, "ann");
  const bob = await Peer.register(world, "bob", { env: { C2C_MCP_CLIENT_TYPE: "claude" } });
  const long = "word ".repeat(40_000);
  const { message_id } = await ann.json(["send", "--stdin", "bob"], { stdin: long });
  const { stdout } = await bob.ok(["poll-inbox"]);
  assert.ok(stdout.length < 30_000);
  const id = stdout.match(/c2c read ([\w-]+)/)![1]!;
  assert.ok(message_id.startsWith(id));
  assert.ok((await bob.ok(["read", id, "--raw"])).stdout === long);
  assert.deepEqual(await bob.peek(), []);

  const bodies = Array.from({ length: 12 }, (_, index) => `part ${index} `.repeat(600).trim());
  for (const body of bodies) await ann.send("bob", body);
  const page = (await bob.ok(["poll-inbox"])).stdout;
  const printed = bodies.filter((body) => page.includes(body));
  assert.ok(page.length < 30_000 && printed.length > 0);
  assert.deepEqual([...printed, ...await bob.poll()], bodies);
});

scenario("a poll's text passes on no terminal control codes", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "red \x1b[31m alert");
  for (const command of ["peek-inbox", "poll-inbox", "history"]) {
    const { stdout } = await bob.ok([command]);
    assert.ok(stdout.includes("alert") && !stdout.includes("\x1b"), command);
  }
});

scenario("a wait returns when mail comes, and with --from takes only that sender's", async (world) => {
  const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
  const waiting = bob.json(["wait-inbox", "--from", "CAT", "--timeout", "1m", "--poll-interval", "0.5"]);
  await ann.send("bob", "from ann");
  await cat.send("bob", "from cat");
  assert.deepEqual(contents(await waiting), ["from cat"]);
  assert.deepEqual(contents(await bob.json(["poll-inbox", "--wait", "--timeout=45"])), ["from ann"]);
});

scenario("a wait that times out prints [] and exits 1", async (world) => {
  const [bob] = await peers(world, "bob");
  for (const command of [["wait-inbox"], ["poll-inbox", "--wait"]]) {
    const { code, stdout } = await bob.c2c([...command, "--timeout", "0.2s", "--json"]);
    assert.deepEqual([code, JSON.parse(stdout)], [1, []]);
  }
});

scenario("an error in a wait exits 2, so that it cannot pass for a timeout", async (world) => {
  const [bob] = await peers(world, "bob");
  assertRefused(await bob.c2c(["wait-inbox", "--timeout", "soon"]), /soon/, 2);
  assertRefused(await bob.c2c(["wait-inbox", "--alias", "nobody"]), /nobody/, 2);
  assertRefused(await (await Host.start(world, "script")).c2c(["poll-inbox", "--wait"]), /session/i, 2);
});

scenario("so does a wait whose answer cannot be written", async (world) => {
  const [bob] = await peers(world, "bob");
  assertRefused(await bob.run(["sh", "-c", "c2c wait-inbox --timeout 0 > /dev/full"]), /space/, 2);
}, needs("/dev/full"));

scenario("ack-inbox settles just the named messages of the caller's own inbox", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const [first, , third] = [await ann.send("bob", "a"), await ann.send("bob", "a"), await ann.send("bob", "c")];
  const others = await bob.send("ann", "not bob's");
  const [acknowledged, missing] = [[first.message_id, third.message_id], ["unknown", others.message_id]];
  const flags = [...acknowledged, ...missing].map((id) => `--message-id=${id}`);
  assert.deepEqual(await bob.json(["ack-inbox", ...flags]), { ok: true, acknowledged, missing });
  assert.deepEqual([await bob.poll(), await ann.poll()], [["a"], ["not bob's"]]);
});

scenario("history shows settled mail, newest first, up to a limit", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  for (const body of ["one", "two", "three"]) await ann.send("bob", body);
  await bob.poll();
  await ann.send("bob", "unread");
  assert.deepEqual(contents(await bob.json(["history"])), ["three", "two", "one"]);
  const newest = { drained_at: Number, from_alias: "ann", to_alias: "bob", content: "three" };
  assertShape(await bob.json(["history", "-l", "1"]), [newest]);
  assert.match((await bob.ok(["history", "-l", "1"])).stdout, /ann[^]*three/);
  assert.equal((await bob.ok(["history", "-l", "1", "--no-headers"])).stdout.trim(), "three");
});

scenario("read prints one message and settles only that one, and only for its recipient", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "other");
  const { message_id } = await ann.send("bob", "this one");
  await ann.c2c(["read", message_id]);
  assert.deepEqual(await bob.peek(), ["other", "this one"]);
  const row = { schema_version: 1, message_id, from_alias: "ann", content: "this one" };
  assertShape(await bob.json(["read", message_id.slice(0, 8)]), row);
  assertShape(await bob.json(["read", message_id]), row);
  assert.deepEqual(await bob.poll(), ["other"]);
});

scenario("an unknown id, or a prefix that fits several, is refused", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const initials: string[] = [];
  while (new Set(initials).size === initials.length) initials.push((await ann.send("bob", "hi")).message_id[0]);
  for (const command of ["read", "trace"]) {
    assertRefused(await bob.c2c([command, "no-such-id"]), /no-such-id/);
    assertRefused(await bob.c2c([command, "%"]), /%/);
    assertRefused(await bob.c2c([command, initials.at(-1)!]), /several|more than one|ambiguous/i);
  }
  assert.equal((await bob.poll()).length, initials.length);
});

scenario("trace follows a message from stored to answered, and changes nothing", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const { message_id } = await ann.send("bob", "ready?");
  const assertCopy = async (peer: Peer, copy: object) =>
    assertShape(await peer.json(["trace", message_id]), { message_id, copies: [{ to: "bob", ...copy }] });
  await assertCopy(bob, { state: "stored", stored_at: Number, seen_at: undefined, reason: String });
  await assertCopy(ann, { state: "stored" });
  await bob.poll();
  await assertCopy(ann, { state: "seen", handed_at: Number, seen_at: Number, answered_at: undefined });
  await bob.send("ann", "yes", "--reply-to", message_id);
  await assertCopy(ann, { state: "answered", answered_at: Number });
});
