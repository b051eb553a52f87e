import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { needs } from "../rig/needs.ts";
import { aliases, assertRefused, assertShape, scenario } from "../support/checks.ts";
import { storePath } from "../support/layout.ts";
import { contents, type Json, Peer, peers } from "../support/peer.ts";

function withoutNotices(rows: Json[]): Json[] {
  return rows.filter((row) => row.from_alias !== "c2c-system");
}

async function join(room: string, ...members: Peer[]) {
  for (const member of members) await member.ok(["rooms", "join", room]);
}

async function history(peer: Peer, ...args: string[]) {
  return contents(withoutNotices(await peer.json(["rooms", "history", ...args])));
}

scenario("join creates a room, shows its members and last posts, and is safe to repeat", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await join("dev", ann);
  for (const body of ["one", "two", "three"]) await ann.ok(["rooms", "send", "dev", body]);
  const joined = await bob.json(["room", "join", "dev"]);
  const members = [{ alias: "ann", session_id: ann.sessionId }, { alias: "bob", session_id: bob.sessionId }];
  assertShape(joined, { room_id: "dev", members });
  assert.deepEqual(contents(withoutNotices(joined.history)), ["one", "two", "three"]);
  const before = await bob.json(["rooms", "history", "dev"]);
  assertShape(await bob.json(["rooms", "join", "--history-limit", "2", "dev"]), { members, history: before.slice(-2) });
  assert.deepEqual(await bob.json(["rooms", "history", "dev"]), before);
  assertShape(await bob.json(["rooms", "members", "dev"]), members.map((row) => ({ ...row, joined_at: Number })));
});

scenario("a room id outside the grammar is refused", async (world) => {
  const [ann] = await peers(world, "ann");
  for (const room of ["../up", "a.b", "a b", "de#v"]) assertRefused(await ann.c2c(["rooms", "join", room]), /room/i);
  assert.deepEqual(await ann.json(["rooms", "list"]), []);
});

scenario("a post goes to history and to each member but the sender, a tag only to their copies", async (world) => {
  const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
  await join("dev", ann, bob);
  const posted = await ann.json(["rooms", "send", "--fail", "dev", "build", "broke"]);
  assertShape(posted, { delivered_to: ["bob"], skipped: [], ts: Number });
  assertShape(withoutNotices(await bob.json(["poll-inbox"])), [
    { type: "room", from_alias: "ann", to: "dev", to_alias: "bob#dev", content: "🔴 FAIL: build broke" },
  ]);
  assert.deepEqual([withoutNotices(await ann.json(["poll-inbox"])), await cat.poll()], [[], []]);
  assertShape(withoutNotices(await cat.json(["rooms", "history", "dev"])), [
    { ts: posted.ts, from_alias: "ann", content: "build broke" },
  ]);
});

scenario("equal posts all arrive, even for a dead member, whose heir takes its place", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await join("dev", ann, bob);
  await bob.kill();
  for (const _ of [1, 2]) assertShape(await ann.json(["rooms", "send", "dev", "ok"]), { delivered_to: ["bob"] });
  const heir = await Peer.register(world, "bob", { sessionId: "heir" });
  assertShape((await heir.json(["rooms", "join", "dev"])).members, [{ alias: "ann" }, { session_id: "heir" }]);
  assert.deepEqual(contents(withoutNotices(await heir.json(["poll-inbox"]))), ["ok", "ok"]);
}, needs("ps"));

scenario("a non-member cannot post, but a post to a room nobody joined is kept with a warning", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await join("dev", ann);
  assertRefused(await bob.c2c(["rooms", "send", "dev", "hi"]), /member|join/);
  assertRefused(await bob.c2c(["rooms", "send", "--from", "ann", "dev", "hi"]), /ann/);
  assert.match((await bob.ok(["rooms", "send", "void", "hello?"])).stderr, /void/);
  assert.deepEqual([await history(ann, "dev"), await history(ann, "void")], [[], ["hello?"]]);
});

scenario("a join is announced once the joiner has polled, and its leaving replaces that notice", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await join("dev", ann, bob);
  assert.deepEqual(await ann.peek(), []);
  await bob.poll();
  assertShape(await ann.json(["peek-inbox"]), [{ from_alias: "c2c-system", content: "bob joined room dev" }]);
  assertShape(await bob.json(["rooms", "leave", "dev"]), { room_id: "dev", members: [{ alias: "ann" }] });
  assert.deepEqual(await ann.poll(), ["bob left room dev"]);
  assertShape(await ann.json(["rooms", "send", "dev", "alone"]), { delivered_to: [] });
});

