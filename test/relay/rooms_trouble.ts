// Takes about 135 s on 0.8 cores.
// Part of `deno task long`: the rarer paths of rooms across machines.
import assert from "node:assert/strict";
import { end, rowsIn, start, untilReported } from "../agents/stage.ts";
import { Harness } from "../attach/harness.ts";
import { Hooked } from "../claude/hooked.ts";
import { Dashboard } from "../dashboard/dashboard.ts";
import { StandIn } from "../managed/stand_in.ts";
import { needs } from "../rig/needs.ts";
import { Tmux } from "../rig/tmux.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { ageSessions } from "../support/clock.ts";
import { envelopesIn } from "../support/envelopes.ts";
import { doorbell, editStore, repoRoot } from "../support/layout.ts";
import { type Caller, type Json, Peer, peers } from "../support/peer.ts";
import { type Machine, Relay } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";
import { Meddler } from "./meddler.ts";
import { posts, request, star, untilMail, untilMembers, untilTraced } from "./rooms_stage.ts";

const OPS = "ops@laptop";

async function join(...members: Caller[]) {
  for (const member of members) assert.equal(await request(member, "join", OPS), "granted");
}

async function history(caller: Caller, room = OPS) {
  return posts(await caller.json(["rooms", "history", room, "--limit", "1000"]));
}

/** Ann is in `ops` on the laptop, and Bob has joined from the server. */
async function annAndBob(world: World, relay?: { url: string }) {
  const [laptop, server] = await star(world, relay ?? await Relay.start(world), "server");
  const [[ann], [bob]] = await Promise.all([peers(laptop.world, "ann"), peers(server.world, "bob")]);
  await ann.ok(["rooms", "join", "ops"]);
  await join(bob);
  return { laptop, server, ann, bob };
}

scenario("a name means the room of the joiner's project, or the one that has invited it", async (world) => {
  const [laptop, server] = await star(world, await Relay.start(world), "server");
  const holders = [];
  for (const name of ["app", "site"]) {
    const cwd = await laptop.world.repo(name, `https://example.org/${name}.git`);
    holders.push(await Peer.register(laptop.world, `${name}-dev`, { cwd }));
    await holders.at(-1)!.ok(["rooms", "join", "ops"]);
  }
  const clone = await server.world.repo("clone", "git@example.org:site.git");
  const [near, far] = [await start(server.world, "near", clone), await start(server.world, "far")];
  assert.match(await request(far, "join", "opz@laptop"), /no room "opz": its rooms include ops/);
  assert.match(await request(far, "join", OPS), /several of its repositories.*c2c rooms invite ops far@server/);
  assertRefused(await far.c2c(["rooms", "join", "ops@nowhere"]), /No paired machine is called "nowhere"/);
  for (const verb of ["create", "delete"]) assertRefused(await far.c2c(["rooms", verb, OPS]), /on its own machine/);
  for (const words of [["rooms", "send", OPS], ["send", `#${OPS}`]]) {
    assertRefused(await far.c2c([...words, "x"]), /run `c2c rooms join ops@laptop`/);
  }

  await holders[0].ok(["rooms", "invite", "ops", "far@server"]);
  await join(near, far);
  await untilMembers(near, OPS, ["near", "site-dev@laptop"]);
  await untilMembers(far, OPS, ["app-dev@laptop", "far"]);
  const namesake = await start(server.world, "near", await server.world.repo("other"));
  assert.match(await request(namesake, "join", OPS), /another agent called near@server/);
});

