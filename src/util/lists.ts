const ITEMS_NAMED = 3;

/** The first few of some items, and how many more there are: `a, b, c and 2 more`. `total` counts any not given. */
export function firstOf(
  items: readonly string[],
  { most = ITEMS_NAMED, total = items.length }: { most?: number; total?: number } = {},
): string {
  const named = items.slice(0, most), more = total - named.length;
  return `${named.join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}
