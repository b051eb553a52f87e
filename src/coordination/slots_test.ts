import assert from "node:assert/strict";
import * as fc from "fast-check";
import { slotAfter } from "./slots.ts";

const DAYS_OF_MONTH = {
  "*": () => true,
  "*/2": (day) => day % 2 === 1,
  "1-7": (day) => day <= 7,
  "13": (day) => day === 13,
};
const DAYS_OF_WEEK = {
  "*": () => true,
  "*/2": (day) => day % 2 === 0,
  "1": (day) => day === 1,
  "5-7": (day) => day >= 5 || day === 0,
};

Deno.test("as in Debian's cron, both day fields must match if either starts with a star, and otherwise one", () =>
  fc.assert(
    fc.property(
      fc.constantFrom(...Object.keys(DAYS_OF_MONTH)),
      fc.constantFrom(...Object.keys(DAYS_OF_WEEK)),
      fc.integer({ min: 20_000, max: 25_000 }),
      (ofMonth, ofWeek, today) => {
        const matches = (day: number) => {
          const date = new Date(day * 86_400_000);
          const fields = [DAYS_OF_MONTH[ofMonth](date.getUTCDate()), DAYS_OF_WEEK[ofWeek](date.getUTCDay())];
          return `${ofMonth}${ofWeek}`.includes("*") ? fields.every(Boolean) : fields.some(Boolean);
        };
        let day = today;
        while (!matches(day)) day++;
        const recurrence = { cron: `0 9 ${ofMonth} * ${ofWeek}`, timeZone: "UTC", everySeconds: null, dueAt: 0 };
        assert.equal(slotAfter(recurrence, today * 86_400), day * 86_400 + 9 * 3600);
      },
    ),
    { seed: 15, numRuns: 100 },
  ));