scenario("history gives the last posts oldest first, by count or since a time", async (world) => {
  const [ann] = await peers(world, "ann");
  await join("dev", ann);
  const times = [];
  for (const body of ["one", "two", "three"]) times.push((await ann.json(["rooms", "send", "dev", body])).ts);
  const between = (times[0] + times[1]) / 2;
  for (
    const flags of [["-l", "2"], ["--since", String(between)], ["--since", new Date(between * 1000).toISOString()]]
  ) {
    assert.deepEqual(await history(ann, ...flags, "dev"), ["two", "three"]);
  }
  for (const age of ["30m", "7d"]) assert.deepEqual(await history(ann, "--since", age, "dev"), ["one", "two", "three"]);
  assertShape(await ann.c2c(["rooms", "history", "--since", "lately", "dev"]), { stdout: "", stderr: /lately/ });
  assert.match((await ann.ok(["rooms", "history", "dev"])).stdout, /ann.*three/);
});

scenario("list shows every room of this broker, and my-rooms the caller's", async (world) => {
  const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
  await join("dev", ann, bob);
  await cat.ok(["rooms", "create", "vault", "--visibility", "private"]);
  await join("dev", await Peer.register(world, "far", { cwd: await world.repo() }));
  await bob.kill();
  const counts = { member_count: 2, alive_count: 1, members: ["ann", "bob"], alive_members: ["ann"] };
  const dev = { room_id: "dev", ...counts, visibility: "public" };
  for (const args of [["rooms"], ["rooms", "list"]]) {
    assertShape(await ann.json(args), [dev, { room_id: "vault", visibility: "private" }]);
  }
  for (const args of [["my-rooms"], ["rooms", "my-rooms"]]) assertShape(await ann.json(args), [dev]);
  assert.match((await ann.ok(["rooms"])).stdout, /dev/);
}, needs("git", "ps"));

scenario("create records its maker and invitees, may leave the room empty, and refuses a taken id", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob", "cat");
  const invites = ["--invite", "bob", "--invite", "cat"];
  assertShape(await ann.json(["rooms", "create", "core", "--visibility", "gated", ...invites]), {
    room_id: "core",
    created_by: "ann",
    visibility: "gated",
    invited_members: ["bob", "cat"],
    members: ["ann"],
    auto_joined: true,
  });
  assertRefused(await bob.c2c(["rooms", "create", "core"]), /exists/);
  const empty = { visibility: "public", members: [], auto_joined: false };
  assertShape(await ann.json(["rooms", "create", "later", "--no-join"]), empty);
});

for (const visibility of ["public", "unlisted"]) {
  scenario(`anyone reads and joins a room that is ${visibility}, so a knock is refused`, async (world) => {
    const [ann, bob] = await peers(world, "ann", "bob");
    await ann.ok(["rooms", "create", "dev", "--visibility", visibility]);
    await ann.ok(["rooms", "send", "dev", "open"]);
    assert.deepEqual(await history(bob, "dev"), ["open"]);
    assertRefused(await bob.c2c(["rooms", "knock", "dev"]), /join/);
    await join("dev", bob);
  });
}

for (const visibility of ["gated", "private"]) {
  scenario(`only the invited join a ${visibility} room, and only members read it`, async (world) => {
    const [ann, bob] = await peers(world, "ann", "bob");
    await ann.ok(["rooms", "create", "core", "--visibility", visibility]);
    await ann.ok(["rooms", "send", "core", "secret"]);
    for (const args of [["join", "core"], ["history", "core"], ["members", "core"], ["invite", "core", "bob"]]) {
      const result = await bob.c2c(["rooms", ...args]);
      assertRefused(result, /core/);
      assert.equal(result.stdout, "");
    }
    assertShape(await ann.json(["rooms", "invite", "core", "bob"]), {
      ok: true,
      room_id: "core",
      invitee_alias: "bob",
    });
    assertShape(await bob.poll(), [/^<c2c event="room-invite" from="ann" room="core">[^]*<\/c2c>$/]);
    assertRefused(await bob.c2c(["rooms", "history", "core"]), /core/);
    await join("core", bob);
    assert.deepEqual(await history(bob, "core"), ["secret"]);
  });
}

