import { BadCombination } from "./errors.ts";
import { quoted } from "./names.ts";

const DAY = 86400;
const UNITS: readonly (readonly [names: string, seconds: number])[] = [
  ["ms|msecs?|milliseconds?", 0.001],
  ["s|secs?|seconds?", 1],
  ["m|mins?|minutes?", 60],
  ["h|hrs?|hours?", 3600],
  ["d|days?", DAY],
  ["w|wks?|weeks?", 7 * DAY],
];
// These have no fixed length, so they are recognised only to be refused.
const CALENDAR_UNITS = "mos?|months?|y|yrs?|years?";
const DAYS_PER_MONTH = 30;
const AMOUNT = String.raw`\d{1,12}(?:\.\d{1,9})?`;
const PART = `(${AMOUNT}) ?(${[...UNITS.map(([names]) => names), CALENDAR_UNITS].join("|")})(?![a-z])`;

/** The source of a pattern for a duration with units, to be matched without regard to case. */
export const DURATION = `${PART}(?: ?${PART}){0,5}`;

/** The longest duration, and the furthest time ahead, that c2c takes. */
export const MAX_SECONDS: number = 36_500 * DAY;

/** Reads `45`, `30s`, `2m`, `1h30m` or `10 minutes` as seconds. */
export function parseDuration(text: string): number {
  return secondsIn(text, { minutesOrMonths: ["M"] });
}

/** Reads the age of what is to be deleted. It refuses a bare number, and `m`, which means months in restic and borg. */
export function parseAge(text: string): number {
  if (isNumber(text)) {
    throw new BadCombination(`${quoted(text)} has no unit: write ${Number(text)}d for days, or ${Number(text)}s`);
  }
  return secondsIn(text, { minutesOrMonths: ["M", "m"] });
}

function secondsIn(given: string, { minutesOrMonths }: { minutesOrMonths: readonly string[] }): number {
  const text = isNumber(given) ? `${given.trim()}s` : given.trim();
  if (!new RegExp(`^${DURATION}$`, "i").test(text)) {
    throw new BadCombination(`Cannot read ${quoted(given)} as a duration: write 30s, 2min, 1h or 7d`);
  }
  let total = 0;
  for (const [, digits, unit] of text.matchAll(new RegExp(PART, "gi"))) {
    const amount = Number(digits), seconds = UNITS.find(([names]) => new RegExp(`^(${names})$`, "i").test(unit!))?.[1];
    if (minutesOrMonths.includes(unit!)) {
      const days = Number((amount * DAYS_PER_MONTH).toFixed(3));
      throw new BadCombination(
        `"${amount}${unit}" can be read two ways: write ${amount}min for minutes, or ${days}d for months`,
      );
    }
    if (!seconds) throw new BadCombination(`Months and years differ in length: write ${quoted(given)} in days, as 30d`);
    total += amount * seconds;
  }
  if (total <= MAX_SECONDS) return total;
  throw new BadCombination(
    `${quoted(given)} is longer than the limit of 100 years: write ${MAX_SECONDS / DAY}d or less`,
  );
}

function isNumber(text: string): boolean {
  return new RegExp(`^${AMOUNT}$`).test(text.trim());
}
