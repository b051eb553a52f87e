// Takes about 10 s on 0.9 cores.
import assert from "node:assert/strict";
import { Hooked } from "../claude/hooked.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { bodiesIn, shown } from "../support/envelopes.ts";
import { editStore, filesHolding } from "../support/layout.ts";
import { type Json, Peer, peers } from "../support/peer.ts";
import { collect, pairedMachines, Relay } from "../support/relay.ts";

async function statesOf(peer: Peer, receipt: Json): Promise<string[]> {
  return (await peer.json(["trace", shown(receipt)])).copies.map(({ state }) => state);
}

scenario("retracted mail is shown to nobody who had not seen it, by any way of looking", async (world) => {
  const [ann, bob, cy] = await peers(world, "ann", "bob", "cy");
  for (const peer of [ann, bob, cy]) await peer.ok(["rooms", "join", "dev"]);
  const post = await ann.json(["rooms", "send", "dev", "wrong turn"]);
  await cy.poll();

  assertRefused(await bob.c2c(["retract", shown(post)]), /only its sender/);
  assertShape(await ann.json(["retract", shown(post)]), {
    copies: [{ to: "bob", outcome: "unseen" }, { to: "cy", outcome: "told" }],
  });
  await ann.ok(["retract", shown(post)]);

  assert.deepEqual(await statesOf(ann, post), ["retracted", "seen"]);
  assertRefused(await bob.c2c(["read", shown(post)]), /was retracted/);
  for (const command of [["poll-inbox"], ["history"], ["rooms", "history", "dev"], ["log"], ["search", "turn"]]) {
    assert.doesNotMatch((await bob.ok(command)).stdout, /wrong|retracted/, command.join(" "));
  }
  assert.deepEqual((await cy.poll()).filter((body) => !/joined/.test(body)), [
    `ann has retracted the message ${shown(post)}. Do not act on it.`,
  ]);
});

scenario("retracting an ask closes it, and an asker hears if its answer is taken back", async (world) => {
  const [ann, holder] = [await Peer.register(world, "ann"), await Hooked.start(world)];
  const ask = await ann.json(["ask", holder.alias, "Rewrite it all"]);
  await holder.prompt();
  await ann.ok(["retract", shown(ask)]);

  assert.deepEqual([await ann.json(["asks"]), await holder.json(["asks"])], [[], []]);
  assertShape(await holder.bodiesAt("Stop"), [/has retracted the ask/]);
  assert.equal(await holder.fire("Stop"), "");
  assertRefused(await holder.c2c(["ack", shown(ask), "Done"]), /closed \(retracted\)/);

  const question = await holder.json(["ask", "ann", "Which port?"]);
  assertRefused(await ann.c2c(["reply", shown(question), "--expires", "1m", "80"]), /cannot expire/, 2);
  await ann.ok(["retract", shown(await ann.json(["reply", shown(question), "80"]))]);
  assertShape(await holder.bodiesAt("Stop"), [/has retracted the answer/]);
});

scenario("mail that is retracted while a turn holds it does not come again when that turn fails", async (world) => {
  const [ann, reader] = [await Peer.register(world, "ann"), await Hooked.start(world)];
  const [plain, secret] = [
    await ann.send(reader.alias, "in flight"),
    await ann.send(reader.alias, "hunter2", "--ephemeral"),
  ];
  await reader.prompt();
  for (const receipt of [plain, secret]) await ann.ok(["retract", shown(receipt)]);
  await reader.fire("StopFailure", { error: "rate_limit" });

  const text = await reader.prompt();

  assertShape(bodiesIn(text), [/has retracted/, /has retracted/]);
  assert.doesNotMatch(text, /still yours/);
  assert.deepEqual([await statesOf(ann, plain), filesHolding(world.home, "hunter2")], [["retracted"], []]);
});

scenario("--replaces retracts and sends as one, or does neither", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const first = await ann.send("bob", "port 80"), bobs = await bob.send("ann", "hello");
  assertRefused(await ann.c2c(["send", "nobody", "--replaces", shown(first), "port 81"]), /not registered/);
  assertRefused(await ann.c2c(["send", "bob", "--replaces", shown(bobs), "port 81"]), /only its sender/);
  assert.deepEqual(await bob.peek(), ["port 80"]);

  const second = await ann.send("bob", "port 81", "--replaces", shown(first));
  assert.deepEqual([await bob.poll(), await statesOf(ann, first)], [["port 81"], ["retracted"]]);

  const third = await ann.send("bob", "port 82", "--replaces", shown(second), "--key", "k");
  assert.equal((await ann.send("bob", "port 82", "--replaces", shown(second), "--key", "k")).duplicate, true);
  assert.deepEqual(await bob.poll(), [
    `ann has retracted the message ${shown(second)}, and replaced it with ${shown(third)}.`,
    "port 82",
  ]);
});

scenario("mail that expires unread is never shown, whether or not a timer has run", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  for (const peer of [ann, bob]) await peer.ok(["rooms", "join", "dev"]);
  const read = await ann.send("bob", "in time", "--expires", "10 minutes");
  assert.deepEqual(await bob.poll(), ["in time"]);
  const late = await ann.send("bob", "too late", "--expires", "10m");
  const post = await ann.json(["rooms", "send", "dev", "--expires", "10m", "too late"]);
  await ann.send("bob", "lasting", "--expires", "2h");

  editStore(world, "UPDATE messages SET staleAt = staleAt - 3600");

  assertRefused(await bob.c2c(["read", shown(late)]), /has expired/);
  for (const command of [["rooms", "history", "dev"], ["log"]]) {
    assert.doesNotMatch((await bob.ok(command)).stdout, /late/);
  }
  assert.deepEqual([await statesOf(ann, late), await statesOf(ann, read)], [["expired"], ["seen"]]);
  assert.deepEqual([await bob.poll(), await statesOf(ann, post)], [["lasting"], ["expired"]]);
  assert.doesNotMatch((await bob.ok(["rooms", "history", "dev"])).stdout, /late/);
  assertRefused(await ann.c2c(["send", "bob", "--expires", "0", "never"]), /expires/, 2);
});

scenario("reply, retract, --replaces and --expires cross the relay", async (world) => {
  const { laptop, server } = await pairedMachines(world, await Relay.start(world));
  const ann = await Peer.register(laptop.world, "ann"), bob = await Peer.register(server.world, "bob");
  const seen = await ann.json(["ask", "bob@server", "Which port?"]);
  assert.deepEqual(await collect(bob, 1), ["Which port?"]);
  const [unseen, old] = [await ann.send("bob@server", "unseen"), await ann.send("bob@server", "old")];
  const late = await ann.send("bob@server", "late", "--expires", "10m");
  await laptop.untilAllStored();

  for (const receipt of [seen, unseen]) await ann.ok(["retract", shown(receipt)]);
  const last = await ann.send("bob@server", "new", "--replaces", shown(old));
  await laptop.untilAllStored();
  for (const { world } of [laptop, server]) editStore(world, "UPDATE messages SET staleAt = staleAt - 3600");

  assertShape(await bob.poll(), [/^ann@laptop has retracted the ask/, "new"]);
  assert.deepEqual([await bob.json(["asks"]), await ann.json(["asks"])], [[], []]);
  assert.deepEqual([await statesOf(ann, unseen), await statesOf(ann, late)], [["retracted"], ["expired"]]);
  await bob.ok(["reply", shown(last), "Got it"]);
  assert.deepEqual(await collect(ann, 1), ["Got it"]);
  assertRefused(await server.c2c(["retract", shown(last)]), /Cannot tell which session/);
});