scenario("a knock on a private room fails just as on one that does not exist", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const missing = await bob.c2c(["rooms", "knock", "vault"]);
  assertRefused(missing, /vault/);
  await ann.ok(["rooms", "create", "vault", "--visibility", "private"]);
  assert.deepEqual(await bob.c2c(["rooms", "knock", "vault"]), missing);
});

scenario("a knock tells the members once, and approval only invites", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["rooms", "create", "core", "--visibility", "gated"]);
  const knock = () => bob.json(["rooms", "knock", "core"]);
  assertShape(await knock(), { ok: true, room_id: "core", already_pending: false, notified: ["ann"] });
  assertShape(await knock(), { already_pending: true, notified: [] });
  assertShape(await ann.poll(), [/^<c2c event="room-knock" from="bob" room="core">[^]*<\/c2c>$/]);
  assertShape(await ann.json(["rooms", "knocks", "core"]), [{ requester_alias: "bob", requested_at: Number }]);
  assertRefused(await bob.c2c(["rooms", "knocks", "core"]), /member/);
  assertRefused(await bob.c2c(["rooms", "approve-knock", "core", "bob"]), /member/);
  await ann.ok(["rooms", "approve-knock", "core", "bob"]);
  assert.deepEqual(await ann.json(["rooms", "knocks", "core"]), []);
  assert.deepEqual(aliases(await ann.json(["rooms", "members", "core"])), ["ann"]);
  await join("core", bob);
});

scenario("a denied knock is gone and opens nothing", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["rooms", "create", "core", "--visibility", "gated"]);
  await bob.ok(["rooms", "knock", "core"]);
  await ann.ok(["rooms", "deny-knock", "core", "bob"]);
  assertRefused(await ann.c2c(["rooms", "approve-knock", "core", "bob"]), /knock/);
  assertRefused(await bob.c2c(["rooms", "join", "core"]), /invite|knock/);
});

scenario(
  "only members change a room's visibility or invite, and only to known values and machines",
  async (world) => {
    const [ann, bob] = await peers(world, "ann", "bob");
    await join("dev", ann);
    assertRefused(await bob.c2c(["rooms", "visibility", "dev", "--set", "private"]), /member/);
    assertRefused(await ann.c2c(["rooms", "visibility", "dev", "--set", "invite_only"]), /gated/);
    assertRefused(await ann.c2c(["rooms", "invite", "dev", "dan@0123456789ab"]), /No paired machine/);
    assertShape(await ann.json(["rooms", "visibility", "dev", "-s", "gated"]), { ok: true, visibility: "gated" });
    assertShape(await ann.json(["rooms", "visibility", "dev"]), {
      room_id: "dev",
      visibility: "gated",
      invited_members: [],
    });
  },
);

scenario("only its maker deletes a room, once it is empty, and unread posts survive", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await join("dev", ann, bob);
  await ann.ok(["rooms", "send", "dev", "last words"]);
  assertRefused(await ann.c2c(["rooms", "delete", "dev"]), /member|empty/);
  for (const member of [ann, bob]) await member.ok(["rooms", "leave", "dev"]);
  assertRefused(await bob.c2c(["rooms", "delete", "dev"]), /creat/);
  assertShape(await ann.json(["rooms", "delete", "dev"]), { room_id: "dev", deleted: true });
  assert.deepEqual(await ann.json(["rooms", "list"]), []);
  assert.deepEqual(contents(withoutNotices(await bob.json(["poll-inbox"]))), ["last words"]);
  await join("dev", bob);
  assert.deepEqual(await history(bob, "dev"), []);
});

scenario(
  "an agent that is renamed while its calls wait for the store posts and joins under its new alias",
  async (world) => {
    const [ann, bob] = await peers(world, "ann", "bob");
    for (const peer of [ann, bob]) await peer.ok(["rooms", "join", "dev"]);
    using database = new DatabaseSync(storePath(world));
    database.exec(`PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE;
    UPDATE registrations SET alias = 'anna' WHERE alias = 'ann'; UPDATE room_people SET alias = 'anna' WHERE alias = 'ann'`);

    const calls = Promise.all([ann.ok(["rooms", "send", "dev", "hello"]), ann.json(["rooms", "join", "ops"])]);
    await sleep(1500); // Time for both to read the old alias. They must succeed whether or not they have.
    database.exec("COMMIT");

    assert.deepEqual((await calls)[1].members.map(({ alias }) => alias), ["anna"]);
    assert.equal((await bob.json(["poll-inbox"])).at(-1).from_alias, "anna");
  },
);