scenario("members on one machine hear each other through the holder, and run the room from there", async (world) => {
  const { laptop, server, ann, bob } = await annAndBob(world);
  const dan = await start(server.world, "dan", await server.world.repo());
  assert.equal(await request(bob, "visibility", OPS, "--set", "gated"), "granted");
  assert.equal(await request(dan, "knock", OPS), "granted");
  await untilMail(bob, /approve-knock ops@laptop dan /);
  assertShape(await bob.json(["rooms", "knocks", OPS]), [{ requester_alias: "dan" }]);
  assert.equal(await request(bob, "deny-knock", OPS, "dan"), "granted");
  assert.match(await request(bob, "approve-knock", OPS, "dan"), /has not knocked/);
  const [eve] = await peers(laptop.world, "eve");
  for (const whom of ["dan", "eve@laptop"]) assert.equal(await request(bob, "invite", OPS, whom), "granted");
  await untilMail(eve, /bob@server invites you.*c2c rooms join ops</);
  await untilMail(dan, /bob invites you/);
  await join(dan);

  const { message_id: id } = await bob.json(["rooms", "send", OPS, "--urgent", "red"]);
  assertShape(await untilMail(dan, /URGENT: red/), { from_alias: "bob", to: OPS });
  await dan.ok(["reply", id, "on it"]);
  await untilTraced(bob, id, [`#${OPS} seen`, "ann@laptop stored", "dan answered"]);
  await untilMail(bob, /on it/);
  for (const peer of [bob, dan]) assert.deepEqual(await history(peer), ["bob: red", "dan: on it"]);
  assert.deepEqual(await history(ann, "ops"), ["bob@server: red", "dan@server: on it"]);
  assertShape(await bob.json(["rooms", "list"]), [{ room_id: OPS, visibility: "gated", member_count: 3 }]);
  assertShape(await server.json(["log", "--room", OPS]), [{ content: /red/ }, { content: "on it" }]);

  const dashboard = await Dashboard.start(server.world);
  assertShape(await dashboard.request("reply", { message_id: id, content: "x", note: false }), {
    answer: { error: /not a member/ },
  });
  await ann.ok(["rooms", "visibility", "ops", "--set", "public"]);
  await until("the change", async () => (await bob.json(["rooms", "visibility", OPS])).visibility === "public");
  await dashboard.ask("reply", { message_id: id, content: "thanks", note: false });
  assertShape(await untilMail(ann, /thanks/), { from_alias: "human@server" });
  await server.ok(["rooms", "send", OPS, "--as", "ci", "green"]);
  assertShape(await untilMail(ann, /green/), { from_alias: "ci@server" });
});

