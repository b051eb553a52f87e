// Each test sends a marker by some road, and then searches the bytes of every file for it.
// Takes about 25 s on 0.4 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { put } from "../attach/files.ts";
import { Harness } from "../attach/harness.ts";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { standInForJobs } from "../support/jobs.ts";
import { filesUnder, repoRoot, stateHome, storePath } from "../support/layout.ts";
import { type Caller, contents, Peer, peers } from "../support/peer.ts";
import { Machine, Relay } from "../support/relay.ts";
import { until } from "../support/world.ts";

const PURGE_ALL = ["purge", "--older-than", "0s"];

/** One word, as the search index keeps it. It is repeated, so that the text fills pages of its own. */
function marker(road: string, times = 600) {
  return `quokka${road} `.repeat(times).trim();
}

/** The roads whose marker is in some file below a folder. */
function roadsIn(folder: string) {
  const texts = filesUnder(folder).map(([, bytes]) => new TextDecoder().decode(bytes));
  return [...new Set(texts.join("\0").match(/(?<=quokka)[a-z]*/g))].sort();
}

/** Purge keeps the newest message, so one that holds no marker comes last. */
async function purge(sender: Caller, to = "human") {
  await sender.send(to, "the newest");
  return await sender.json(PURGE_ALL);
}

scenario(
  "after a purge no file holds the text of any local road, though a receiver has the store open",
  async (world) => {
    standInForJobs(world);
    const [ann, bob, carol] = await peers(world, "ann", "bob", "carol");
    const receiver = await Harness.start(world, "rex"), claude = await Hooked.start(world);

    await ann.send("bob", marker("direct"), "--key", "quokkakey");
    await ann.send("bob", marker("ephemeral"), "--ephemeral");
    await ann.ok(["send-all", marker("broadcast", 100)]);
    for (const room of ["kept", "deleted"]) {
      for (const peer of [ann, bob]) await peer.ok(["rooms", "join", room]);
      await ann.ok(["rooms", "send", room, marker(`${room}room`)]);
    }
    for (const peer of [ann, bob]) await peer.ok(["rooms", "leave", "deleted"]);
    await ann.ok(["rooms", "delete", "deleted"]);

    const ask = await ann.json(["ask", claude.alias, marker("ask", 100)]);
    await claude.ok(["config", "set", "captureTurns", "true"]);
    await claude.prompt(marker("prompt"));
    assert.match(await claude.fire("Stop", { last_assistant_message: marker("turn") }), /open ask.*quokkaask/s);
    await claude.fire("Stop");
    await claude.ok(["delegate", ask.message_id, "carol", marker("delegation")]);
    await carol.ok(["ack", ask.message_id, marker("answer")]);
    await ann.ok(["ask", "bob", marker("expired"), "--expires", "1s"]);

    await ann.ok(["schedule", "create", "bob", "1s", marker("fired")]);
    const { schedule_id } = await ann.json(["schedule", "create", "bob", "1d", marker("unscheduled")]);
    await ann.ok(["schedule", "rm", schedule_id]);
    await carol.send("bob", marker("awaited"));
    await bob.ok(["wait", "--from", "carol"]);
    await ann.ok(["spawn", "claude", `${marker("job")}\necho ${marker("result")}; echo ${marker("log")} >&2`]);
    await ann.ok(["task", marker("oldtask", 10)]);
    await ann.ok(["task", "something else"]);
    await claude.ok(["task", marker("endedtask", 10)]);
    const approval = { token: "ka_0", alias: "kim", action: marker("approval"), expires_at: 1 };
    put(join(stateHome(world), "approvals", "ka_0.pending"), JSON.stringify(approval));
    put(join(stateHome(world), "ephemeral", `999.${crypto.randomUUID()}.tmp`), marker("draft"));

    let taken = "";
    await until("the timers and the job", async () => {
      for (const peer of [ann, bob]) taken += await peer.poll();
      return ["quokkafired", "has expired", "quokkaresult"].every((text) => taken.includes(text));
    });
    for (const peer of [carol, claude]) await peer.poll();
    await receiver.ask("tool", { name: "poll_inbox" });
    await claude.fire("SessionEnd");
    await ann.ok(["search", "quokkadirect"]);
    const stored = "answer approval ask awaited broadcast delegation deletedroom direct endedtask expired fired job " +
        "keptroom key log prompt result turn",
      found = roadsIn(world.dir);
    assert.deepEqual(stored.split(" ").filter((road) => !found.some((word) => word.startsWith(road))), []);

    assertShape(await purge(ann), { jobs: 1 });

    assert.deepEqual(roadsIn(world.dir), []);
    await ann.send("rex", "still there?");
    assert.match((await receiver.wake()).text, /still there/);
    await ann.ok(["health"]);
  },
);

