import { BadCombination } from "./errors.ts";
import { quoted } from "./names.ts";

const SECONDS_PER: Record<string, number> = { ms: 0.001, "": 1, s: 1, m: 60, h: 3600, d: 86400 };

/** Reads `45`, `30s`, `2m`, `1h` or `7d` as seconds. */
export function parseDuration(text: string): number {
  const [, amount, unit = ""] = /^(\d{1,9}(?:\.\d+)?)(ms|[smhd])?$/.exec(text.trim().toLowerCase()) ?? [];
  if (amount === undefined) {
    throw new BadCombination(`Cannot read ${quoted(text)} as a duration: write 45, 30s, 2m or 1h`);
  }
  return Number(amount) * SECONDS_PER[unit]!;
}

/** Reads seconds since the epoch, a duration back from now, or an ISO time, as seconds since the epoch. */
export function parseMoment(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  if (/^[\d.]+[a-z]+$/i.test(text)) return Date.now() / 1000 - parseDuration(text);
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : NaN;
  if (!Number.isNaN(time)) return time / 1000;
  throw new BadCombination(
    `Cannot read ${quoted(text)} as a time: write 30m, 7d, 2026-01-31T09:00:00Z or epoch seconds`,
  );
}

/** Reads a delay (`10m`, `in 30s`) or an ISO time, local unless it has an offset, as seconds since the epoch. */
export function parseFutureMoment(text: string): number {
  const now = Date.now() / 1000;
  const delay = /^(?:in +)?([\d.]+[a-z]*)$/i.exec(text.trim())?.[1];
  const time = delay ? now + parseDuration(delay) : isoTime(text.trim());
  const example = "write a delay such as 10m, or a time such as 2031-01-31T09:00";
  if (!(time < now + 100 * 365 * 86400)) throw new BadCombination(`Cannot read ${quoted(text)} as a time: ${example}`);
  if (time < now - 60) throw new BadCombination(`The time ${quoted(text)} has passed: ${example}`);
  return time;
}

/** Stricter than `Date.parse`, which takes February the 31st for a day in March. */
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
