import { now } from "../store/store.ts";

/** How long ago a time was, in its largest unit that gives at least two. */
export function ageOf(seconds: number): string {
  const age = Math.max(0, now() - seconds);
  const [size, unit] = ([[86_400, "days"], [3600, "h"], [60, "min"]] as const).find(([size]) => age >= 2 * size) ??
    [1, "s"];
  return `${Math.floor(age / size)} ${unit}`;
}
