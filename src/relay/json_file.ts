import { makePrivateFolder, readText, realPath, writeDurably } from "../platform/files.ts";
import { messageOf, UserError } from "../util/errors.ts";
import { dirname } from "../util/paths.ts";
import * as v from "../util/schema.ts";

/**
 * Reads a JSON file that holds secrets, so errors give a position and never quote the content. A missing or empty file
 * gives `undefined`.
 */
export function readJsonFile<Schema extends v.GenericSchema>(
  path: string,
  { schema, remedy }: { schema: Schema; remedy: string },
): v.InferOutput<Schema> | undefined {
  const text = readText(path);
  if (!text?.trim()) return undefined;
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const place = /line \d+ column \d+/.exec(messageOf(error));
    throw new UserError(
      `"${path}" is not JSON${place ? ` at ${place}` : ""}, which has no comments or final commas: ${remedy}`,
    );
  }
  const parsed = v.safeParse(schema, value, { abortEarly: true });
  if (parsed.success) return parsed.output;
  throw new UserError(`Cannot use ${v.getDotPath(parsed.issues[0]) ?? "what is"} in "${path}": ${remedy}`);
}

/** Replaces a JSON file that only this user may read, through any link to it. */
export function writeJsonFile(path: string, value: unknown): void {
  makePrivateFolder(dirname(path));
  writeDurably(realPath(path), new TextEncoder().encode(`${JSON.stringify(value, null, 2)}\n`));
}
