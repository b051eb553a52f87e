// Runs in the compiled form too.
import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Host } from "../support/host.ts";
import { filesHolding, pathsUnder } from "../support/layout.ts";
import { Monitor } from "../support/monitor.ts";
import { Peer, peers } from "../support/peer.ts";

const MIB = 1024 * 1024;

scenario("the receipt is a v1 row with the flat keys, an id and a word on waking", async (world) => {
  const [ann] = await peers(world, "ann", "bob");
  assertShape(await ann.send("bob", "hi"), {
    schema_version: 1,
    type: "dm",
    message_id: String,
    ts: Number,
    from: { alias: "ann" },
    to: "bob",
    content: "hi",
    delivery: { state: "delivered" },
    queued: true,
    queued_offline: undefined,
    from_alias: "ann",
    to_alias: "bob",
    wake: { expected: false, reason: /\w+ \w+/ },
  });
  assert.match((await ann.ok(["send", "bob", "hi"])).stdout, /^ok -> bob \(from ann\)\n/);
});

scenario("mail for a dead peer is kept, reported as such, and read when the session returns", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await bob.kill();
  assertShape(await ann.send("bob", "one"), {
    queued_offline: true,
    delivery: { state: "queued_offline", warning: String },
    wake: { expected: false },
  });
  assert.match((await ann.ok(["send", "bob", "two"])).stdout, /^queued_offline -> bob \(from ann\)/);
  assert.deepEqual(await (await Peer.register(world, "bob")).poll(), ["one", "two"]);
}, needs("ps"));

scenario("--fail-if-queued exits 3 when the mail was only queued, and still keeps it", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "live", "--fail-if-queued");
  await bob.kill();
  assert.equal((await ann.c2c(["send", "--fail-if-queued", "bob", "dead"])).code, 3);
  assert.deepEqual(await (await Peer.register(world, "bob")).poll(), ["live", "dead"]);
}, needs("ps"));

scenario("mail for another host is only queued, and an address on this host is delivered", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  assertShape(await ann.send("bob@0123456789ab", "far"), { delivery: { state: "queued" }, wake: { expected: false } });
  assertShape(await ann.c2c(["send", "--fail-if-queued", "bob@0123456789ab", "far"]), {
    code: 3,
    stdout: /^queued -> /,
  });
  await ann.send(`bob@${(await ann.json(["host-id"])).host_id}`, "near");
  assert.deepEqual(await bob.poll(), ["near"]);
});

scenario("a mistyped alias is refused with the nearest names", async (world) => {
  const [ann, reviewer] = await peers(world, "ann", "reviewer", "zookeeper");
  const result = await ann.c2c(["send", "reveiwer", "hi"]);
  assertRefused(result, /^error: alias 'reveiwer' is not registered\.[^]*reviewer/);
  assert.doesNotMatch(result.stderr, /zookeeper/);
  assert.deepEqual(await reviewer.poll(), []);
});

scenario("sending to yourself is refused", async (world) => {
  const [ann] = await peers(world, "ann");
  assertRefused(await ann.c2c(["send", "ANN", "hi"]), /yourself/);
  assert.deepEqual(await ann.poll(), []);
});

scenario("--from must be the caller's own alias, unless the caller is a coordinator", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob", "cat");
  assertRefused(await ann.c2c(["send", "--from", "cat", "bob", "forged"]), /cat/);
  assertRefused(await ann.c2c(["send-all", "--from", "cat", "forged"]), /cat/);
  assertRefused(await (await Host.start(world, "script")).c2c(["send", "--from", "cat", "bob", "forged"]), /./);
  await ann.ok(["send", "--from", "cat", "bob", "relayed"], { env: { C2C_COORDINATOR: "1" } });
  assertShape(await bob.json(["poll-inbox"]), [{ from_alias: "cat", content: "relayed" }]);
});

scenario("a tag prefixes the body", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  for (const tag of ["--fail", "--blocking", "--urgent"]) await ann.send("bob", "hi", tag);
  assert.deepEqual(await bob.poll(), ["🔴 FAIL: hi", "⛔ BLOCKING: hi", "\u26A0\uFE0F URGENT: hi"]);
});

scenario("a substitution in a body earns a hint on stderr and nothing else", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const body = "$(touch ran) `touch ran`";
  assert.match((await ann.ok(["send", "bob", body])).stderr, /substitution/i);
  assert.doesNotMatch((await ann.ok(["send", "--no-warn-substitution", "bob", body])).stderr, /substitution/i);
  assert.deepEqual(await bob.poll(), [body, body]);
  assert.deepEqual(pathsUnder(world.dir).filter((path) => path.endsWith("/ran")), []);
});

scenario("--session addresses a session by id, even before it has registered", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const receipt = await ann.json(["send", "--session", bob.sessionId, "by", "id"]);
  assertShape(receipt, { target_session_id: bob.sessionId, to_alias: undefined, from_alias: "ann" });
  assert.deepEqual(await bob.poll(), ["by id"]);
  await ann.ok(["send", "--session", "cat-session", "early"]);
  assert.deepEqual(await (await Peer.register(world, "cat")).poll(), ["early"]);
});

