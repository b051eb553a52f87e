import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { Harness } from "../attach/harness.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { bodiesIn } from "../support/envelopes.ts";
import { stateHome, storePath } from "../support/layout.ts";
import { Peer } from "../support/peer.ts";
import { Machine, Relay } from "../support/relay.ts";
import type { World } from "../support/world.ts";

function annAndBobIn(world: World, format: number, changes = "") {
  Deno.mkdirSync(stateHome(world));
  using database = new DatabaseSync(storePath(world));
  database.exec(Deno.readTextFileSync(new URL(`../fixtures/store_format_${format}.sql`, import.meta.url)));
  database.exec(`${changes}; PRAGMA journal_mode = WAL`);
  return ["ann", "bob"].map((alias) => new Peer(world, { sessionId: `${alias}-session` }));
}

scenario("a store of format 3 opens whole, with its turns and the mail that was in flight", async (world) => {
  const [ann, bob] = annAndBobIn(world, 3);
  const log = await world.c2c(["log", "--json"]);
  const states = Object.fromEntries(JSON.parse(log.stdout).map(({ content, to }) => [content, to[0].state]));
  assertShape(states, {
    "already read": "seen",
    "Still open?": "handed",
    "comes back": "returned",
    "in the outbox": "stored",
  });
  assertShape(await ann.json(["list", "--all"]), [
    { alias: "ann", unread: 3, open_asks: 1, waits: [{ from: "bob" }] },
    { alias: "bob", unread: 3, open_asks: 1 },
    { alias: "gone", unread: 1, alive: false },
    { alias: "cy", unread: 1 },
  ]);
  using database = new DatabaseSync(storePath(world));
  const rows = "SELECT state, wakeRoute, clientState, remoteSessionId, details ->> 'obstacle' AS obstacle FROM peers " +
    "LEFT JOIN turn_states ON peerId = id WHERE id IN (2, 3, 4, 6) ORDER BY id";
  assertShape(database.prepare(rows).all(), [
    { state: "working", wakeRoute: "plugin", obstacle: "it shows no session" },
    { state: "ended" },
    { state: "waking", wakeRoute: "hook", clientState: '{"quickWakes":1}' },
    { clientState: null, remoteSessionId: "far-session" },
  ]);
  assertShape(await ann.json(["relay", "machines"]), [{ name: "server" }]);
  assertShape(await bob.json(["history"]), [{ content: "already read" }]);
  assertShape(await bob.json(["rooms", "history", "dev"]), [{ content: /joined/ }, { content: "a post" }]);
  assertShape([await ann.json(["config", "get"]), await ann.json(["schedule", "list"])], [{ maxHops: 3 }, [{
    text: "later",
  }]]);
  const { message_id, duplicate } = await ann.json(["ask", "bob", "Still open?", "--key", "k1"]);
  assert.equal(duplicate, true);

  const resumed = await Harness.start(world, "bob");
  assertShape(bodiesIn((await resumed.wake()).text), [
    "a post",
    "Still open?",
    "still unread 🙂",
    /You hold 1 open ask/,
  ]);
  await resumed.ask("call", { name: "ack", arguments: { correlation_id: message_id, message: "Yes" } });
  assertShape(await ann.poll(), [/bob joined/, /not delivered/, "From afar", "Yes"]);
  await ann.ok(["ack", (await ann.json(["asks"]))[0].message_id]);
  assertShape(database.prepare("SELECT item ->> 'type' AS type FROM outbox").all().at(0), { type: "mail" });
});

scenario(
  "a store of format 2 opens whole, and its mail for another machine goes once that is paired",
  async (world) => {
    const relay = await Relay.start(world);
    const [laptop, server] = [await Machine.on(world, relay, "laptop"), await Machine.on(world, relay, "server")];
    const [ann, bob] = annAndBobIn(laptop.world, 2);
    assertShape(await bob.json(["asks"]), [{ content: "Still open?", from: "ann" }]);
    assertShape(await ann.json(["wait", "list"]), [{ from: "bob" }]);
    assert.match((await ann.ok(["schedule", "list"])).stdout, /later/);

    server.takeHostIdFrom("another-machine");
    const farBob = await Peer.register(server.world, "bob");
    await laptop.pairWith(server);
    assertShape(await farBob.json(["wait-inbox", "--timeout", "60"]), [{ content: "for another machine" }]);
  },
);

scenario("in a store of format 3, what an agent's earlier session had becomes the agent's", async (world) => {
  const [ann, bob] = annAndBobIn(
    world,
    3,
    `INSERT INTO peers (id, sessionId, lastActiveAt) VALUES (50, 'earlier-bob', 1), (51, 'earlier-ann', 1);
     INSERT INTO registrations VALUES (50, 1, 'bob', 0, 1), (51, 1, 'ann', 0, 1);
     UPDATE copies SET peerId = 50 WHERE id = 1; UPDATE messages SET senderId = 51 WHERE id = 1`,
  );
  const [{ message_id, content }] = await bob.json(["history"]);
  assert.deepEqual([content, (await ann.json(["read", message_id])).content], ["already read", "already read"]);

  await ann.ok(["send", "--session", "earlier-bob", "by the old id"]);
  assert.equal((await bob.peek()).at(-1), "by the old id");
  await bob.ok(["rename", "rob"]);
  await ann.poll();
  assertShape(await ann.json(["wait", "list"]), [{ from: "bob" }]);
  await bob.send("ann", "under a new name");
  await ann.poll();
  assert.deepEqual(await ann.json(["wait", "list"]), []);
});
