// Takes about 5 s on 1 cores.
import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { aliases, assertShape, scenario } from "../support/checks.ts";
import { ageSessions } from "../support/clock.ts";
import { pathsUnder, stateHome } from "../support/layout.ts";
import { contents, Peer, peers } from "../support/peer.ts";
import { end, rowsIn, start } from "./stage.ts";

const DAY = 24 * 3600, NEEDS = needs("ps");

scenario("an agent that is long gone gets only direct mail, and has its rooms back when it returns", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  for (const peer of [bob, ann]) await peer.ok(["rooms", peer === bob ? "create" : "join", "dev"]);
  await bob.poll();
  await ann.send("bob", "taken");
  await bob.poll();
  await end(world, bob);
  const { message_id: post, delivered_to } = await ann.json(["rooms", "send", "dev", "within the grace"]);
  await ann.ok(["rooms", "send", "dev", "@bob by name"]);
  assert.deepEqual([delivered_to, aliases((await ann.json(["send-all", "x"])).skipped)], [["bob"], ["bob"]]);
  const filesOfBob = () => pathsUnder(stateHome(world)).filter((path) => /bob-session|locks\/2\./.test(path));
  assert.equal(filesOfBob().length, 2);

  ageSessions(world, DAY);
  assert.deepEqual((await ann.json(["rooms", "send", "dev", "before the tidying"])).delivered_to, []);
  assert.deepEqual((await ann.json(["send-all", "x"])).skipped, []);
  await ann.poll();

  assert.deepEqual(filesOfBob(), []);
  assert.deepEqual(aliases(await ann.json(["rooms", "members", "dev"])), ["ann"]);
  assertShape(await ann.json(["trace", post]), { copies: [{ state: "expired" }] });
  assertShape(await ann.json(["list", "--all"]), [{ alias: "ann" }, { alias: "bob", alive: false }]);
  assertShape(await ann.json(["status"]), { dead_peer_count: 1, total_peer_count: 2 });
  await ann.send("bob", "direct");

  const again = await start(world, "bob");
  await ann.ok(["rooms", "send", "dev", "after its return"]);
  assertShape(await again.poll(), ["@bob by name", "direct", /^Posts in dev were not kept/, "after its return"]);
  assert.ok(contents(await again.json(["history"])).includes("taken"));
}, NEEDS);

scenario(
  "the repeating schedules of an agent that is long gone stop, go on at its return, and go in time",
  async (world) => {
    const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
    const makeDue = () => rowsIn(world, "UPDATE schedules SET dueAt = unixepoch() - 1 - abs(random() % 1000)");
    await bob.ok(["schedule", "set", "beat", "--interval", "1h", "-m", "tick"]);
    await cat.ok(["schedule", "set", "beat", "--interval", "1h"]);
    await ann.ok(["schedule", "create", "bob", "--cron", "0 9 * * *", "daily"]);
    await bob.ok(["schedule", "create", "ann", "1h", "once"]);
    await end(world, bob, cat);
    ageSessions(world, DAY);
    makeDue();

    assertShape((await ann.poll()).sort(), [/^The schedule .* has stopped until bob/, "once"]);
    assert.deepEqual(await ann.json(["peek-inbox", "--alias", "bob"]), []);

    assert.deepEqual((await (await start(world, "bob")).poll()).sort(), ["daily", "tick"]);
    await end(world, await start(world, "dan"));
    ageSessions(world, 30 * DAY);
    await ann.poll();
    assert.deepEqual((await ann.json(["schedule", "list", "--all"])).map(({ to_peer }) => to_peer), ["bob", "bob"]);
  },
  NEEDS,
);

scenario("sessions that die with nobody looking are ended as new ones start", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "unread");
  await bob.kill();

  await peers(world, "cat", "dan", "eve");

  assertShape(await ann.poll(), [/^bob has ended without reading/]);
  assert.deepEqual(rowsIn(world, "SELECT peerId FROM turn_states WHERE state = 'ended'"), [{ peerId: 2 }]);
}, NEEDS);

scenario("a script with no process ends after a week of silence, and its next call starts it again", async (world) => {
  const script = (id: string, ...args: string[]) =>
    world.run(["sh", "-c", 'c2c "$@"; exit $?', "sh", ...args], { env: { C2C_MCP_SESSION_ID: id } });
  for (const id of ["silent", "polling"]) {
    await script(id, "init", "--alias", id);
    rowsIn(world, "UPDATE peers SET pid = NULL");
  }
  for (const _ of [1, 2]) {
    ageSessions(world, 4 * DAY);
    await script("polling", "poll-inbox");
  }
  const ann = await Peer.register(world, "ann");
  await ann.ok(["rooms", "join", "swarm-lounge"]);
  ageSessions(world, DAY);
  await ann.poll();
  const reached = async () => (await ann.json(["rooms", "send", "swarm-lounge", "x"])).delivered_to.sort();
  assert.deepEqual(await reached(), ["polling"]);

  await script("silent", "poll-inbox");
  assert.deepEqual(await reached(), ["polling", "silent"]);
}, NEEDS);

scenario("a backlog is tidied in steps, and long lists are cut short", async (world) => {
  const [ann] = await peers(world, "ann");
  const hundred = "WITH RECURSIVE n(i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 199) INSERT INTO";
  for (
    const rows of [
      "peers (id, sessionId, lastActiveAt) SELECT i, 's' || i, 1",
      "registrations SELECT i, 1, 'a' || i, 1, i",
      "turn_states (peerId, state, since, details) SELECT i, 'ended', unixepoch(), '{}'",
      `jobs (peerId, id, parentId, depth, client, summary, startedAt, deadline, checkAt, state)
       SELECT i, 'job-' || i, 1, 1, 'pi', '', i, i, i, 'done'`,
    ]
  ) rowsIn(world, `${hundred} ${rows} FROM n`);

  assert.match(
    (await ann.ok(["send-all", "x"])).stdout,
    /^Sent to: nobody\n(Skipped a\d+: not_alive\n){5}Skipped 95 more\nid \d+\n$/,
  );
  const jobs = await ann.ok(["jobs"]);
  assert.deepEqual([jobs.stdout.trim().split("\n").length, /job-199/.test(jobs.stdout)], [20, true]);
  assert.match(jobs.stderr, /--limit/);
  assert.equal((await ann.json(["jobs", "--limit", "500"])).length, 100);

  ageSessions(world, DAY);
  const steps = [];
  for (const _ of [1, 2, 3]) {
    steps.push((await ann.poll(), rowsIn(world, "SELECT 1 FROM turn_states WHERE isDormant").length));
  }
  assert.deepEqual(steps, [40, 80, 100]);
});
