import { statOf } from "../../platform/files.ts";
import { unlessMissing } from "../../util/errors.ts";
import { fromBytes } from "./_bytes.ts";
import { MAX_FILE_BYTES } from "./limits.ts";

/** The bytes of one of git's small files; none if it is missing, or if a pipe or a huge file stands in its place. */
export function contentOf(path: string): string {
  const file = statOf(path);
  if (!file?.isFile || file.size > MAX_FILE_BYTES) return "";
  return fromBytes(unlessMissing(() => Deno.readFileSync(path)) ?? new Uint8Array());
}

/** A text that changes when any of these files does. Small ones are read, as two writes can share a time and a size. */
export function versionOf(paths: readonly string[]): string {
  return paths.map((path) => {
    const file = statOf(path);
    if (!file?.isFile) return file?.ino;
    return file.size < 1024 ? `:${contentOf(path)}` : stamp(file);
  }).join("\0");
}

/** A text that changes when a file is written or replaced. */
export function stamp({ ino, size, mtime, ctime }: Deno.FileInfo): string {
  return `${ino} ${size} ${mtime?.getTime()} ${ctime?.getTime()}`;
}

/** What is at a path, which may be a link; `undefined` if there is nothing, or it cannot be reached. */
export function entryAt(path: string): Deno.FileInfo | undefined {
  try {
    return unlessMissing(() => Deno.lstatSync(path));
  } catch {
    return undefined;
  }
}

/** Removes a folder with all that it holds, if it is there. */
export function removeFolder(path: string): void {
  unlessMissing(() => Deno.removeSync(path, { recursive: true }));
}
