// Reads the times that people type: a distance from now, or a day, a time of day and a zone.
import { DURATION, MAX_SECONDS, parseDuration } from "./duration.ts";
import { BadCombination, UserError } from "./errors.ts";
import { quoted } from "./names.ts";

/** Gives the zone of a time that names none. It is called only for such a time. */
export type DefaultZone = () => string;

const DAYS_FROM_TODAY: Record<string, number> = { yesterday: -1, today: 0, tomorrow: 1 };
const DAY = String.raw`(?<day>\d{4}-\d\d-\d\d|${Object.keys(DAYS_FROM_TODAY).join("|")})`;
const CLOCK = String.raw`(?<hour>\d\d?)(?=:\d| ?[ap]m\b)(?<rest>:\d\d(?::\d\d(?:\.\d{1,9})?)?)?(?: ?(?<half>[ap]m))?`;
// The common abbreviations are recognised so that they are refused, and not taken for the start of a message.
const ABBREVIATION = "(?:[ECMPAH]|AK|NZ|A[ECW])[SD]T|[ECMP]T|[BIJKS]ST|[CEW]ES?T|SGT|HKT|MSK";
const AREA = "Africa|America|Antarctica|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US";
const ZONE = String.raw`(?<zone>Z|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|UTC|GMT|${ABBREVIATION}|(?:${AREA})/[\w/+-]+)`;
const CALENDAR_TIME = `^(?=.)(?:${DAY}(?:$|[T ](?=.)))?(?:(?:at )?${CLOCK}(?: ?${ZONE})?)?$`;
const DISTANCE = `^(?<ahead>in )?(?<duration>${DURATION})(?<back> ago)?$`;
const LOOSE_TIME_OF_DAY = /^(\d{1,4}([.h]\d{0,2})?|noon|midnight|morning|afternoon|evening|night)$/i;
// Abbreviations that mean one zone. The system takes the others too, but reads BST as Bangladesh's.
const CLEAR_ABBREVIATIONS = /^(UTC|GMT|[CEW]ET)$/i;
// The years 2001 and 5138. A smaller number is probably a year, a date or a count of days; a larger one, milliseconds.
const EPOCH_SECONDS = { least: 1e9, most: 1e11 };
const MOST_WORDS = 12;

/** Reads a time that has been, such as `2h`, `yesterday`, `2026-01-31 09:00` or epoch seconds, as epoch seconds. */
export function parseMoment(text: string, zone: DefaultZone): number {
  const number = /^\d+(\.\d+)?$/.test(text) ? Number(text) : NaN;
  if (number === 0 || (number >= EPOCH_SECONDS.least && number < EPOCH_SECONDS.most)) return number;
  const time = read(text, { zone, direction: -1, nowMs: Date.now() });
  if (time !== undefined) return time;
  throw new BadCombination(
    `Cannot read ${quoted(text)} as a time: write 30m, 7d, 2026-01-31, 2026-01-31T09:00:00Z or ten-digit epoch seconds`,
  );
}

/** Reads a time to come, such as `10m`, `tomorrow 9am` or `2031-01-31 09:00`. A bare `9` is ambiguous, so it fails. */
export function parseFutureMoment(text: string, zone: DefaultZone): number {
  // The clock is read once, since it may be set between two readings.
  const nowMs = Date.now(), now = nowMs / 1000, time = read(text, { zone, direction: 1, nowMs });
  const example = "write a delay such as 10m, or a time such as 2031-01-31T09:00";
  if (time === undefined) throw new BadCombination(`Cannot read ${quoted(text)} as a time: ${example}`);
  if (time < now - 60) throw new BadCombination(`The time ${quoted(text)} has passed: ${example}`);
  if (time > now + MAX_SECONDS + 60) throw new BadCombination(`${quoted(text)} is over 100 years away: ${example}`);
  return time;
}

/**
 * How many of a command line's words, from the first on, make up one time or duration: `10 minutes` is two. It refuses
 * a complete delay that the next words could lengthen, since those may as well begin a message.
 */
