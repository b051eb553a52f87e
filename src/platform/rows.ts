import { readText } from "./files.ts";

/** A JSON object from another program, which may hold anything. */
export type Row = Record<string, unknown>;

/** A field that should be text. */
export function text(row: Row, key: string): string | undefined {
  return typeof row[key] === "string" ? row[key] : undefined;
}

/** A field that should be a number. */
export function number(row: Row, key: string): number | undefined {
  return typeof row[key] === "number" ? row[key] : undefined;
}

/**
 * Hands each object in a JSON or JSON-lines file to `take`, which says whether it could use it. One bad row does
 * not spoil the rest: it is reported, and stays in the file.
 */
export function forEachRow(path: string, take: (row: Row) => boolean, warn?: (text: string) => void): void {
  const skipped = rowsIn(path).filter((row) => !(isRow(row) && take(row))).length;
  if (skipped > 0) warn?.(`Skipped ${skipped} malformed row(s) while importing "${path}"; the original is kept`);
}

/** Every top-level item of a JSON or JSON-lines file, whatever its type; `null` for one that does not parse. */
export function rowsIn(path: string): unknown[] {
  const content = readText(path) ?? "";
  return (path.endsWith(".jsonl") ? content.split("\n") : [content]).filter((part) => part.trim()).flatMap(parseOrNull);
}

/** Whether a value has fields to read. */
export function isRow(value: unknown): value is Row {
  return typeof value === "object" && value !== null;
}

/** The value of some JSON; `null` if it does not parse. */
export function parseOrNull(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return null;
  }
}
