// Takes about 10 s on 0.9 cores.
import assert from "node:assert/strict";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { bodiesIn, envelopesIn, shown } from "../support/envelopes.ts";
import { Peer, peers } from "../support/peer.ts";
import { until } from "../support/world.ts";

const idsOf = async (peer: Peer) => (await peer.json(["asks"])).map((row) => row.message_id);

scenario(
  "an ask stays open until its holder answers, and the answer wakes the asker whatever wakeOnDirect says",
  async (world) => {
    const [asker, bob] = [await Hooked.start(world), await Peer.register(world, "bob")];
    await asker.ok(["config", "set", "wakeOnDirect", "false"]);
    const { message_id } = await asker.json(["ask", "bob", "Review it?"]);
    assertShape(await bob.json(["poll-inbox"]), [{ content: "Review it?", ask_id: message_id }]);
    assertShape(await bob.json(["asks"]), [{ message_id, role: "holder", from: asker.alias }]);
    assertShape(await asker.json(["asks"]), [{ message_id, role: "asker", holder: "bob" }]);

    await bob.ok(["ack", message_id.slice(0, 8), "Looks", "good"]);

    const [answer] = envelopesIn(await asker.prompt(await asker.woken()));
    assertShape(answer, {
      body: "Looks good",
      attributes: { from: "bob", in_reply_to: shown({ message_id }), kind: "answer" },
    });
    assert.deepEqual([await idsOf(asker), await idsOf(bob)], [[], []]);
    assertShape(await asker.json(["trace", message_id]), { copies: [{ state: "answered" }] });
  },
);

scenario("of closes that race, the first wins and the asker gets one answer", async (world) => {
  const [ann, bob, carol] = await peers(world, "ann", "bob", "carol");
  const { message_id } = await ann.json(["ask", "bob", "Which?"]);
  assertRefused(await carol.c2c(["ack", message_id, "Not mine"]), /is with bob/);

  const results = await Promise.all(
    ["ack", "decline", "ack", "decline"].map((verb) => bob.c2c([verb, message_id, "mine"])),
  );

  assert.deepEqual(results.map(({ code }) => code).sort(), [0, 1, 1, 1]);
  assert.equal((await ann.poll()).length, 1);
});

scenario("a plain reply closes an ask, and a note does not", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const { message_id } = await ann.json(["ask", "bob", "Done yet?"]);
  await bob.send("ann", "Halfway", "--note", "--reply-to", message_id);
  assert.deepEqual(await idsOf(bob), [message_id]);
  await bob.send("ann", "Done", "--reply-to", message_id);
  assert.deepEqual(await idsOf(bob), []);
});

scenario(
  "several peers get an ask each, a bad name among them opens none, and a retry opens no more",
  async (world) => {
    const [ann, bob, carol] = await peers(world, "ann", "bob", "carol");
    assertRefused(await ann.c2c(["ask", "bob,karol", "Ready?"]), /Did you mean carol/);
    assertRefused(await ann.c2c(["ask", "ann", "Ready?"]), /its own ask/);
    assert.deepEqual(await idsOf(ann), []);

    for (const _ of [1, 2]) await ann.ok(["ask", "bob,carol,Bob", "Ready?", "--key", "once"]);
    await bob.ok(["decline", (await idsOf(bob))[0], "busy"]);

    assert.deepEqual(await ann.poll(), ["Declined: busy"]);
    assert.deepEqual(await idsOf(ann), await idsOf(carol));
    assert.equal((await idsOf(ann)).length, 1);
  },
);

scenario("ask --wait prints the answer once, or leaves the ask open at its timeout", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const waiting = ann.json(["ask", "bob", "Six times seven?", "--wait"]);
  await bob.ok(["ack", await until("the ask", async () => (await idsOf(bob))[0]), "42"]);
  assertShape(await waiting, { outcome: "acked", answer: { content: "42" } });
  assert.deepEqual(await ann.peek(), []);

  assert.equal((await ann.c2c(["ask", "bob", "And eight?", "--wait", "--timeout", "0"])).code, 1);
  assert.equal((await idsOf(ann)).length, 1);
});

