import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseAge, parseDuration, parseFutureMoment, parseMoment } from "./duration.ts";
import { UserError } from "./errors.ts";

const SECONDS = { ms: 0.001, s: 1, S: 1, m: 60, min: 60, MIN: 60, h: 3600, H: 3600, d: 86400, D: 86400 };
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
  assert.equal(parseMoment("2026-01-31"), new Date(2026, 0, 31).getTime() / 1000);
  assert.equal(parseMoment("2026-01-01T02:00:00+02:00"), 1767225600);
  for (const text of ["2026-02-31", "2026-01", "01/02/2026"]) assert.throws(() => parseMoment(text), UserError, text);
});

Deno.test("any other text gives a finite number or a refusal", async () => {
  for (const text of ["", "-1", "1e9", "m", "2 weeks", "6mo", "1y", "1h30m", "1,5h", "Infinity"]) {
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
