// Takes about 20 s on 0.9 cores.
import assert from "node:assert/strict";
import { rowsIn } from "../agents/stage.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { editStore } from "../support/layout.ts";
import { Peer, peers } from "../support/peer.ts";
import { pairedMachines, Relay } from "../support/relay.ts";
import { until } from "../support/world.ts";
import { posts, request, star, untilMail, untilMembers, untilTraced } from "./rooms_stage.ts";

const OPS = "ops@laptop";

scenario("two machines that are paired only with a room's holder talk in it, sealed", async (world) => {
  const relay = await Relay.start(world), [laptop, server, desk] = await star(world, relay, "server", "desk");
  const [[ann], [bob], [namesake]] = await Promise.all([
    peers(laptop.world, "ann"),
    peers(server.world, "bob"),
    peers(desk.world, "bob"),
  ]);
  await ann.ok(["rooms", "join", "ops"]);
  await ann.ok(["rooms", "send", "ops", "before"]);
  await bob.ok(["rooms", "join", "ops"]);
  for (const peer of [bob, namesake]) assert.equal(await request(peer, "join", OPS), "granted");
  await untilMembers(bob, OPS, ["ann@laptop", "bob", "bob@desk"]);

  const { message_id: id, queued_for } = await bob.send(`#${OPS}`, "marmalade for @bob@desk");
  assert.equal(queued_for, "laptop");
  assertShape(await untilMail(namesake, /marmalade/), { message_id: id, from_alias: "bob@server", to: OPS });
  assertShape(await untilMail(ann, /marmalade/), { from_alias: "bob@server", to: "ops" });
  await ann.poll();
  const answer = await namesake.json(["reply", id, "noted"]);
  assertShape(await untilMail(bob, /noted/), { from_alias: "bob@desk", in_reply_to: id });
  await untilTraced(bob, id, [`#${OPS} seen`, "ann@laptop seen", "bob@desk answered"]);
  assertShape(await bob.json(["thread", id]), [{ content: /marmalade/ }, { content: "noted" }]);
  assertRefused(await ann.c2c(["ping", "bob@server"]), /on the machine where that agent runs/);
  await until("the hint", async () => /Did you mean ann@laptop\?/.test((await bob.c2c(["send", "ann", "hi"])).stderr));

  // A mention and a reply each speak to one member.
  const spokenTo = `SELECT CAST(body AS TEXT) AS body FROM copies JOIN messages ON messages.id = messageRow
    JOIN peers ON peers.id = peerId WHERE addressed AND machineId IS NULL AND kind = 'room'`;
  assert.deepEqual([laptop, server, desk].map((machine) => rowsIn(machine.world, spokenTo).map(({ body }) => body)), [
    [],
    ["noted"],
    ["marmalade for @bob@desk"],
  ]);
  const history = async (peer: Peer, room: string) => posts(await peer.json(["rooms", "history", room]));
  assert.deepEqual(await history(bob, OPS), ["ann@laptop: before", "bob: marmalade for @bob@desk", "bob@desk: noted"]);
  assert.deepEqual(await history(bob, "ops"), []);
  assertRefused(await namesake.c2c(["rooms", "send", "ops", "hello"]), /Did you mean ops@laptop\?/);

  await namesake.ok(["retract", answer.message_id]);
  await until("the post to go", async () => (await history(bob, OPS)).length === 2);
  assert.deepEqual([posts(await bob.json(["poll-inbox"])), (await history(ann, "ops")).length], [[], 2]);

  await bob.ok(["rename", "rob"]);
  await untilMembers(namesake, OPS, ["ann@laptop", "bob", "rob@server"]);
  await laptop.ok(["relay", "grant", "server", "rooms", "--revoke"]);
  await untilMail(bob, /no longer in the room ops@laptop: laptop has closed its rooms/);
  await untilMail(namesake, /rob@server left room ops@laptop/);
  assertRefused(await bob.c2c(["rooms", "history", OPS]), /Nobody here is in the room/);
  assert.ok(!relay.traces().includes("marmalade"));
});

scenario("another machine joins only with the grant, and by the room's own rules", async (world) => {
  const { laptop, server } = await pairedMachines(world, await Relay.start(world));
  const [[ann], [bob, dan]] = await Promise.all([peers(laptop.world, "ann"), peers(server.world, "bob", "dan")]);
  await ann.ok(["rooms", "create", "ops", "--visibility", "private"]);
  await ann.ok(["rooms", "send", "ops", "secret"]);
  assertRefused(await ann.c2c(["relay", "grant", "server", "rooms"]), /An agent cannot/);
  editStore(laptop.world, "UPDATE machines SET grants = 'rooms'");
  assert.match(await request(bob, "join", OPS), /c2c relay grant server rooms/);

  assertRefused(await laptop.c2c(["relay", "grant", "server", "room"]), /Cannot use the grant: give one of/, 2);
  await laptop.ok(["relay", "grant", "server", "rooms"]);
  assert.match(await request(bob, "join", OPS), /no room "ops": make it there first/);
  await ann.ok(["rooms", "visibility", "ops", "--set", "gated"]);
  assert.match(await request(bob, "join", OPS), /c2c rooms knock ops@laptop/);
  assert.equal(await request(bob, "knock", OPS), "granted");
  await untilMail(ann, /approve-knock ops bob@server/);
  await ann.ok(["rooms", "approve-knock", "ops", "bob@server"]);
  await untilMail(bob, /ann@laptop invites you.*c2c rooms join ops@laptop/);
  assert.equal(await request(bob, "join", OPS), "granted");
  assert.deepEqual(posts(await bob.json(["rooms", "history", OPS])), ["ann@laptop: secret"]);
  for (const words of [["history", OPS], ["send", OPS, "x"]]) {
    assertRefused(await dan.c2c(["rooms", ...words]), /dan is not a member of the gated room/);
  }

  await bob.ok(["rooms", "leave", OPS]);
  await untilMembers(ann, "ops", ["ann"]);
  assert.deepEqual(rowsIn(server.world, "SELECT * FROM room_posts"), []);
});