scenario("a mention wakes a member on another machine, and brings the posts before it along", async (world) => {
  const { server, ann, bob } = await annAndBob(world), dan = await Harness.start(server.world, "dan");
  const joining = () => dan.ask("call", { name: "join_room", arguments: { room_id: OPS } });
  await until("the join", async () => !(await joining()).pending);
  const { message_id } = await ann.send("#ops", "for nobody");
  const traced = async () => JSON.parse((await server.c2c(["trace", message_id, "--json"])).stdout || "{}").copies;
  assertShape((await until("the post", traced)).find(({ to }: Json) => to === "dan"), { reason: /does not name/ });
  await ann.send("#ops", "@dan look");
  assert.match(JSON.stringify(await dan.wake()), /for nobody.*dan#ops@laptop.*@dan look/);
  assertRefused(await bob.c2c(["send", `#${OPS}`, "--ephemeral", "x"]), /A room keeps its posts/, 2);
  assert.match((await server.ok(["rooms", "tail", OPS, "--no-follow"])).stdout, /ann@laptop: @dan look/);
});

scenario("a request outlasts an outage, and its answer comes as mail", async (world) => {
  const { laptop, server, ann, bob } = await annAndBob(world);
  const [dan, eve] = await peers(server.world, "dan", "eve");
  await laptop.ok(["relay", "disconnect"]);
  const asked = await Promise.all([dan.json(["rooms", "join", OPS]), eve.ok(["rooms", "join", "none@laptop"])]);
  assertShape(asked, [{ pending: true }, { stdout: /its answer comes as mail/ }]);
  const { message_id: id } = await bob.send(`#${OPS}`, "meanwhile");
  assertShape(await bob.json(["trace", id]), { copies: [{ to: `#${OPS}`, state: "stored" }] });
  await laptop.ok(["relay", "connect"]);
  await untilMail(eve, /laptop has refused your request to join none@laptop: it has no room/);
  await untilMail(dan, /laptop has granted your request to join ops@laptop/);
  for (const peer of [ann, dan]) await untilMail(peer, /meanwhile/);
});

scenario("a member keeps its place through a restart, costs nothing when long gone, and catches up", async (world) => {
  const { server, ann, bob } = await annAndBob(world);
  await end(server.world, bob);
  await ann.ok(["rooms", "send", "ops", "while it was down"]);
  const second = await start(server.world, "bob");
  await untilMail(second, /while it was down/);
  await second.ok(["rooms", "send", OPS, "back"]);
  await untilMail(ann, /^back/);

  const goAway = async (peer: Peer) => {
    await end(server.world, peer);
    ageSessions(server.world, 24 * 3600);
    await (await start(server.world, `passer-${peer.pid}`)).poll();
    await untilMembers(ann, "ops", ["ann"]);
  };
  await goAway(second);
  assert.deepEqual((await ann.json(["rooms", "send", "ops", "while it was away"])).delivered_to, []);
  const third = await start(server.world, "bob");
  await until("the history", async () => (await history(third)).includes("ann@laptop: while it was away"));
  assert.equal((await history(third)).length, 3);

  await goAway(third);
  for (const verb of ["leave", "delete"]) await ann.ok(["rooms", verb, "ops"]);
  await until("the mirror to go", () => rowsIn(server.world, "SELECT * FROM rooms").length === 0);
  await untilMail(await start(server.world, "bob"), /no longer in the room ops@laptop: laptop no longer has it/);
}, needs("ps"));

scenario("a new mirror gets the last 200 posts, within 4 MiB, and loses those that are taken back", async (world) => {
  const [laptop, server] = await star(world, await Relay.start(world), "server");
  const ann = await Harness.start(laptop.world, "ann"), [bob] = await peers(server.world, "bob");
  const call = (name: string, args: object) => ann.ask("call", { name, arguments: args });
  for (let at = 0; at < 250; at++) await call("send_room", { room_id: "ops", content: `${at}` });
  const last = await call("send_room", { room_id: "ops", content: "wrong" });
  await call("send_room", { room_id: "ops", content: "brief", expires_sec: 3600 });
  await join(bob);
  const seen = await history(bob);
  assert.deepEqual([seen.length, seen[0], seen.at(-1)], [200, "ann@laptop: 52", "ann@laptop: brief"]);
  await call("retract", { id: last.message_id });
  editStore(server.world, "UPDATE messages SET staleAt = 1 WHERE staleAt NOTNULL");
  await until("both to go", async () => (await history(bob)).at(-1) === "ann@laptop: 249");

  for (let at = 0; at < 6; at++) await call("send_room", { room_id: "big", content: `${at}`.repeat(1_000_000) });
  assert.equal(await request(bob, "join", "big@laptop", "--history-limit", "0"), "granted");
  assert.deepEqual((await history(bob, "big@laptop")).map((line) => line.at(-1)), ["2", "3", "4", "5"]);
});

scenario("a relay that loses, repeats and reorders packets only delays posts", async (world) => {
  const meddler = new Meddler(world, await Relay.start(world)), seen: Json[] = [];
  const { ann, bob } = await annAndBob(world, meddler);
  let stored = 0;
  meddler.onRequest = ({ path }, forward) =>
    path === "/packets" && [1, 4, 5].includes(++stored) ? Response.json({ ok: true }) : forward();
  meddler.onDeliveries = (deliveries) => (seen.push(...deliveries), [...deliveries, ...seen.slice(-6).reverse()]);
  const bodies = ["one", "two", "three", "four", "five"];
  for (const body of bodies) await bob.send(`#${OPS}`, body, "--key", body);
  assertShape(await bob.send(`#${OPS}`, "one", "--key", "one"), { duplicate: true });
  await until("the last post", async () => (await history(bob)).includes("bob: five"));
  assert.deepEqual(await history(bob), bodies.map((body) => `bob: ${body}`));
  assert.deepEqual(posts(await ann.json(["poll-inbox"])), bodies.map((body) => `bob@server: ${body}`));
});

scenario("a post that the relay finds too large comes back, and holds up no other", async (world) => {
  const meddler = new Meddler(world, await Relay.start(world));
  const { ann, bob } = await annAndBob(world, meddler), large = "x".repeat(50_000);
  meddler.onRequest = ({ path, body }, forward) =>
    path === "/parts" || body.sealed?.length > 40_000 ? new Response("", { status: 413 }) : forward();
  await bob.send(`#${OPS}`, large);
  await untilMail(bob, /message to #ops@laptop was not delivered: it is too large/);
  const { message_id } = await ann.send("#ops", large);
  await ann.send("#ops", "small");
  await untilMail(bob, /^small/);
  await untilTraced(ann, message_id, ["bob@server returned"]);
});

scenario("a post's writer is told of each member that it skips, whichever machines they are on", async (world) => {
  const [laptop, server, desk] = await star(world, await Relay.start(world), "server", "desk");
  const [[ann, eve], [bob, dan], [cat]] = await Promise.all([
    peers(laptop.world, "ann", "eve"),
    peers(server.world, "bob", "dan"),
    peers(desk.world, "cat"),
  ]);
  for (const member of [ann, eve]) await member.ok(["rooms", "join", "ops"]);
  await join(bob, dan, cat);
  const backlog = Array.from({ length: 10_000 }, (_, ts) => ({ from_alias: "x", to_alias: "y", content: "old", ts }));
  for (const [{ world }, member] of [[laptop, eve], [server, dan], [desk, cat]] as const) {
    Deno.writeTextFileSync(doorbell(repoRoot(world), member.sessionId), JSON.stringify(backlog));
    await member.peek();
  }

  const { message_id: id } = await bob.send(`#${OPS}`, "from afar");
  await untilMail(bob, /Your post \S+ in ops@laptop skipped eve@laptop, dan: no inbox, or a full one/);
  await untilMail(bob, /skipped cat@desk: no inbox, or a full one/);
  await untilTraced(bob, id, [`#${OPS} seen`, "ann@laptop stored", "cat@desk returned"]);
  assert.deepEqual((await ann.json(["rooms", "send", "ops", "from here"])).skipped, ["eve"]);
  for (const member of ["dan@server", "cat@desk"]) await untilMail(ann, new RegExp(`in ops skipped ${member}`));
});

scenario("a post comes back if the grant ends while it is on its way", async (world) => {
  const { laptop, server, ann, bob } = await annAndBob(world);
  await server.ok(["relay", "disconnect"]);
  await bob.send(`#${OPS}`, "late");
  await laptop.ok(["relay", "grant", "server", "rooms", "--revoke"]);
  await server.ok(["relay", "connect"]);
  await untilMail(bob, /message to #ops@laptop was not delivered: its rooms are closed/);
  assert.deepEqual(await history(ann, "ops"), []);
});

for (const ending of [["grant", "server", "rooms", "--revoke"], ["unpair", "server"]]) {
  scenario(`a writer is told once of the posts that \`${ending.join(" ")}\` keeps from a member`, async (world) => {
    const { laptop, ann, bob } = await annAndBob(world);
    const { message_id: early } = await ann.send("#ops", "early");
    await untilMail(bob, /^early/);
    // The relay is seen to have taken a post once a later packet has been answered.
    await ann.send("bob@server", "direct");
    await untilMail(bob, /^direct/);
    await laptop.ok(["relay", "disconnect"]);
    const late = [await ann.send("#ops", "late"), await ann.send("#ops", "@bob later")];
    await laptop.ok(["relay", ...ending]);
    if (ending[0] === "grant") {
      await laptop.ok(["relay", "connect"]);
      await untilMail(bob, /no longer in the room ops@laptop/);
    }
    assert.deepEqual(posts(await bob.json(["peek-inbox"])), ["ann@laptop: early", "ann@laptop: direct"]);
    const stateOf = async (id: string) => (await ann.json(["trace", id])).copies[0].state;
    assert.notEqual(await stateOf(early), "returned");
    for (const { message_id } of late) assert.equal(await stateOf(message_id), "returned");
    const notices = (await ann.poll()).filter((body) => body.startsWith("Your post"));
    assertShape(notices, [/in ops skipped bob@server: the room is closed to its machine, .* 1 earlier post/]);
  });
}

scenario("a post that the holder sends twice arrives once, and is not reported as returned", async (world) => {
  const { laptop, ann, bob } = await annAndBob(world);
  await laptop.ok(["relay", "disconnect"]);
  const { message_id: id } = await ann.send("#ops", "twice");
  // A store that has been restored sends its outbox again, under new numbers.
  editStore(
    laptop.world,
    `INSERT INTO outbox SELECT machineId, seq + 1, messageId, item FROM outbox WHERE messageId = '${id}'`,
  );
  await ann.send("#ops", "after");
  await laptop.ok(["relay", "connect"]);
  await untilMail(bob, /^after/);
  await bob.send(`#${OPS}`, "behind any return");
  await untilMail(ann, /^behind/);
  assert.deepEqual(posts(await bob.json(["peek-inbox"])), ["ann@laptop: twice", "ann@laptop: after"]);
  assertShape(await ann.json(["trace", id]), { copies: [{ to: "bob@server", state: "stored" }] });
  assert.doesNotMatch((await ann.poll()).join(), /skipped/);
});

for (const side of ["laptop", "server"] as const) {
  scenario(`when the ${side} unpairs, the members on both sides are told`, async (world) => {
    const stage = await annAndBob(world), { ann, bob } = stage;
    await stage[side].ok(["relay", "unpair", side === "laptop" ? "server" : "laptop"]);
    // The other side learns of it from the relay, when it next sends anything.
    await (side === "laptop" ? bob.send("ann@laptop", "there?") : ann.send("bob@server", "there?"));
    await untilMail(bob, /no longer in the room ops@laptop: .*pairing/);
    await untilMail(ann, /bob@server left room ops/);
    await untilMembers(ann, "ops", ["ann"]);
  });
}

scenario("a third machine passes neither for another's agent nor for the user", async (world) => {
  const [laptop, server, desk] = await star(world, await Relay.start(world), "server", "desk");
  const [[ann], [cat]] = await Promise.all([peers(laptop.world, "ann"), peers(desk.world, "cat")]);
  const [near, far] = [await Hooked.start(laptop.world), await Hooked.start(server.world)];
  for (const member of [ann, near]) await member.ok(["rooms", "join", "ops"]);
  // The desk's agent takes the id by which the others know Ann.
  const { agent_id } = await untilReported(desk, ann, "ann");
  await until("Cat to have an id", () => rowsIn(desk.world, "SELECT * FROM agent_ids").length > 0);
  editStore(desk.world, `UPDATE agent_ids SET agentId = '${agent_id}'`);
  await join(far, cat);
  const { message_id: id } = await cat.send(`#${OPS}`, "first");
  assertShape(await untilMail(far, /first/), { from_alias: "cat@desk" });
  await untilMembers(far, OPS, ["ann@laptop", `${near.alias}@laptop`, far.alias, "cat@desk"]);
  const standIns = "SELECT peerId FROM room_people WHERE alias IN ('ann@laptop', 'cat@desk') GROUP BY peerId";
  assert.equal(rowsIn(server.world, standIns).length, 2);
  // Direct mail is not passed on, and least of all to a namesake on the holder.
  await far.send("cat@desk", "psst", "--reply-to", id);
  await untilMail(far, /not delivered: it is reached only through a room/);

  for (const [machine, other] of [[laptop, "desk"], [server, "laptop"]] as const) {
    await machine.ok(["relay", "grant", other, "user"]);
  }
  const type = async ({ world }: Machine, room: string, text: string) => {
    const line = `c2c rooms join ${room} && c2c rooms send ${room} ${text}; echo "[exit $?]"; exec sleep 600`;
    assert.match(await (await new Tmux(world).open(["sh", "-c", line])).waitFor("[exit "), /\[exit 0\]/);
    for (const reader of [near, far]) await untilMail(reader, new RegExp(`^${text}$`));
  };
  await type(desk, OPS, "from-desk");
  await type(laptop, "ops", "from-laptop");
  await type(server, OPS, "from-server");
  const trusted = async (reader: Hooked) =>
    envelopesIn(await reader.prompt()).filter(({ attributes }) => attributes.trust === "user").map(({ body }) => body);
  assert.deepEqual(await trusted(near), ["from-desk", "from-laptop"]);
  assert.deepEqual(await trusted(far), ["from-laptop", "from-server"]);

  // Once the server has a desk of its own, the holder's word does not pass for that machine's.
  await server.pairWith(desk);
  await cat.send(`#${OPS}`, "second");
  assertShape(await untilMail(far, /second/), { from_alias: "cat@desk@laptop" });
}, needs("tmux", "ps"));

scenario(
  "init, start, a plugin and the MCP server each join another machine's room, and only init waits",
  async (world) => {
    const { laptop, server, ann } = await annAndBob(world), client = new StandIn(server.world);
    const init = (alias: string, room: string) =>
      new Peer(server.world, { sessionId: alias }).c2c(["init", "--alias", alias, "--room", room]);
    assert.equal((await init("dan", OPS)).code, 0);
    await untilMembers(ann, "ops", ["ann", "bob@server", "dan@server"]);
    assertRefused(await init("eve", "ops@nowhere"), /No paired machine/);
    assertRefused(await server.world.run(client.command("--auto-join", "ops@nowhere")), /No paired machine/);

    await laptop.ok(["relay", "disconnect"]);
    assertShape(await init("eve", OPS), { code: 0, stderr: /not in ops@laptop yet.*comes as mail/ });
    await client.start(["-n", "rev", "--auto-join", `${OPS}, none@laptop`]);
    const env = { C2C_MCP_SESSION_ID: "fay", C2C_MCP_AUTO_REGISTER_ALIAS: "fay", C2C_MCP_AUTO_JOIN_ROOMS: OPS };
    const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "whoami", arguments: {} } };
    await server.world.run(["sh", "-c", "c2c mcp; :"], { env, stdin: `${JSON.stringify(call)}\n` });
    await (await Harness.start(server.world, "gil")).ask("join", { room: OPS });
    await laptop.ok(["relay", "connect"]);
    const joined = ["bob", "dan", "eve", "rev", "fay", "gil"];
    await untilMembers(ann, "ops", ["ann", ...joined.map((alias) => `${alias}@server`)]);
    await untilMail(new Peer(server.world, { sessionId: "rev" }), /refused your request to join none@laptop/);
  },
  needs("ps"),
);

scenario(
  "a backlog that takes the holder many writes arrives whole and in order, while it posts too",
  async (world) => {
    const [laptop, server] = await star(world, await Relay.start(world), "server");
    const [ann, bob] = [await Harness.start(laptop.world, "ann"), await Harness.start(server.world, "bob")];
    const call = (member: Harness, name: string, args = {}) =>
      member.ask("call", { name, arguments: { room_id: member === ann ? "ops" : OPS, ...args } });
    for (const member of [ann, bob]) await until("the join", async () => !(await call(member, "join_room")).pending);
    await laptop.ok(["relay", "disconnect"]);
    const backlog = Array.from({ length: 2000 }, (_, at) => `post ${at}`);
    for (const content of backlog) await call(bob, "send_room", { content });
    await laptop.ok(["relay", "connect"]);
    const shownTo = async (member: Harness) =>
      (await call(member, "room_history", { limit: 5000 })).map(({ content }: Json) => content)
        .filter((content: string) => content.startsWith("post"));
    await until("the last post", async () => {
      await call(ann, "send_room", { content: "meanwhile" });
      return (await shownTo(bob)).length >= backlog.length;
    }, 180_000);
    for (const member of [ann, bob]) assert.deepEqual(await shownTo(member), backlog);
  },
);