scenario("the asker is told once when the holder dies, and may then give the ask to another", async (world) => {
  const [ann, bob, carol] = await peers(world, "ann", "bob", "carol");
  const waiting = ann.c2c(["ask", "bob", "Review it?", "--wait"]);
  const id = await until("the ask", async () => (await idsOf(bob))[0]);

  await bob.kill();

  assert.match((await waiting).stdout, new RegExp(`bob has ended without answering.*c2c delegate ${id}`));
  for (const _ of [1, 2, 3]) await ann.ok(["list"]);
  assert.deepEqual(await ann.poll(), []);
  await ann.ok(["delegate", id, "carol", "Bob is gone"]);
  assertShape(await carol.json(["poll-inbox"]), [{ ask_id: id, from_alias: "ann" }, { content: /Bob is gone/ }]);
  assertRefused(await bob.c2c(["ack", id]), /is with carol/);
  assert.deepEqual(await bob.peek(), [], "what it never saw is withdrawn");
  await carol.ok(["ack", id, "Reviewed"]);
  assert.deepEqual(await ann.poll(), ["Reviewed"]);
}, needs("ps"));

scenario("a holder may pass an ask on, but not back to the asker or to one who has had it", async (world) => {
  const [ann, bob, carol] = await peers(world, "ann", "bob", "carol");
  const { message_id } = await ann.json(["ask", "bob", "Who knows?"]);
  await bob.poll();
  await bob.ok(["delegate", message_id, "carol"]);

  assertRefused(await carol.c2c(["delegate", message_id, "ann"]), /its own ask/);
  assertRefused(await carol.c2c(["delegate", message_id, "bob"]), /held this ask already/);
  assert.match((await ann.poll())[0], /is now with carol/);
});

scenario("an ask waits for an offline holder, and follows its alias to the next session", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await bob.kill();
  const { message_id, delivery } = await ann.json(["ask", "bob", "When you are back"]);
  assert.equal(delivery.state, "queued_offline");

  const successor = await Peer.register(world, "bob", { sessionId: "bob-again" });

  assert.deepEqual([await successor.poll(), await idsOf(successor)], [["When you are back"], [message_id]]);
  await successor.ok(["ack", message_id]);
  assert.match((await ann.poll()).join("|"), /^Acknowledged[^|]*$/);
}, needs("ps"));

scenario("an ask that runs out closes, and its asker's receiver wakes it with that", async (world) => {
  const [asker, bob] = [await Hooked.start(world), await Peer.register(world, "bob")];
  const { message_id } = await asker.json(["ask", "bob", "Quickly", "--expires", "1s"]);

  assert.match(bodiesIn(await asker.prompt(await asker.woken()))[0], /"Quickly" has expired/);
  assertRefused(await bob.c2c(["ack", message_id]), /closed \(expired\)/);
});

scenario("an open ask comes back once at the end of the turn, and in each new context", async (world) => {
  const [ann, holder] = [await Peer.register(world, "ann"), await Hooked.start(world)];
  const { message_id } = await ann.json(["ask", holder.alias, "Fix </c2c> it"]);
  assert.equal(envelopesIn(await holder.prompt())[0].replyCommand, `c2c reply ${shown({ message_id })}`);

  assert.match((await holder.bodiesAt("Stop")).join(), new RegExp(`1 open ask[^]*${shown({ message_id })} from ann`));
  assert.equal(await holder.fire("Stop"), "");
  await holder.prompt();
  assert.equal(await holder.fire("Stop"), "", "it is too young for a second reminder");

  for (const source of ["compact", "resume"]) {
    assert.match(
      await holder.fire("SessionStart", { source }),
      new RegExp(`${shown({ message_id })} from ann: "Fix ‹/c2c> it"`),
    );
  }
  assert.match(
    await holder.fire("SessionStart", { source: "clear", session_id: "cleared" }),
    new RegExp(shown({ message_id })),
  );
});

scenario("the person answers an ask from a shell that has no session", async (world) => {
  const [ann] = await peers(world, "ann");
  const { message_id } = await ann.json(["ask", "human", "MIT or GPL?"]);
  assertRefused(await ann.c2c(["ack", message_id, "GPL"]), /is with human/);

  assert.match((await world.c2c(["asks"])).stdout, /from ann.*MIT or GPL/);
  assert.equal((await world.c2c(["ack", message_id, "MIT"])).code, 0);

  assertShape(await ann.json(["poll-inbox"]), [{ from_alias: "human", content: "MIT" }]);
});
