/** The keys and indices that lead to a value in a config. */
export type KeyPath = (string | number)[];

/** Whether `value` has named keys: not an array, and not one of TOML's dates. */
export function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

/** The children of a table or an array; none for any other value. */
export function childrenOf(value: unknown): unknown[] {
  return isTable(value) || Array.isArray(value) ? Object.values(value) : [];
}

/** Whether `value` is a table or an array with nothing in it. */
export function isEmpty(value: unknown): boolean {
  return (isTable(value) || Array.isArray(value)) && childrenOf(value).length === 0;
}

/** The value at a key path, if there is one. */
export function valueAt(root: unknown, at: KeyPath): unknown {
  return at.reduce<unknown>(
    (value, key) => value && Object.hasOwn(value, key) ? (value as Record<string, unknown>)[key] : undefined,
    root,
  );
}

/** `value` inside one table for each of `keys`. */
export function nest(keys: KeyPath, value: unknown): unknown {
  return keys.reduceRight((inner, key) => ({ [key]: inner }), value);
}

/** Whether `at` is `prefix` or lies below it. */
export function startsWith(at: KeyPath, prefix: KeyPath): boolean {
  return prefix.every((key, index) => key === at[index]);
}

/** A table without some of its keys; any other value as it is. */
export function omit(value: unknown, keys: string[] = []): unknown {
  return isTable(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => !keys.includes(key))) : value;
}

/** A text that two values share if they would be stored alike, whatever the order of their keys. */
export function fingerprint(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(fingerprint)}]`;
  if (!isTable(value)) {
    return typeof value === "string" || value instanceof Date ? JSON.stringify(value) : String(value);
  }
  const keys = Object.keys(value).filter((key) => value[key] !== undefined).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${fingerprint(value[key])}`)}}`;
}

/** Whether two values would be stored alike. */
export function same(a: unknown, b: unknown): boolean {
  return a === b || fingerprint(a) === fingerprint(b);
}
