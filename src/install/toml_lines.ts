import { type Item, outline } from "./_toml_outline.ts";

/** The line of a valid TOML text on which a key is written or, for one that is missing, the table that lacks it. */
export function lineOf(text: string, at: readonly (string | number)[]): number {
  const withInner = (item: Item): Item[] => [item, ...item.items?.flatMap(withInner) ?? []];
  const places = outline(text).flatMap((section) => [section, ...section.pairs.flatMap(withInner)]);
  for (let path = at; path.length > 0; path = path.slice(0, -1)) {
    const place = places.find((each) => path.every((key, index) => each.at[index] === key));
    if (place) return text.slice(0, place.start).split("\n").length;
  }
  return 1;
}
