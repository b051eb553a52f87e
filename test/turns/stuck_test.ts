// Takes about 70 s on 0.2 cores.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { Harness } from "../attach/harness.ts";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { age, endDelay } from "../support/clock.ts";
import { bodiesIn, shown } from "../support/envelopes.ts";
import { contents, Peer, peers } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";
import { terminalIn } from "../terminal/screen.ts";

const QUOTA = { code: 429, message: "Your quota resets at noon", keeps_text: true };

async function personsMail(world: World) {
  return contents(JSON.parse((await world.c2c(["peek-inbox", "--alias", "human", "--json"])).stdout || "[]"));
}

async function stateOf(sender: Peer, { message_id }) {
  return (await sender.json(["trace", message_id])).copies[0].state;
}

scenario("after a minute of failing, an idle asker is woken with the news, though no command runs", async (world) => {
  const [ann, bob] = [await Harness.start(world, "ann"), await Harness.start(world, "bob")];
  const { message_id, ts } = await ann.ask("call", {
    name: "ask",
    arguments: { peer_name: "bob", query: "Review it" },
  });
  await bob.wake();
  await bob.ask("fail", QUOTA);

  await until("the notice", () => ann.events.some(({ event }) => event === "wake"), 120_000);

  assert.ok(Date.now() / 1000 >= ts + 60);
  const notice = new RegExp(`bob is stuck, and failing: .*quota.*noon.*c2c delegate ${message_id} ALIAS`);
  assert.match((await ann.wake()).display, notice);
  assertShape(await personsMail(world), [notice]);
});

scenario("each asker hears once, also one that asks later, and again only of a new outage", async (world) => {
  const [ann, cy] = await peers(world, "ann", "cy"), bob = await Harness.start(world, "bob");
  const failFor = async (seconds: number) => {
    endDelay(world, "bob");
    await bob.wake();
    await bob.ask("fail", QUOTA);
    age(world, "bob", seconds);
  };
  await ann.ok(["ask", "bob", "One"]);
  await ann.ok(["ask", "bob", "Two"]);

  await failFor(30);
  assert.deepEqual([await ann.poll(), await personsMail(world)], [[], []]);
  await failFor(31);
  assertShape(await ann.poll(), [/Your ask "One" stays open\. The same goes for \S+\. To give it/]);
  assertShape(await cy.json(["ask", "bob", "Three"]), { wake: { expected: false, code: "failing" } });
  await failFor(61);
  assertShape([await ann.poll(), await cy.poll(), await personsMail(world)], [[], [/"Three"/], [/holds 2 open ask/]]);

  endDelay(world, "bob");
  await bob.ask("settle", await bob.wake());
  await bob.ask("idle");
  await bob.ask("turn", { origin: "person" });
  await bob.ask("fail", { code: 401 });
  age(world, "bob", 61);
  assertShape(await ann.poll(), [/authentication/]);
});

scenario("with no work waiting, nobody is told; with plain mail, only the person", async (world) => {
  const [ann] = await peers(world, "ann"), bob = await Harness.start(world, "bob");
  await bob.ask("turn", { origin: "person" });
  await bob.ask("approval", { waiting: true });
  await ann.send("bob", "no hurry", "--note");
  age(world, "bob", 600);
  assert.deepEqual([await ann.poll(), await personsMail(world)], [[], []]);

  await ann.send("bob", "news");
  assert.deepEqual([await ann.poll(), await personsMail(world)], [[], []]);
  age(world, "bob", 61);
  assertShape([await ann.poll(), await personsMail(world)], [[], [/bob is stuck: .*approval.*c2c send ALIAS/]]);
});

scenario("the person, as asker, gets one notice, and can move any ask as it says", async (world) => {
  const [ann, cy] = await peers(world, "ann", "cy"), bob = await Harness.start(world, "bob");
  const person = terminalIn(world);
  await person(["ask", "bob", "Mine"]);
  const { message_id } = await ann.json(["ask", "bob", "Ann's"]);
  await bob.wake();
  await bob.ask("fail", QUOTA);
  age(world, "bob", 61);
  assertShape([await ann.poll(), await personsMail(world)], [[/stuck/], [/Your ask "Mine"/]]);

  await person(["delegate", message_id, "cy"]);

  assertShape([await cy.poll(), await ann.poll()], [["Ann's"], [/is now with cy/]]);
  assertShape((await ann.json(["trace", message_id])).copies, [{ state: "withdrawn" }, { state: "seen" }]);
  endDelay(world, "bob");
  const { text, ids } = await bob.wake();
  assertShape([bodiesIn(text), ids.includes(message_id)], [[/is now with cy\. Leave it/], false]);
}, needs("tmux"));