scenario("purge keeps, and counts, an ask or a result whose text stays in a notice or a job's files", async (world) => {
  standInForJobs(world);
  const ann = await Peer.register(world, "ann", { cwd: await world.repo() });
  const [bob, carol] = await peers(world, "bob", "carol");
  await ann.ok(["spawn", "claude", "--worktree", "echo work > file; echo its result"]);
  await ann.ok(["poll-inbox", "--wait"]);
  const { message_id } = await ann.json(["ask", "bob", marker("ask")]);
  await bob.ok(["delegate", message_id, "carol"]);
  await carol.ok(["ack", message_id]);
  await ann.ok(["poll-inbox", "--from", "carol"]);
  await bob.poll();

  assertShape(await purge(bob), { messages: 1, kept_messages: 4 });
  assert.equal((await ann.json(["read", message_id])).content, marker("ask"));

  assert.match((await ann.poll()).join(), /quokkaask.* is now with carol/);
  assertShape(await ann.json(PURGE_ALL), { messages: 2, kept_messages: 2 });
  assert.deepEqual(roadsIn(world.dir), []);
  assert.match((await ann.ok(["export"])).stdout, /its result/);
}, needs("git"));

scenario("purge overwrites what a connection without secure_delete left behind, and changes no row", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["rooms", "send", "dev", "a post"]);
  await ann.send("bob", "unread");
  using database = new DatabaseSync(storePath(world));
  const post = database.prepare("INSERT INTO room_posts VALUES (?, 9e9, 'ann', ?)");
  for (let at = 0; at < 60; at++) {
    post.run(at % 2 + 1, new TextEncoder().encode(at % 2 ? marker("freed", at * at) : "x"));
  }
  database.exec("DELETE FROM room_posts WHERE roomId = 2");
  const posts = () => database.prepare("SELECT rowid, * FROM room_posts WHERE ts = 9e9").all(), before = posts();

  assertShape(await ann.json(["purge", "--older-than", "30d"]), { messages: 0, room_posts: 0 });

  assert.deepEqual(roadsIn(world.dir), []);
  assert.deepEqual(posts(), before);
  assert.deepEqual(await bob.poll(), ["unread"]);
});

scenario("a purge that a reader keeps from emptying the log says so, and the next one finishes", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", marker("pinned"));
  await bob.poll();
  await ann.send("bob", "the newest");
  using reader = new DatabaseSync(storePath(world));
  reader.exec("BEGIN; SELECT count(*) FROM messages");

  const result = await ann.c2c([...PURGE_ALL, "--json"]);

  assertRefused(result, /not finished.*\n- the store's log: Another program/);
  assertShape(JSON.parse(result.stdout), { messages: 1, unfinished: [/log/] });
  reader.exec("COMMIT");
  await ann.ok(PURGE_ALL);
  assert.deepEqual(roadsIn(world.dir), []);
});

