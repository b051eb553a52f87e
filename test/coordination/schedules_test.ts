import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { Hooked } from "../claude/hooked.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { bodiesIn } from "../support/envelopes.ts";
import { storePath } from "../support/layout.ts";
import { Peer, peers } from "../support/peer.ts";
import type { World } from "../support/world.ts";

/** As after a long sleep: every schedule's slot is some days past. */
function oversleep(world: World) {
  using database = new DatabaseSync(storePath(world));
  database.exec(
    "PRAGMA busy_timeout = 10000; UPDATE schedules SET dueAt = unixepoch() - 86400 * (3 + (SELECT count(*) FROM messages))",
  );
}

scenario("a receiver fires a schedule with no daemon, and its wake is outside the budget", async (world) => {
  const agent = await Hooked.start(world);
  await agent.ok(["config", "set", "wakeBudget", "1"]);
  for (const text of ["first", "second"]) {
    await agent.ok(["schedule", "self", "1s", text]);
    assert.deepEqual(bodiesIn(await agent.prompt(await agent.woken())), [text]);
    await agent.fire("Stop");
  }
  assert.deepEqual(await agent.json(["schedule", "list"]), []);
});

scenario("a slot fires once however many look, and a sleep is made up for once", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["schedule", "create", "bob", "--cron", "@yearly", "--ask", "Status?"]);
  assert.deepEqual(await bob.peek(), []);
  oversleep(world);

  await Promise.all(Array.from({ length: 8 }, () => bob.peek()));

  const [{ ask_id, from_alias }, ...more] = await bob.json(["poll-inbox"]);
  assert.deepEqual([from_alias, more], ["ann", []]);
  oversleep(world);
  assert.deepEqual(await bob.poll(), [], "none is added while the last ask is open");
  await bob.ok(["ack", ask_id]);
  oversleep(world);
  assert.deepEqual(await bob.poll(), ["Status?"]);
});

scenario("times and cron are local unless they name a zone", async (world) => {
  const ann = await Peer.register(world, "ann", { env: { TZ: "Asia/Tokyo" } });
  const fireAt = async (...words: string[]) => (await ann.json(["schedule", "self", ...words, "text"])).fire_at;

  assert.equal(await fireAt("2099-01-31T09:00"), "2099-01-31T00:00:00.000Z");
  assert.equal(await fireAt("2099-01-31T09:00:00+01:00"), "2099-01-31T08:00:00.000Z");
  assert.match(await fireAt("--cron", "30 9 * * *"), /T00:30:00/);
  assert.match(await fireAt("--cron", "--tz", "Asia/Kolkata", "30 9 * * *"), /T04:00:00/);
});

scenario("a bad time, expression, zone or target is refused with an example, and stores nothing", async (world) => {
  const [ann] = await peers(world, "ann", "bob");
  const refusals = [
    [["bob", "someday"], /such as 10m/, 2],
    [["bob", "2099-02-31T09:00"], /such as 10m/, 2],
    [["bob", "2001-01-01T09:00"], /has passed/, 2],
    [["bob", "--cron", "61 * * * *"], /0 9 \* \* 1-5/, 1],
    [["bob", "--cron", "* * * * * *"], /five fields/, 1],
    [["bob", "--cron", "0 0 31 2 *"], /no slot/, 1],
    [["bob", "--cron", "--tz", "Mars/Base", "@daily"], /Europe\/Berlin/, 1],
    [["bbo", "10m"], /Did you mean bob/, 1],
  ] as const;
  for (const [words, reason, code] of refusals) {
    assertRefused(await ann.c2c(["schedule", "create", ...words, "text"]), reason, code);
  }
  assert.deepEqual(await ann.json(["schedule"]), []);
});

scenario("upstream's named interval is replaced by name, switched, skipped while busy, and removed", async (world) => {
  const agent = await Hooked.start(world);
  await agent.ok(["schedule", "set", "beat", "--interval", "5h"]);
  assertShape(await agent.json(["schedule", "set", "beat", "--align", "@1d+7m", "-m", "tick"]), {
    fire_at: /T00:07:00/,
  });
  assertShape(await agent.json(["schedule", "disable", "beat"]), { enabled: false, fire_at: undefined });
  assertShape(await agent.json(["schedule", "enable", "beat"]), { enabled: true, fire_at: /T00:07:00/ });

  await agent.prompt();
  oversleep(world);
  assert.equal(await agent.fire("Stop"), "");
  oversleep(world);
  assert.deepEqual(await agent.poll(), ["tick"]);

  assertShape(await agent.json(["schedule", "list"]), [{ name: "beat", interval_s: 86400 }]);
  await agent.ok(["schedule", "rm", "beat"]);
  assertRefused(await agent.c2c(["schedule", "show", "beat"]), /no schedule/);
});
