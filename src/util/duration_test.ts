import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseAge, parseDuration } from "./duration.ts";
import { UserError } from "./errors.ts";
import * as moment from "./moment.ts";

const parseMoment = (text: string) => moment.parseMoment(text, () => "Asia/Tokyo");
const parseFutureMoment = (text: string) => moment.parseFutureMoment(text, () => "Asia/Tokyo");

const SECONDS = {
  ms: 0.001,
  s: 1,
  S: 1,
  m: 60,
  min: 60,
  MIN: 60,
  h: 3600,
  H: 3600,
  d: 86400,
  D: 86400,
  " minutes": 60,
  " Hours": 3600,
  w: 604800,
};
const PARSERS = [parseDuration, parseAge, parseMoment, parseFutureMoment];
const amounts = fc.integer({ min: 1, max: 4000 }).map((quarters) => quarters / 4);

Deno.test("a duration is read in its unit, as a length, an age, a past moment and a delay", async () => {
  await fc.assert(
    fc.property(amounts, fc.constantFrom(...Object.entries(SECONDS)), (amount, [unit, each]) => {
      const text = `${amount}${unit}`, seconds = amount * each, before = Date.now() / 1000;
      assert.equal(parseDuration(text), seconds);
      assert.equal(parseDuration(`${amount}`), amount);
      if (unit !== "m") assert.equal(parseAge(text), seconds);
      const [past, future] = [parseMoment(text), parseFutureMoment(text)], after = Date.now() / 1000;
      assert.ok(before - seconds <= past && past <= after - seconds);
      assert.ok(before + seconds <= future && future <= after + seconds);
    }),
    { seed: 5, numRuns: 500 },
  );
});

Deno.test("minutes or months: each parser refuses, and reads both of the spellings that it offers", async () => {
  const cases = fc.constantFrom(...PARSERS.map((parse) => [parse, "M"]), [parseAge, "m"]);
  await fc.assert(
    fc.property(amounts, cases, (amount, [parse, unit]) => {
      assert.throws(() => parse(`${amount}${unit}`), (error) => {
        const spellings = /write (\S+) for minutes, or (\S+) for months/.exec(error.message).slice(1);
        assert.deepEqual(spellings.map(parseAge), [amount * 60, amount * 30 * 86400]);
        return error instanceof UserError;
      });
    }),
    { seed: 6, numRuns: 300 },
  );
});

Deno.test("a bare number is no age and no delay, and a moment only as epoch seconds", () => {
  for (const text of ["6", "30", "0900", "2026", "20260131", "1767225600000"]) {
    for (const parse of [parseAge, parseMoment, parseFutureMoment]) assert.throws(() => parse(text), UserError, text);
  }
  assert.deepEqual(["0", "1767225600.5"].map(parseMoment), [0, 1767225600.5]);
});

Deno.test("a date begins at local midnight, and one that does not exist is refused", () => {
  assert.equal(parseMoment("2026-01-31"), Date.parse("2026-01-31T00:00+09:00") / 1000);
  assert.equal(parseMoment("2026-01-01T02:00:00+02:00"), 1767225600);
  for (const text of ["2026-02-31", "2026-01", "01/02/2026"]) assert.throws(() => parseMoment(text), UserError, text);
});

Deno.test("any other text gives a finite number or a refusal", async () => {
  for (
    const text of [
      "",
      "-1",
      "1e9",
      "m",
      "6mo",
      "1y",
      "1h30",
      "36501d",
      "13pm",
      "25:00",
      "in 1h ago",
      "1,5h",
      "Infinity",
    ]
  ) {
    for (const parse of PARSERS) assert.throws(() => parse(text), UserError, text);
  }
  const texts = fc.string({ unit: fc.constantFrom(..."019.-:TZ mMsdh", "in ", "2031-01-31") });
  await fc.assert(
    fc.property(texts, fc.constantFrom(...PARSERS), (text, parse) => {
      try {
        assert.ok(Number.isFinite(parse(text)));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
    }),
    { seed: 7, numRuns: 3000 },
  );
});

Deno.test("a time of day alone is the next one to come, or the last one that was", () => {
  const now = Date.now() / 1000, hourInTokyo = (time: number) => (time / 3600 + 9) % 24;
  for (const [text, hour] of Object.entries({ "09:00": 9, "9am": 9, "12am": 0, "12 pm": 12, "at 9:30 PM": 21.5 })) {
    const [past, future] = [parseMoment(text), parseFutureMoment(text)];
    assert.deepEqual([past, future].map(hourInTokyo), [hour, hour], text);
    assert.ok(now - 86400 <= past && past <= Date.now() / 1000 && now <= future && future <= now + 86401, text);
  }
  assert.equal(parseFutureMoment("tomorrow 9am") - parseMoment("yesterday"), (48 + 9) * 3600);
  assert.equal(parseDuration("1 hour 30 minutes"), parseDuration("1h30m"));
});

Deno.test("the words of a time end where a message begins", async () => {
  const times = [
    "10m",
    "10 minutes",
    "in 2 hours",
    "2031-01-31",
    "2031-01-31 09:00",
    "tomorrow at 9 am",
    "09:00 Europe/Berlin",
  ];
  const starts = ["Check", "CI", "at", "in", "src/main.ts", "est", "3", "am-I", "09:00 meeting", "", "today"];
  await fc.assert(
    fc.property(fc.constantFrom(...times), fc.constantFrom(...starts), (time, start) => {
      assert.equal(moment.wordsOfTime([...time.split(" "), start || "ok", "now"]), time.split(" ").length);
    }),
    { seed: 8, numRuns: 300 },
  );
});

Deno.test("a delay has not passed, though the clock is set back while it is read", () => {
  const realNow = Date.now;
  let clock = 2e12;
  Date.now = () => clock -= 3_600_000;
  try {
    assert.equal(parseFutureMoment("2s"), clock / 1000 + 2);
  } finally {
    Date.now = realNow;
  }
});
