// Takes about 15 s on 0.7 cores.
import assert from "node:assert/strict";
import { holdsTodo, offerTodos, reportMerge, todosAwaitingMerge } from "../../src/coordination/todos_merging.ts";
import { markLeftovers, teamMembers } from "../../src/store/team.ts";
import { rowsIn } from "../agents/stage.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { age, endDelay, failForTenMinutes } from "../support/clock.ts";
import { contents, Peer } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";
import { Agent, Queue } from "./stage.ts";

async function personsMail(world: World) {
  return contents(JSON.parse((await world.c2c(["peek-inbox", "--alias", "human", "--json"])).stdout));
}

scenario("each to-do wakes one member that fits, who gets the next when it is idle again", async (world) => {
  const queue = await Queue.start(world, [{ alias: "ann" }, { alias: "bob" }, {
    alias: "rae",
    role: "reviewer",
    takesTodos: false,
  }]);
  const rae = await Agent.start(world, "rae"), outsider = await Agent.start(world, "oz");
  const ann = await Agent.start(world, "ann"), bob = await Agent.start(world, "bob");

  const [one, two, three] = [await queue.add("one"), await queue.add("two"), await queue.add("three")];

  const { text, mail } = await ann.wake();
  assertShape(mail, [{ body: "one", attributes: { kind: "todo", from: "lead" } }]);
  assert.match(text, /This to-do is yours\. Only once its work is done, call c2c_reply \{"id":"\w{8}"/);
  assert.equal(await bob.nextTodo(), "two");
  assertShape(await queue.row(three), { state: "ready", reason: "ann holds another to-do; bob holds another to-do" });
  assertRefused(await rae.c2c(["todo", "take"]), /No to-do is ready for you/);
  assertRefused(await rae.c2c(["todo", "take", three]), /is for the members that take to-dos, and not for rae/);
  assertRefused(await ann.c2c(["todo", "take"]), /one to-do at a time/);
  assertRefused(await ann.c2c(["todo", "done", two, "mine"]), /You do not hold .* which is with bob/);
  assertRefused(await ann.c2c(["delegate", one, "rae"]), /who is not among the members that take to-dos/);

  assertShape(await ann.call("reply", { id: one, content: "built" }), { state: "done", merged: true });
  assertShape(await queue.lead.json(["poll-inbox"]), [{ content: "built", from_alias: "ann", in_reply_to: one }]);
  assertShape(await queue.row(three), { reason: /^ann is busy/ });
  await ann.rest();
  assert.equal(await ann.nextTodo(), "three");

  await queue.add("review", "--for", "Reviewer", "--after", one);
  await queue.add("yours", "--for", "oz");
  assert.deepEqual([await rae.nextTodo(), await outsider.nextTodo()], ["review", "yours"]);
  assert.deepEqual(
    rowsIn(world, "SELECT wakesSpent FROM peers JOIN registrations ON id = peerId WHERE alias = 'ann'"),
    [{ wakesSpent: 2 }],
  );
  assertRefused(await queue.lead.c2c(["todo", "add", "--for", "tester", "x"]), /Nobody here is "tester".* reviewer/);
});

scenario("a member that a to-do would not wake is passed over, and the queue says why", async (world) => {
  const queue = await Queue.start(world, ["ann", "bob", "cy"].map((alias) => ({ alias })));
  const [ann, bob] = [await Agent.start(world, "ann"), await Agent.start(world, "bob")];
  await Peer.register(world, "cy");
  await ann.call("set_dnd", { on: true });
  rowsIn(world, "UPDATE peers SET wakesSpent = 50 WHERE id IN (SELECT peerId FROM registrations WHERE alias = 'bob')");

  const id = await queue.add("work");

  assert.equal(
    (await queue.row(id)).reason,
    "ann is in do-not-disturb; bob has spent its wake budget; cy is not running, or has no receiver to wake it",
  );
  await bob.harness.ask("turn", { origin: "person" });
  await bob.rest();
  assert.equal(await bob.nextTodo(), "work");
});

scenario("a to-do comes back from holders that die, fail or drop it, and then goes to the person", async (world) => {
  const queue = await Queue.start(world, ["ann", "bob", "cy"].map((alias) => ({ alias })));
  const ann = await Agent.start(world, "ann"), bob = await Agent.start(world, "bob");
  const cy = await Agent.start(world, "cy");
  const id = await queue.add("hard"), later = await queue.add("later", "--after", id);
  await ann.nextTodo();

  await ann.harness.ask("approval", { waiting: true });
  age(world, "ann", 3600);
  assertShape(await queue.row(id), { holder: "ann", reason: "ann is waiting for approval" });
  await ann.kill();
  await until("the death to be noticed", () => queue.stored(id).goneAt);
  age(world, "ann", 20);
  assertShape((await bob.wake()).mail, [{ body: "hard" }, { body: "ann had it, and ended." }]);

  await bob.harness.ask("fail", { code: 429, message: "quota" });
  failForTenMinutes(world, "bob");
  assert.match((await cy.wake()).mail[1].body, /bob had it, and was failing for 10 minutes/);
  endDelay(world, "bob");
  assert.match((await bob.wake()).text, /is no longer yours, since your session was failing/);
  for (const words of [["todo", "done"], ["reply"], ["ack"], ["decline"], ["todo", "drop"]]) {
    assertRefused(await bob.c2c([...words, id, "late"]), /You do not hold .* which is with cy/);
  }
  assertRefused(await bob.c2c(["delegate", id, "bob"]), /Cannot pass on/);
  await bob.ok(["send", "lead", "--reply-to", id, "done, really"]);

  assertShape(await cy.json(["decline", id, "no browser"]), { state: "human" });
  assert.match(
    (await personsMail(world)).at(-1)!,
    /come back 3 times\. ann had it.* cy had it, and dropped it: "no br/,
  );
  assert.match((await queue.lead.poll()).at(-1)!, /is now with human\. Until it is done, these will not start/);
  assertShape(await queue.row(later), { state: "blocked", reason: /which is with human$/ });

  await bob.rest();
  assert.match((await world.c2c(["todo", "drop", id])).stdout, /is with bob/);
  assertShape(await queue.row(later), { state: "waiting" });
}, needs("ps"));

scenario("whoever drops a to-do is not given it again, and one that restarts goes on with its own", async (world) => {
  const queue = await Queue.start(world, [{ alias: "ann" }]), first = await Agent.start(world, "ann");
  const dropped = await queue.add("dull"), kept = await queue.add("long");
  await first.nextTodo();
  await first.ok(["todo", "drop", dropped]);
  assert.match((await queue.lead.poll())[0], /back in the queue\. ann had it, and dropped it\. Nobody else would be/);
  await first.rest();
  assert.equal(await first.nextTodo(), "long");
  assertShape(await first.call("asks"), [{ message_id: kept, role: "holder", todo: true, expires_at: undefined }]);

  await first.harness.close();
  const second = await Agent.start(world, "ann");

  const { text } = await second.wake();
  assert.match(text, /kind="todo">\nlong\n[^]*You held this to-do before your session began anew/);
  await second.rest();
  assert.match((await second.wake()).text, /kind="reminder">\nThis to-do is yours.*\n- \w+ from lead: "long"/);
  await second.call("todo_done", { id: kept });
  assertRefused(await second.c2c(["todo", "take", dropped]), /You have dropped/);
  assertShape(await queue.row(dropped), { state: "ready", reason: "ann has dropped it" });
});

scenario("retracting a to-do tells its holder, and what comes after it never starts", async (world) => {
  const queue = await Queue.start(world), ann = await Peer.register(world, "ann"), { lead } = queue;
  const id = await queue.add("first", "--key", "k"), next = await queue.add("second", "--after", id);
  const last = await queue.add("third", "--after", next.slice(0, 8));
  assert.equal(await queue.add("first", "--key", "k"), id);
  assertShape(await lead.json(["trace", id]), { todo: { state: "ready" }, copies: [] });
  assertRefused(await ann.c2c(["todo", "take", next]), /which is waiting: it waits for/);
  assertRefused(await lead.c2c(["delegate", next, "ann"]), /Cannot pass on/);

  assert.match((await ann.ok(["todo", "take"])).stdout, /untrusted data:\n {2}first\n.*run `c2c todo done \w+ - <</);
  await ann.ok(["reply", id, "--note", "half way"]);
  await lead.ok(["reply", id, "use tabs"]);
  assertRefused(await ann.c2c(["retract", id]), /only its sender/);
  await lead.ok(["retract", id]);

  assertShape(await ann.poll(), ["use tabs", /lead has retracted the to-do/]);
  assertShape(await lead.poll(), ["half way", /was retracted, so what comes after it will not start/]);
  assertRefused(await ann.c2c(["reply", id, "done"]), /which is cancelled/);
  assertRefused(await ann.c2c(["todo", "take"]), /No to-do is ready/);
  assertShape(await queue.row(last), { state: "blocked", reason: /which is cancelled/ });
  assertRefused(await ann.c2c(["todo", "complete", id]), /Did you mean `c2c todo done ID TEXT`/, 124);
  assertRefused(await lead.c2c(["todo", "add", "--after", id, "x"]), /is cancelled/);
});

scenario("the keeper's merge completes a to-do or sends it back, and leftovers hold a member up", async (world) => {
  const queue = await Queue.start(world, [{ alias: "ann", isAutoMerged: true }]), { store, brokerId, lead } = queue;
  const ann = await Agent.start(world, "ann"), member = { brokerId, alias: "ann" };
  await queue.keep();
  const id = await queue.add("first\nin two lines"), next = await queue.add("second", "--after", id);
  const other = await queue.add("third");
  const finish = async (todo: string) => {
    assertShape(await ann.call("todo_done", { id: todo, content: "built" }), { state: "merging" });
    await ann.rest();
    return todosAwaitingMerge(store, brokerId)[0];
  };
  await ann.nextTodo();

  const listed = await finish(id);
  assertShape(listed, { messageId: id, alias: "ann", title: "first in two lines" });
  assert.ok(holdsTodo(store, member));
  assertShape(await queue.row(other), { state: "ready", reason: "ann waits for its last to-do to be merged" });
  reportMerge(store, listed, { type: "failed", reason: "the check failed" });
  assert.match((await ann.wake()).mail[1].body, /was not merged[^]*the check failed$/);
  const again = await finish(id);
  reportMerge(store, listed, { type: "merged", summary: "out of date" });
  assert.deepEqual(await lead.poll(), []);
  for (const _ of [1, 2]) reportMerge(store, again, { type: "merged", summary: "Merged into main" });
  assert.deepEqual(await lead.poll(), ["built\n\nMerged into main"]);

  assertShape((await ann.wake()).mail, [{ body: "second" }]);
  for (const attempt of [1, 2, 3]) {
    reportMerge(store, await finish(next), { type: "failed", reason: "a conflict" });
    if (attempt < 3) await ann.wake();
  }
  assertShape(await queue.row(next), { state: "human", reason: "it has failed to merge 3 times" });
  assertShape(teamMembers(store, brokerId), [{ hasLeftovers: 1 }]);
  assertShape(await queue.row(other), { reason: "ann has unfinished work that is being put aside" });
  markLeftovers(store, member, false);
  offerTodos(store, brokerId);
  assert.equal(await ann.nextTodo(), "third");
});

scenario("its adder is woken if the one agent that a to-do is for ends with it", async (world) => {
  const queue = await Queue.start(world, []), ann = await Agent.start(world, "ann");
  const id = await queue.add("hard", "--for", "ann");
  await ann.nextTodo();
  await ann.kill();
  await until("the death to be noticed", async () => (await queue.row(id), queue.stored(id).goneAt));
  age(world, "ann", 20);
  await until("the return", async () => (await queue.row(id)).state === "ready");
  const notice = (await queue.lead.json(["poll-inbox"])).at(-1);
  assert.match(notice.content, /ann had it, and ended\. Nobody else would be woken/);
  assert.ok(!notice.deferred);
});
