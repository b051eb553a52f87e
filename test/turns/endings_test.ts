// Takes about 10 s on 0.7 cores.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { Harness } from "../attach/harness.ts";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { answerTo, envelopesIn } from "../support/envelopes.ts";
import { storePath } from "../support/layout.ts";
import { peers } from "../support/peer.ts";
import { pairedMachines, Relay } from "../support/relay.ts";
import { until } from "../support/world.ts";

scenario("an ask that expires unread, and a status that is replaced, each say so in their trace", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const ask = await ann.json(["ask", "bob", "Quick", "--expires", "1s"]);
  const status = (state: string) => ann.send("bob", `<c2c event="status" state="${state}"/>`);
  const old = await status("working");
  await status("idle");
  await until("the ask to expire", async () => (await ann.poll()).length > 0);

  const traces = [await ann.json(["trace", ask.message_id]), await ann.json(["trace", old.message_id])];

  assertShape(traces.map(({ copies }) => copies), [[{ state: "expired", seen_at: undefined }], [{
    state: "replaced",
  }]]);
  assertShape(await bob.poll(), [/idle/]);
  assertShape(await bob.json(["history"]), [{ content: /idle/ }]);
});

scenario("an ask that was taken from an agent unread may go back to it", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob", "cy");
  const { message_id } = await ann.json(["ask", "bob", "Who?"]);
  for (const alias of ["cy", "bob"]) await ann.ok(["delegate", message_id, alias]);

  await bob.ok(["ack", message_id, "Me"]);

  const states = (await ann.json(["trace", message_id])).copies.map(({ to, state }) => `${to} ${state}`);
  assert.deepEqual(states, ["bob withdrawn", "cy withdrawn", "bob answered"]);
  assertShape(await ann.json(["wait", "--receipt-of", message_id]), { status: "read" });
});

scenario("an ask that is delegated or scheduled to an ended session brings a warning", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await (await Harness.start(world, "gone")).close();
  const ask = async () => (await ann.json(["ask", "bob", "Review it"])).message_id;

  assert.match((await ann.ok(["delegate", await ask(), "gone"])).stderr, /gone is offline/);
  assert.deepEqual(await ann.poll(), []);
  assert.match((await bob.ok(["delegate", await ask(), "gone"])).stderr, /gone is offline/);
  assertShape(await ann.poll(), [/gone has ended without answering/, /is now with gone/]);
  assert.match((await ann.ok(["schedule", "create", "gone", "1s", "--ask", "Later"])).stderr, /gone is offline/);
  assertShape(await ann.json(["wait-inbox"]), [{ content: /gone has ended without answering your ask "Later"/ }]);
});

scenario("a new context is told of the asks that its session waits on, after /clear or a compaction", async (world) => {
  const [ann] = await peers(world, "ann"), claude = await Hooked.start(world), bob = await Harness.start(world, "bob");
  await claude.ok(["ask", "ann", "Which port?"]);
  const recap = await claude.fire("SessionStart", { source: "clear", session_id: "after-clear" });
  assert.match(recap, /waiting on 1 ask[^]* to ann: "Which port\?"/);

  await bob.ask("call", { name: "ask", arguments: { peer_name: "ann", query: "Which host?" } });
  await ann.ok(["ask", "bob", "Review it"]);
  await bob.ask("settle", await bob.wake());
  await bob.ask("compacted");
  await bob.ask("compacted");
  assertShape(await bob.ask("take"), { ids: [String], text: /"Review it"[^]* to ann: "Which host\?"/ });
}, needs("ps"));

scenario(
  "attach goes on when a column is added, and leaves its session running if the format changes",
  async (world) => {
    const [ann] = await peers(world, "ann"), bob = await Harness.start(world, "bob");
    using database = new DatabaseSync(storePath(world));
    database.exec("PRAGMA busy_timeout = 10000");
    for (const table of ["peers", "copies", "asks", "messages", "turn_states"]) {
      const { message_id } = await ann.json(["ask", "bob", table]);
      database.exec(`ALTER TABLE ${table} ADD later TEXT`);
      await bob.ask("settle", await bob.wake());
      await bob.ask("call", { name: "ack", arguments: { correlation_id: message_id } });
      await bob.ask("idle");
    }

    database.exec("ALTER TABLE peers DROP task; PRAGMA user_version = 99");

    assert.match((await bob.request("take")).error.message, /format 99.*upgrade c2c/);
    assert.equal((await bob.parent.status).code, 1);
    assert.deepEqual(database.prepare("SELECT 1 FROM turn_states WHERE state = 'ended'").all(), []);
  },
);

scenario("a conversation across the relay goes as it does on one machine", async (world) => {
  const { laptop, server } = await pairedMachines(world, await Relay.start(world));
  const [ann, bob] = [await Harness.start(laptop.world, "ann"), await Harness.start(server.world, "bob")];
  const call = (agent: Harness, name: string, input: object) => agent.ask("call", { name, arguments: input });
  const answer = async (agent: Harness, chainsTo?: string) => {
    const batch = await agent.wake();
    const { input } = answerTo(envelopesIn(batch.text)[0], "and you?");
    const receipt = chainsTo
      ? await call(agent, "send", { to_alias: chainsTo, content: "and you?", reply_to: input.id })
      : await call(agent, "reply", input);
    await agent.ask("settle", batch);
    await agent.ask("idle");
    return receipt;
  };
  // The first roster may have been sent between an agent's registration and the start of its receiver.
  const untilListed = (agent: Harness) =>
    until("a roster", async () => (await call(agent, "list_paired", {})).some(({ wake }) => wake.expected));
  await Promise.all([untilListed(ann), untilListed(bob)]);

  await call(ann, "send", { to_alias: "bob@server", content: "Hello" });
  for (let turn = 0; turn < 10; turn++) {
    const { wake } = await answer(turn % 2 ? ann : bob);
    assert.equal(wake.expected, true, `turn ${turn}: ${wake.reason}`);
  }

  const forecasts = [];
  for (let turn = 0; turn < 6; turn++) {
    forecasts.push((await answer(turn % 2 ? ann : bob, turn % 2 ? "bob@server" : "ann@laptop")).wake);
  }
  assertShape(forecasts.slice(4), [{ expected: true }, { expected: false, code: "max_hops" }]);

  const { message_id } = await call(ann, "send", { to_alias: "bob@server", content: "Awaited", note: true });
  await call(ann, "wait_for_message", { reply_to: message_id });
  await call(ann, "send", { to_alias: "bob@server", content: "Not awaited" });
  const hops = [];
  for (const envelope of envelopesIn((await bob.wake()).text)) {
    const receipt = await call(bob, "reply", answerTo(envelope, "Yes").input);
    hops.push((await call(bob, "trace", { message_id: receipt.message_id })).hop);
  }
  assert.deepEqual(hops, [0, 1, 0]);
});