scenario(
  "a failed turn's mail can be polled, is only named when it comes again, and costs no budget",
  async (world) => {
    const [ann] = await peers(world, "ann");
    await ann.ok(["config", "set", "wakeBudget", "2", "--global"]);
    const bob = await Harness.start(world, "bob");
    const first = await ann.send("bob", "first"), secret = await ann.send("bob", "secret", "--ephemeral");
    await bob.wake();
    for (let retry = 0; retry < 3; retry++) {
      await bob.ask("fail", QUOTA);
      endDelay(world, "bob");
      const { ids, text } = await bob.wake();
      assert.deepEqual([ids, bodiesIn(text)], [[first.message_id, secret.message_id], ["secret"]]);
      assert.ok(text.includes(`\`c2c read ID\` shows it: ${shown(first)}`));
    }
    await bob.ask("fail", QUOTA);
    assertShape(await bob.ask("call", { name: "poll_inbox" }), [{ content: "first", repeat: true }, {
      content: "secret",
    }]);
  },
);

scenario("an ask that was seen before the provider failed is why its holder is woken again", async (world) => {
  const [ann] = await peers(world, "ann"), claude = await Hooked.start(world);
  const { message_id } = await ann.json(["ask", claude.alias, "Review it"]);
  await claude.prompt(await claude.woken());
  await claude.fire("PostToolBatch");
  await claude.fire("StopFailure", { error: "authentication_failed", last_assistant_message: "Bad key sk-abc" });
  assertShape((await ann.json(["list"]))[1], { failure: { kind: "authentication", message: "Bad key …" } });

  assert.match(
    await claude.prompt(await claude.woken()),
    new RegExp(`You hold 1 open ask[^]*${shown({ message_id })}`),
  );
  await claude.ok(["ack", message_id, "Fine"]);
  await claude.fire("Stop");
  assertShape((await ann.json(["list"]))[1], { activity: "idle", failure: undefined });
});

scenario(
  "Esc on Claude Code ends its turn, so that heartbeats go on, and puts off only the mail it had",
  async (world) => {
    const [ann] = await peers(world, "ann"), claude = await Hooked.start(world);
    const setStatus = (status: string) => {
      mkdirSync(`${world.home}/.claude/sessions`, { recursive: true });
      const text = JSON.stringify({ status, statusUpdatedAt: Date.now() + 1 });
      Deno.writeTextFileSync(`${world.home}/.claude/sessions/${claude.pid}.json`, text);
    };
    const receipt = await ann.send(claude.alias, "stopped");
    setStatus("busy");
    await claude.prompt();
    const woken = claude.woken();
    setStatus("idle");
    await until("the mail to come back", async () => await stateOf(ann, receipt) === "stored");
    assert.match((await ann.json(["trace", receipt.message_id])).copies[0].reason, /starts no turn for a minute/);

    await claude.ok(["schedule", "set", "beat", "--interval", "1s"]);

    assert.deepEqual(bodiesIn(await claude.prompt(await woken)), ["stopped", "Scheduled reminder: beat"]);
  },
  needs("ps"),
);

scenario("with no receiver, a wake or a turn is believed only for as long as one takes to start", async (world) => {
  const [ann] = await peers(world, "ann"), claude = await Hooked.start(world);
  const wake = async () => (await ann.send(claude.alias, "Hello")).wake;
  await wake();
  const pointer = await claude.woken();
  for (const code of ["receiver", "working"]) {
    assertShape(await wake(), { expected: true, code });
    age(world, claude.alias, 31);
    assertShape(await wake(), { expected: false, code: "no_receiver" });
    await claude.prompt(pointer);
  }
}, needs("ps"));

scenario("a failing agent is still woken for one ask when another is taken from it", async (world) => {
  const [ann] = await peers(world, "ann", "cy"), bob = await Harness.start(world, "bob");
  const [taken, kept] = [await ann.json(["ask", "bob", "One"]), await ann.json(["ask", "bob", "Two"])];
  await bob.ask("settle", await bob.wake());
  await bob.ask("fail", QUOTA);

  await ann.ok(["delegate", taken.message_id, "cy"]);

  assert.match((await bob.wake()).text, new RegExp(`You hold 1 open ask.*\\n- ${shown(kept)}`));
});

scenario("an ask that was delegated while its holder had it in hand is not offered to that again", async (world) => {
  const [ann] = await peers(world, "ann", "cy"), bob = await Harness.start(world, "bob");
  const ask = await ann.json(["ask", "bob", "One"]);
  await bob.wake();
  await ann.ok(["delegate", ask.message_id, "cy"]);

  await bob.ask("abort");

  assert.equal(await stateOf(ann, ask), "withdrawn");
  assertShape(bodiesIn((await bob.ask("turn", { origin: "person" })).text), [/is now with cy\. Leave it/]);
});
