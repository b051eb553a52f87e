import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { namesIn } from "../../src/platform/files.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { standInForJobs } from "../support/jobs.ts";
import { filesHolding, stateHome, storePath } from "../support/layout.ts";
import { contents, Peer, peers } from "../support/peer.ts";

const PURGE_ALL = ["purge", "--older-than", "0s"];

async function exported(peer: Peer, ...flags: string[]) {
  return (await peer.ok(["export", ...flags])).stdout.split("\n").filter(Boolean).map((line) => JSON.parse(line));
}

scenario("export gives a line for each message and post, whole, and takes no mail", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  assert.deepEqual(await exported(ann), []);
  const body = "two\r\nlines\0 ✓";
  const first = await ann.json(["send", "bob", "--stdin"], { stdin: body });
  await bob.poll();
  await ann.send("bob", "secret", "--ephemeral");
  const { ts } = await bob.json(["ask", "ann", "Ready?"]);
  await ann.ok(["rooms", "send", "dev", "posted"]);

  assertShape(await exported(ann), [
    { message_id: first.message_id, from_alias: "ann", content: body, copies: [{ to: "bob", state: "seen" }] },
    { record: "message", content: null },
    { content: "Ready?", ask_state: "open", copies: [{ to: "ann", state: "stored" }] },
    { record: "message", kind: "room", room: "dev" },
    { record: "room_post", room: "dev", content: "posted" },
  ]);
  assert.deepEqual(contents(await exported(ann, "--since", `${ts}`)), ["Ready?", "posted", "posted"]);
  assert.deepEqual([await ann.poll(), await bob.poll()], [["Ready?"], ["secret"]]);
});

scenario("purge removes what is read and old from every file, and nothing that is still owed", async (world) => {
  const [ann, bob, carol] = await peers(world, "ann", "bob", "carol");
  await ann.send("bob", "quokka, long read");
  await bob.ok(["ack", (await ann.json(["ask", "bob", "quokka, a closed ask"])).message_id, "quokka, its answer"]);
  const open = await ann.json(["ask", "bob", "an open ask"]);
  await ann.ok(["send-all", "read by one of two"]);
  await ann.send("far@0123456789ab", "for another machine");
  await ann.ok(["rooms", "send", "dev", "quokka, a post"]);
  await ann.send("bob", "the newest");
  for (const peer of [ann, bob]) await peer.poll();
  assert.match((await ann.ok(["search", "quokka"])).stdout, /long read/);

  assertRefused(await ann.c2c(["purge"]), /--older-than 30d/, 2);
  assertRefused(await ann.c2c(["purge", "--older-than", "30"]), /unit/, 2);
  for (const age of ["6M", "6m"]) {
    assertRefused(await ann.c2c(["purge", "--older-than", age]), /6min for minutes, or 180d for months/, 2);
  }
  assertRefused(await ann.c2c(["export", "--since", "2026"]), /2026-01-31/, 2);
  assertShape(await ann.json(["purge", "--older-than", "1d"]), { messages: 0, room_posts: 0, kept_messages: 0 });
  const counts = { messages: 4, room_posts: 1, kept_messages: 4 };
  assertShape(await ann.json([...PURGE_ALL, "--dry-run"]), counts);
  assertShape(await ann.json(PURGE_ALL), counts);

  const kept = ["an open ask", "read by one of two", "for another machine", "the newest"];
  assert.deepEqual(contents(await exported(ann)), kept);
  assert.deepEqual(filesHolding(stateHome(world), "quokka"), []);
  assert.deepEqual(await carol.poll(), ["read by one of two"]);
  await bob.ok(["ack", open.message_id, "still possible"]);
  assert.deepEqual(await ann.poll(), ["still possible"]);
  await ann.ok(["health"]);
});

scenario("purge spares mail in the relay's outbox, and works through many batches", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  using database = new DatabaseSync(storePath(world));
  database.exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1200)
    INSERT INTO messages (messageId, ts, fromAlias, kind, hop, deferred, ephemeral, bytes, body)
    SELECT 'm' || i, i, 'ann', 'direct', 0, 0, 0, 1, x'78' FROM n;
    INSERT INTO outbox (machineId, seq, messageId, item) VALUES (1, 1, 'm700', '{}'), (1, 2, NULL, '{}')`);
  await ann.send("bob", "unread");

  assertShape(await ann.json(PURGE_ALL), { messages: 1199, kept_messages: 2 });

  assertShape(await exported(bob), [{ message_id: "m700" }, { content: "unread" }]);
});

scenario("purge removes an ended job's files, unless its result is unread or its work is there", async (world) => {
  standInForJobs(world);
  const ann = await Peer.register(world, "ann", { cwd: await world.repo() });
  const run = async (take: string, ...words: string[]) => {
    const { job_id } = await ann.json(["spawn", "claude", ...words]);
    await ann.ok([take, "--wait"]);
    return job_id;
  };
  await run("poll-inbox", "echo done");
  const withWork = await run("poll-inbox", "--worktree", "echo work > file");
  const unread = await run("peek-inbox", "echo done");

  assertShape(await ann.json(PURGE_ALL), { jobs: 1, kept_worktrees: [new RegExp(`${withWork}$`)] });

  assert.deepEqual(namesIn(join(world.home, ".c2c-protected/jobs")), [withWork, unread].sort());
  assertShape(await ann.json(["jobs"]), [{ job_id: withWork }, { job_id: unread }]);
}, needs("git"));
