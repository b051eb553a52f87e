import { exists, makePrivateFolder, syncPath, writeDurably } from "../platform/files.ts";
import { gitEntryIn } from "../platform/git_head.ts";
import { unlessMissing, UserError } from "../util/errors.ts";
import { dirname } from "../util/paths.ts";
import type * as v from "../util/schema.ts";
import { shellCommand } from "../util/shell.ts";
import { checked } from "./protocol.ts";

// A full inbox of the longest messages is well below this limit.
const MAX_FILE_BYTES = 8 * 1024 * 1024;

/** Refuses a path that is, or would be, in a Git working tree, from where it could be committed. */
export function requireOutsideGit(path: string): void {
  let existing = path;
  while (!exists(existing)) existing = dirname(existing);
  for (let folder = Deno.realPathSync(existing);; folder = dirname(folder)) {
    if (Deno.statSync(folder).isDirectory && gitEntryIn(folder)) {
      throw new UserError(`Cannot use ${path}: it is in the Git repository ${folder}. Choose a place outside Git`);
    }
    if (folder === "/") return;
  }
}

function requireOwnerOnly(path: string, type: "file" | "folder"): Deno.FileInfo {
  const info = unlessMissing(() => Deno.statSync(path));
  if (!info) throw new UserError(`There is no ${type} ${path}: check the path`);
  if (!(type === "file" ? info.isFile : info.isDirectory)) {
    throw new UserError(`Cannot use ${path}: give a regular ${type}`);
  }
  if (info.uid !== Deno.uid()) throw new UserError(`Cannot use ${path}: it is another user's. Use one of your own`);
  if (info.mode! & 0o077) {
    const remedy = shellCommand(["chmod", type === "file" ? "600" : "700", path]);
    throw new UserError(`Cannot use ${path}: others have access to it. Run \`${remedy}\``);
  }
  return info;
}

/** Refuses a folder that is not this user's alone, or is in Git. */
export function requirePrivateFolder(path: string): void {
  requireOwnerOnly(path, "folder");
  requireOutsideGit(path);
}

/** Creates an owner-only folder outside Git, or checks that the existing folder is one. */
export function ensurePrivateFolder(path: string): void {
  requireOutsideGit(path);
  if (!exists(path)) makePrivateFolder(path);
  requireOwnerOnly(path, "folder");
  syncPath(dirname(path));
}

/** The text of an owner-only file. */
export function readPrivateText(path: string): string {
  if (requireOwnerOnly(path, "file").size > MAX_FILE_BYTES) {
    throw new UserError(`Cannot use ${path}: it is over the limit of ${MAX_FILE_BYTES} bytes. Check the path`);
  }
  const bytes = Deno.readFileSync(path);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new UserError(`Cannot use ${path}: it is not UTF-8. Save it as that`);
  }
}

/** The JSON in an owner-only file outside Git. */
export function readPrivateJson<Schema extends v.GenericSchema>(path: string, schema: Schema): v.InferOutput<Schema> {
  const text = readPrivateText(path);
  requireOutsideGit(path);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    // The parser's own message would quote the file, which may hold a secret.
    throw new UserError(`Cannot use ${path}: it is not JSON. Write one object, with no comments or trailing commas`);
  }
  return checked(schema, value, (problem) => new UserError(`Cannot use ${path}: ${problem}`));
}

/** Replaces an owner-only file of JSON, all at once. */
export function writePrivateJson(path: string, value: unknown): void {
  writeDurably(path, new TextEncoder().encode(`${JSON.stringify(value, null, 2)}\n`));
}

/** Creates an owner-only JSON file unless it exists, and says whether it did. Of concurrent callers, one wins. */
export function createPrivateJson(path: string, value: unknown): boolean {
  const draft = `${path}.${crypto.randomUUID()}.new`;
  writePrivateJson(draft, value);
  try {
    Deno.linkSync(draft, path);
    return true;
  } catch (error) {
    if (error instanceof Deno.errors.AlreadyExists) return false;
    throw error;
  } finally {
    Deno.removeSync(draft);
    syncPath(dirname(path));
  }
}