export function wordsOfTime(words: readonly string[], { isDuration = false } = {}): number {
  const upTo = (count: number): string => words.slice(0, count).join(" ");
  const counts = words.slice(0, MOST_WORDS).map((_, index) => index + 1);
  const distances = counts.map((count) => match(DISTANCE, upTo(count))?.duration).filter(Boolean);
  if (new Set(distances).size > 1) {
    throw new BadCombination(
      `${quoted(distances.at(-1)!)} can be read two ways: put the whole time in quotes, and any message in its own`,
    );
  }
  // Only capitals make a zone of a separate word: "09:00 est-ce que" has none.
  const isTime = (text: string): boolean => {
    const parts = !isDuration && match(CALENDAR_TIME, text);
    return parts ? !/^[a-z]+$/.test(parts.zone ?? "") || /^(utc|gmt)$/.test(parts.zone!) : !!match(DISTANCE, text);
  };
  return counts.findLast((count) => isTime(upTo(count))) ?? 1;
}

/** Refuses a day that is followed by words such as `9` or `at noon`, which may be its time or the start of a message. */
export function refuseLooseTimeOfDay(time: string, following: readonly string[]): void {
  const [first = "", second = ""] = following, word = first.toLowerCase() === "at" ? second : first;
  const parts = match(CALENDAR_TIME, time);
  if (!parts || parts.hour !== undefined || !LOOSE_TIME_OF_DAY.test(word)) return;
  throw new BadCombination(
    `Cannot read ${quoted(word)} as a time of day: write 09:00 or 9am, or put the message in quotes`,
  );
}

/** Reads the name of a zone, or an offset from UTC. */
export function parseZone(given: string): string {
  const text = given.trim(), [, sign, hours, minutes] = /^(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?$/i.exec(text) ?? [];
  if (/^[a-z]{2,4}$/i.test(text) && !CLEAR_ABBREVIATIONS.test(text)) {
    throw new UserError(
      `The time zone ${quoted(text)} can mean several: write a name such as Europe/London, or an offset such as +01:00`,
    );
  }
  const zone = knownZone(sign ? `${sign}${hours!.padStart(2, "0")}:${minutes ?? "00"}` : text.replace(/^z$/i, "UTC"));
  if (zone) return zone;
  throw new UserError(`Cannot use the time zone ${quoted(text)}: write one such as Europe/Berlin or UTC`);
}

/** The proper spelling of a zone's name or offset, if there is such a zone. */
export function knownZone(name: string): string | undefined {
  try {
    return new Temporal.ZonedDateTime(0n, name).timeZoneId;
  } catch {
    return undefined;
  }
}

/** `direction` is where a bare distance points, and which day a bare time of day is on. */
function read(
  text: string,
  { zone, direction, nowMs }: { zone: DefaultZone; direction: 1 | -1; nowMs: number },
): number | undefined {
  const distance = match(DISTANCE, text);
  if (distance) {
    if (distance.ahead && distance.back) return undefined;
    return nowMs / 1000 + (distance.ahead ? 1 : distance.back ? -1 : direction) * parseDuration(distance.duration!);
  }
  const parts = match(CALENDAR_TIME, text);
  if (!parts) return undefined;
  const now = Temporal.Instant.fromEpochMilliseconds(Math.floor(nowMs)).toZonedDateTimeISO(
    parts.zone ? parseZone(parts.zone) : zone(),
  );
  try {
    const plainTime = timeOfDay(parts), days = DAYS_FROM_TODAY[parts.day?.toLowerCase() ?? "today"];
    const date = days === undefined ? Temporal.PlainDate.from(parts.day!) : now.toPlainDate().add({ days });
    const on = (day: Temporal.PlainDate): number =>
      day.toZonedDateTime({ timeZone: now.timeZoneId, plainTime }).epochMilliseconds / 1000;
    const isOnWrongSide = !parts.day && (on(date) - nowMs / 1000) * direction < 0;
    return on(isOnWrongSide ? date.add({ days: direction }) : date);
  } catch (error) {
    if (error instanceof RangeError) return undefined; // February 31, or 25:00.
    throw error;
  }
}

function timeOfDay({ hour = "0", rest = "", half }: Record<string, string | undefined>): Temporal.PlainTime {
  if (half && (Number(hour) < 1 || Number(hour) > 12)) throw new RangeError("No such hour");
  const hours = half ? Number(hour) % 12 + (half.toLowerCase() === "pm" ? 12 : 0) : hour;
  return Temporal.PlainTime.from(`${String(hours).padStart(2, "0")}${rest || ":00"}`);
}

function match(pattern: string, text: string): Record<string, string | undefined> | undefined {
  return new RegExp(pattern, "i").exec(text.trim().replace(/\s+/g, " "))?.groups;
}
