import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { storePath } from "../support/layout.ts";
import { peers } from "../support/peer.ts";

scenario("a time that is typed as several words is read whole, and none of it joins the message", async (world) => {
  const [ann] = await peers(world, "ann", "bob", "pm"), env = { TZ: "Europe/Berlin" };
  const create = (line: string) => ann.json(["schedule", "create", "bob", ...line.split(" ")], { env });
  const before = Date.now();

  const delayed = await create("10 minutes Check the build");
  const ask = await ann.json(["ask", "bob", "--expires", "2", "hours", "Review", "it"]);

  assert.equal(delayed.text, "Check the build");
  assert.ok(Date.parse(delayed.fire_at) >= before + 600_000 && Date.parse(delayed.fire_at) <= Date.now() + 600_000);
  assertShape(await ann.json(["read", ask.message_id]), { content: "Review it" });
  await ann.ok(["ask", "--expires", "5", "pm", "That is an alias"]);
  const cases = {
    "2091-01-31 09:00 Check": ["2091-01-31T08:00", "Check"],
    "2091-01-31 at 9 pm UTC CI is red": ["2091-01-31T21:00", "CI is red"],
    "2091-07-31 09:00 --tz Europe/London Check": ["2091-07-31T08:00", "Check"],
    "2091-01-31 -- 09:00 is too early": ["2091-01-30T23:00", "09:00 is too early"],
  };
  for (const [line, [time, text]] of Object.entries(cases)) {
    assertShape(await create(line), { fire_at: `${time}:00.000Z`, text });
  }
  const refusals = {
    "1 hour 30 minutes Check": /two ways/,
    "2091-01-31 09:00 BST Check": /"BST" can mean several/,
    "2091-01-31 at 9 Check": /"9" as a time of day/,
    "2 months Check": /in days/,
    "10 Check": /Cannot read "10"/,
    "--cron @daily --tz BST Check": /"BST" can mean several/,
  };
  for (const [line, cause] of Object.entries(refusals)) {
    assertRefused(
      await ann.c2c(["schedule", "create", "bob", ...line.split(" ")]),
      cause,
      line.includes("BST") ? 1 : 2,
    );
  }
});

scenario("times are read and shown in the zone of TZ, however that is written, or are refused", async (world) => {
  const [ann] = await peers(world, "ann");
  const hours = {
    "JST-9": "00:00",
    "IST-5:30": "03:30",
    ":Asia/Tokyo": "00:00",
    "/usr/share/zoneinfo/Asia/Tokyo": "00:00",
    "UTC+3": "12:00",
  };
  for (const [TZ, utc] of Object.entries(hours)) {
    const env = { TZ },
      { schedule_id, fire_at } = await ann.json(["schedule", "self", "2091-01-31T09:00", "hi"], { env });
    assert.equal(fire_at, `2091-01-31T${utc}:00.000Z`, TZ);
    assert.match((await ann.ok(["schedule", "show", schedule_id], { env })).stdout, /2091-01-31 09:00:00/, TZ);
  }
  const daily = await ann.json(["schedule", "self", "--cron", "0 9 * * *", "hi"], { env: { TZ: "IST-5:30" } });
  assertShape(daily, { tz: "+05:30", fire_at: /T03:30/ });

  const env = { TZ: "CET-1CEST,M3.5.0,M10.5.0/3" };
  assertRefused(await ann.c2c(["schedule", "self", "2091-01-31T09:00", "hi"], { env }), /time zone in TZ/, 2);
  for (const words of ["schedule self 10m hi", "schedule list"]) await ann.ok(words.split(" "), { env });
});

scenario("--since takes a date for local midnight", async (world) => {
  const [ann] = await peers(world, "ann", "bob");
  await ann.send("bob", "early in Tokyo");
  using database = new DatabaseSync(storePath(world));
  database.exec(`UPDATE messages SET ts = unixepoch('2026-01-14 16:00')`);
  const count = async (TZ: string) => (await ann.json(["log", "--since", "2026-01-15"], { env: { TZ } })).length;

  assert.deepEqual([await count("JST-9"), await count("UTC")], [1, 0]);
});

scenario(
  "an interval past the limit is refused, and one that is stored already can be listed and removed",
  async (world) => {
    const [ann] = await peers(world, "ann");
    assertRefused(await ann.c2c(["schedule", "set", "far", "--interval", "999999999d"]), /limit of 100 years/, 2);
    await ann.ok(["schedule", "set", "far", "--interval", "1d"]);
    using database = new DatabaseSync(storePath(world));
    database.exec("UPDATE schedules SET everySeconds = 999999999 * 86400.0, dueAt = unixepoch() + 999999999 * 86400.0");

    assert.match((await ann.ok(["schedule", "list"])).stdout, /^far .*9999/);
    await ann.ok(["schedule", "rm", "far"]);
  },
);
