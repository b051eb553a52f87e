const ITEMS_NAMED = 3;

/** The first few of some items, and how many more there are: `a, b, c and 2 more`. */
export function firstOf(items: readonly string[], total: number = items.length): string {
  const named = items.slice(0, ITEMS_NAMED), more = total - named.length;
  return `${named.join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}
