import { BadCombination } from "../util/errors.ts";
import { knownZone } from "../util/moment.ts";
import { quoted } from "../util/names.ts";

/** The last day that a date with four digits can name in every zone. A store may hold later times. */
export const LATEST_TIME: number = Date.UTC(9999, 11, 30) / 1000;

// POSIX writes a name, then the hours west of Greenwich.
const FIXED_OFFSET = /^(?:[a-z]{3,}|<[^>]+>)([+-]?)(\d{1,2})(?::(\d\d))?(?::00)?$/i;

/** The zone that times are typed and shown in. It throws if `TZ` names one that c2c cannot follow. */
export function localZone(): string {
  const given = Deno.env.get("TZ"), name = given?.trim().replace(/^:/, "").replace(/^.*\/zoneinfo\/(posix\/)?/, "");
  if (name === undefined) return systemZone();
  if (name === "") return "UTC";
  if (name === "/etc/localtime") {
    Deno.env.delete("TZ");
    const zone = systemZone();
    Deno.env.set("TZ", given!);
    return zone;
  }
  const [, sign, hours, minutes = "00"] = FIXED_OFFSET.exec(name) ?? [];
  const zone = knownZone(
    hours === undefined ? name : `${sign === "-" ? "+" : "-"}${hours.padStart(2, "0")}:${minutes}`,
  );
  if (zone) return zone;
  throw new BadCombination(
    `Cannot follow the time zone in TZ, ${quoted(given!)}: set TZ to a name such as Europe/Berlin, or give the zone`,
  );
}

/** A time, in seconds since the epoch, as the local `2031-01-31 09:00:00`. */
export function localTime(seconds: number): string {
  const date = new Date(Math.min(Math.max(seconds || 0, 0), LATEST_TIME) * 1000);
  return new Date(date.getTime() + offsetMsAt(date)).toISOString().slice(0, 19).replace("T", " ");
}

function offsetMsAt(date: Date): number {
  try {
    // `Date` knows the system's zone, but only some of the forms of `TZ`.
    if (Deno.env.has("TZ")) return date.toTemporalInstant().toZonedDateTimeISO(localZone()).offsetNanoseconds / 1e6;
  } catch {
    // A time is better shown in the wrong zone than not at all.
  }
  return -date.getTimezoneOffset() * 60_000;
}

function systemZone(): string {
  return knownZone(Temporal.Now.timeZoneId()) ?? "UTC";
}