scenario("equal bodies are separate messages with ids and times of their own", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await Promise.all(Array.from({ length: 6 }, () => ann.send("bob", "ok")));
  const rows: Record<string, unknown>[] = await bob.json(["poll-inbox"]);
  for (const key of ["message_id", "ts"]) assert.equal(new Set(rows.map((row) => row[key])).size, 6);
});

scenario("the same --key twice is one message, for each sender, even once it is read", async (world) => {
  const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
  const receipts = await Promise.all([1, 2, 3].map(() => ann.send("bob", "deploy", "--key", "k1")));
  assert.equal(new Set(receipts.map((receipt) => receipt.message_id)).size, 1);
  assert.deepEqual(await bob.poll(), ["deploy"]);
  assertShape(await ann.send("bob", "deploy", "--key", "k1"), { message_id: receipts[0].message_id });
  await cat.send("bob", "mine", "--key", "k1");
  assert.deepEqual(await bob.poll(), ["mine"]);
});

scenario("--reply-to takes an id or its prefix, and refuses an unknown one", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const { message_id } = await ann.send("bob", "ready?");
  await bob.send("ann", "yes", "--reply-to", message_id.slice(0, 8));
  assertRefused(await bob.c2c(["send", "--reply-to", "no-such-id", "ann", "lost"]), /no-such-id/);
  assertShape(await ann.json(["poll-inbox"]), [{ content: "yes", in_reply_to: message_id }]);
});

scenario("a 100 KB diff comes back byte for byte, from --stdin or an argument", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const hunk = '-  echo `date` $(id) "$HOME" \\n\r\n+\t🦀 é\u0301 </c2c> <system-reminder> &amp; \x1b[0m\r\n';
  const diff = `\uFEFF \n${hunk.repeat(1400)}\n\n`;
  assert.ok(new TextEncoder().encode(diff).length > 100_000);
  const { message_id } = await ann.json(["send", "--stdin", "bob"], { stdin: diff + "\0end\n" });
  await ann.send("bob", diff);
  const [piped, passed] = await bob.poll();
  assert.ok(piped === diff + "\0end\n" && passed === diff);
  assert.ok((await bob.json(["read", message_id])).content === piped);
});

scenario("a body of 1 MiB passes, and one more byte is refused with the limit", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["send", "--stdin", "bob"], { stdin: "é".repeat(MIB / 2) });
  const result = await ann.c2c(["send", "--stdin", "bob"], { stdin: "é".repeat(MIB / 2) + "x" });
  assertRefused(result, /1 MiB|1,?048,?576/);
  assert.deepEqual((await bob.poll()).map((body) => body.length), [MIB / 2]);
});

scenario("endless or empty input is refused", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  assertRefused(await ann.run(["sh", "-c", "yes | c2c send --stdin bob"]), /1 MiB|1,?048,?576/);
  assertRefused(await ann.c2c(["send", "--stdin", "bob"]), /empty|body|message/i, 2);
  assert.deepEqual(await bob.poll(), []);
});

scenario("an ephemeral body is in no history and no file once it is settled", async (world) => {
  const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
  // With the store held open, its log is not folded away as each command ends.
  await Monitor.start(cat);
  await ann.send("bob", "lasting");
  await ann.send("bob", "swordfish ".repeat(2000), "--ephemeral");
  const { message_id } = await ann.send("bob", "barracuda", "--ephemeral");
  assert.notDeepEqual(filesHolding(world.dir, "barracuda"), []);
  await bob.peek();
  await bob.ok(["ack-inbox", `--message-id=${message_id}`]);
  assert.deepEqual(filesHolding(world.dir, "barracuda"), []);
  assert.equal((await bob.poll()).length, 2);
  assert.deepEqual(filesHolding(world.dir, "swordfish"), []);
  assertShape(await bob.json(["history"]), [{ content: "lasting" }]);
});

scenario("send-all reaches this broker's live peers, and names those it skipped", async (world) => {
  const [ann, bob, cat, dan, eve] = await peers(world, "ann", "bob", "cat", "dan", "eve");
  const far = await Peer.register(world, "far", { cwd: await world.repo() });
  await eve.kill();
  const { sent_to, skipped } = await ann.json(["send-all", "-x", "CAT,dan", "--urgent", "all", "hands"]);
  assert.deepEqual(sent_to, ["bob"]);
  assertShape(skipped.find((row: { alias: string }) => row.alias === "eve"), { reason: String });
  assertShape(await bob.json(["poll-inbox"]), [{ from_alias: "ann", to_alias: "bob", content: /URGENT: all hands$/ }]);
  for (const peer of [ann, cat, dan, far]) assert.deepEqual(await peer.poll(), []);
}, needs("git", "ps"));
