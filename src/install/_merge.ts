import { isEmpty, isTable, same, valueAt } from "./_values.ts";

/** What an install is to change: the value that is there, and the one that c2c wants. */
export interface Update {
  current: unknown;
  wanted: unknown;
}

/** The wanted value, with whatever the user added, changed or removed since c2c wrote one of `bases`. */
export function merge(bases: unknown[], { current, wanted }: Update): unknown {
  if (bases.some((base) => same(base, current))) return wanted;
  if (!isTable(current) || !(isTable(wanted) || (wanted === undefined && bases.some(isTable)))) return current;
  const entries = Object.keys({ ...wanted as object, ...current }).map((key) => {
    const below = (value: unknown): unknown => valueAt(value, [key]);
    return [key, merge(bases.map(below), { current: below(current), wanted: below(wanted) })];
  });
  const merged = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  return wanted === undefined && isEmpty(merged) ? undefined : merged;
}

/**
 * Whether two hook or server entries have the same `command` and `event`, whatever their other fields. Every client
 * uses these field names.
 */
export function isSameEntry(a: unknown, b: unknown): boolean {
  return isTable(a) && isTable(b) && a.command !== undefined && same([a.command, a.event], [b.command, b.event]);
}
