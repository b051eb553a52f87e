import { BadCombination } from "./errors.ts";
import { quoted } from "./names.ts";

const SECONDS_PER: Record<string, number> = { ms: 0.001, "": 1, s: 1, m: 60, min: 60, h: 3600, d: 86400 };
const DAYS_PER_MONTH = 30;
// The years 2001 and 5138. A smaller number is probably a year, a date or a count of days; a larger one, milliseconds.
const EPOCH_SECONDS = { least: 1e9, most: 1e11 };

/** Reads `45`, `30s`, `2m`, `1h` or `7d` as seconds. */
export function parseDuration(text: string): number {
  const { amount, unit } = amountAndUnit(text);
  if (unit === "M") throw minutesOrMonths(amount, unit);
  return amount * SECONDS_PER[unit.toLowerCase()]!;
}

/** Reads the age of what is to be deleted. It refuses a bare number, and `m`, which means months in restic and borg. */
export function parseAge(text: string): number {
  const { amount, unit } = amountAndUnit(text);
  if (unit === "") throw new BadCombination(`${quoted(text)} has no unit: write ${amount}d for days, or ${amount}s`);
  if (unit === "m") throw minutesOrMonths(amount, unit);
  return parseDuration(text);
}

/** Reads seconds since the epoch, a duration back from now, or an ISO time, as seconds since the epoch. */
export function parseMoment(text: string): number {
  if (/^[\d.]+[a-z]+$/i.test(text)) return Date.now() / 1000 - parseDuration(text);
  const isNumber = /^\d+(\.\d+)?$/.test(text);
  const time = isNumber ? Number(text) : isoTime(text);
  if (isNumber ? time === 0 || (time >= EPOCH_SECONDS.least && time < EPOCH_SECONDS.most) : !Number.isNaN(time)) {
    return time;
  }
  throw new BadCombination(
    `Cannot read ${quoted(text)} as a time: write 30m, 7d, 2026-01-31, 2026-01-31T09:00:00Z or ten-digit epoch seconds`,
  );
}

/** Reads a delay (`10m`, `in 30s`) or an ISO time as seconds since the epoch. A bare `9` is ambiguous, so it fails. */
export function parseFutureMoment(text: string): number {
  const now = Date.now() / 1000;
  const delay = /^(?:in +)?([\d.]+[a-z]+)$/i.exec(text.trim())?.[1];
  const time = delay ? now + parseDuration(delay) : isoTime(text.trim());
  const example = "write a delay such as 10m, or a time such as 2031-01-31T09:00";
  if (!(time < now + 100 * 365 * 86400)) throw new BadCombination(`Cannot read ${quoted(text)} as a time: ${example}`);
  if (time < now - 60) throw new BadCombination(`The time ${quoted(text)} has passed: ${example}`);
  return time;
}

function amountAndUnit(text: string): { amount: number; unit: string } {
  const [, amount, unit = ""] = /^(\d{1,9}(?:\.\d+)?)(ms|min|[smhd])?$/i.exec(text.trim()) ?? [];
  if (amount !== undefined) return { amount: Number(amount), unit };
  throw new BadCombination(`Cannot read ${quoted(text)} as a duration: write 30s, 2min, 1h or 7d`);
}

function minutesOrMonths(amount: number, unit: string): BadCombination {
  const days = Number((amount * DAYS_PER_MONTH).toFixed(3));
  return new BadCombination(
    `"${amount}${unit}" can be read two ways: write ${amount}min for minutes, or ${days}d for months`,
  );
}

/** Reads an ISO time, as local time unless it has an offset. Unlike `Date.parse`, it gives NaN for February 31. */
function isoTime(text: string): number {
  try {
    const hasOffset = /[T ].*(Z|[+-]\d\d(:?\d\d)?)$/i.test(text);
    const moment = hasOffset
      ? Temporal.Instant.from(text)
      : Temporal.PlainDateTime.from(text).toZonedDateTime(Temporal.Now.timeZoneId());
    return moment.epochMilliseconds / 1000;
  } catch {
    return NaN;
  }
}
