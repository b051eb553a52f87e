import { distance } from "fastest-levenshtein";

/** Up to three names that `typed` may be a typo for, likeliest first. */
export function nearest(typed: string, names: Iterable<string>): string[] {
  const wanted = typed.slice(0, 128).toLowerCase();
  return [...new Set(names)]
    .map((name) => ({ name, edits: name.toLowerCase().includes(wanted) ? 1 : distance(wanted, name.toLowerCase()) }))
    .filter(({ edits }) => edits <= Math.max(2, wanted.length / 3))
    .sort((a, b) => a.edits - b.edits).slice(0, 3).map(({ name }) => name);
}