scenario("purged mail leaves the OCaml c2c's files too, and no later import brings it back", async (world) => {
  const root = repoRoot(world), future = Date.now() / 1000 + 3600;
  const row = (content: string, rest = {}) =>
    JSON.stringify({ from_alias: "ann", to_alias: "bob", content, ts: 1_700_000_000, ...rest });
  const registry = JSON.stringify(["ann", "bob"].map((alias) => ({ session_id: `${alias}-session`, alias })));
  const notPurged = `${row("read since", { drained_at: future })}\nnot JSON\n`;
  put(`${root}/registry.json`, registry);
  put(`${root}/bob-session.inbox.json`, `[${row(marker("inbox"))}]`);
  put(`${root}/archive/bob-session.jsonl`, `${row(marker("archive"), { drained_at: 1_700_000_001 })}\n${notPurged}`);
  put(`${root}/rooms/kept/history.jsonl`, `${row(marker("history"))}\n`);
  put(`${root}/rooms/deleted/history.jsonl`, `${row(marker("deleted"), { ts: future })}\n`);
  const bob = new Peer(world, { sessionId: "bob-session" });
  assert.deepEqual(await bob.poll(), [marker("inbox")]);
  await bob.ok(["rooms", "delete", "deleted", "--force"]);
  // As a crash leaves an inbox that has been moved, and not yet read again.
  put(`${root}/imported/bob-session.inbox.${crypto.randomUUID()}.json.pending`, `[${row("never stored")}]`);

  await purge(bob);

  assert.deepEqual(roadsIn(world.dir), []);
  assert.equal(Deno.readTextFileSync(`${root}/archive/bob-session.jsonl`), notPurged);
  put(`${root}/registry.json`, `${registry}\n`);
  await world.c2c(["list"]);
  assert.deepEqual(contents(await bob.json(["history"])), ["read since"]);
  assert.deepEqual(await bob.poll(), ["never stored"]);
});

scenario("mail between machines leaves both of them and the relay, by every road", async (world) => {
  const relay = await Relay.start(world);
  const [laptop, server] = [await Machine.on(world, relay, "laptop"), await Machine.on(world, relay, "server")];
  server.takeHostIdFrom("another-machine");
  await laptop.pairWith(server);
  const [ann, bob] = [await Peer.register(laptop.world, "ann"), await Peer.register(server.world, "bob")];
  for (const [machine, alias] of [[laptop, "pat"], [server, "sam"]] as const) {
    await machine.ok(["relay", "register", "--alias", alias]);
  }
  const hostId = (await server.json(["host-id"])).host_id;
  await laptop.ok(["relay", "dm", "send", "--alias", "pat", "sam", marker("dm", 2000)]);
  assert.ok(roadsIn(relay.folder).includes("dm"));
  await server.ok(["relay", "dm", "poll", "--alias", "sam"]);
  await laptop.ok(["relay", "dm", "send", "--alias", "pat", `bob@${hostId}`, marker("unpaired")]);
  await bob.ok(["wait-inbox"]);

  const returned = await ann.send("nobody@server", marker("returned"), "--ephemeral");
  await ann.ok(["wait-inbox"]);
  assert.equal((await ann.json(["read", returned.message_id])).content, marker("returned"));
  for (const flags of [[], ["--ephemeral"]]) {
    const { message_id } = await ann.send("bob@server", marker(flags.length ? "ephemeral" : "sealed"), ...flags);
    await bob.ok(["wait-inbox"]);
    await ann.ok(["wait", "--receipt-of", message_id]);
  }
  await until("the outbox to empty", async () => (await laptop.json(["relay", "machines"]))[0].waiting === 0);
  for (const peer of [ann, bob]) await purge(peer);

  assert.deepEqual([roadsIn(laptop.world.dir), roadsIn(server.world.dir)], [[], []]);
  await until("the relay to forget", () => roadsIn(relay.folder).length === 0, 15_000);
  assert.doesNotMatch(relay.output, /quokka/);

  await relay.stop();
  {
    using database = new DatabaseSync(join(relay.folder, "relay.db"));
    database.prepare("INSERT INTO entries (log, data) VALUES ('old', ?)").run(marker("freed", 5000));
    database.exec("DELETE FROM entries WHERE log = 'old'");
  }
  assert.ok(roadsIn(relay.folder).includes("freed"));
  await relay.start();
  assert.deepEqual(roadsIn(relay.folder), []);
});
