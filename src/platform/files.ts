import { unlessMissing } from "../util/errors.ts";
import { basename, dirname, resolve } from "../util/paths.ts";

/** Whether anything is at `path`. */
export function exists(path: string): boolean {
  return unlessMissing(() => Deno.statSync(path)) !== undefined;
}

/** Whether a file was last written before a time, in seconds since the epoch. */
export function isOlderThan(path: string, time: number): boolean {
  return (unlessMissing(() => Deno.statSync(path).mtime?.getTime()) ?? Infinity) < time * 1000;
}

/** What is at `path`, or `undefined` if it is missing or out of reach. */
export function statOf(path: string): Deno.FileInfo | undefined {
  try {
    return unlessMissing(() => Deno.statSync(path));
  } catch {
    return undefined;
  }
}

/** A text that changes when a file is written or replaced, or `undefined` if it is missing or out of reach. */
export function stampOf(path: string): string | undefined {
  const info = statOf(path);
  return info && `${info.ino} ${info.size} ${info.mtime?.getTime()}`;
}

/** The names in a folder, sorted; none if it does not exist. */
export function namesIn(folder: string): string[] {
  return unlessMissing(() => Array.from(Deno.readDirSync(folder), (entry) => entry.name).sort()) ?? [];
}

/** A file's text without a byte order mark, or `undefined` if there is no such file. */
export function readText(path: string): string | undefined {
  return unlessMissing(() => new TextDecoder().decode(Deno.readFileSync(path)));
}

/** Where `path` leads, through links whose targets may not exist yet. */
export function realPath(path: string): string {
  const real = unlessMissing(() => Deno.realPathSync(path));
  if (real !== undefined) return real;
  const entry = resolve(realPath(dirname(path)), basename(path));
  const target = unlessMissing(() => Deno.readLinkSync(entry));
  return target === undefined ? entry : realPath(resolve(dirname(entry), target));
}

/**
 * Seeks to the end of an open file, and returns its size. `file.stat()` would check Deno's permissions again, against
 * the real path, and so fail for a file that was reached through a link.
 */
export function seekToEnd(file: Deno.FsFile): number {
  return file.seekSync(0, Deno.SeekMode.End);
}

/** Writes all of `bytes`, of which one write may take only a part. */
export function writeAll(stream: Pick<Deno.FsFile, "writeSync">, bytes: Uint8Array): void {
  for (let written = 0; written < bytes.length;) written += stream.writeSync(bytes.subarray(written));
}

/** Removes a file if it is there. */
export function removeFile(path: string): void {
  unlessMissing(() => Deno.removeSync(path));
}

/**
 * Makes a folder, and its parents, that only this user can enter. The parent of each new folder is synced if this
 * process may read it, since a power cut that lost the folder would lose every synced file inside it.
 */
export function makePrivateFolder(path: string): void {
  const parents: string[] = [];
  for (let folder = path; mayRead(dirname(folder)) && !exists(folder); folder = dirname(folder)) {
    parents.push(dirname(folder));
  }
  Deno.mkdirSync(path, { recursive: true, mode: 0o700 });
  try {
    for (const parent of parents) unlessMissing(() => syncPath(parent));
  } catch (error) {
    if (!(error instanceof Deno.errors.PermissionDenied)) throw error;
  }
}

/** Whether this process has kept the permission to read a path. */
export function mayRead(path: string): boolean {
  return Deno.permissions.querySync({ name: "read", path }).state === "granted";
}

/** Opens a file that only this user can read, making it and its folder if need be. */
export function openPrivate(path: string): Deno.FsFile {
  const open = (): Deno.FsFile => Deno.openSync(path, { read: true, write: true, create: true, mode: 0o600 });
  const file = unlessMissing(open);
  if (file) return file;
  makePrivateFolder(dirname(path));
  return open();
}

/** Flushes a file or a folder to the disk. */
export function syncPath(path: string): void {
  using file = Deno.openSync(path);
  file.syncSync();
}

/**
 * Replaces `path` all at once. After a crash it holds the old bytes or the new, never a mix. The exception is a file
 * that is a mount point, as in a container, which can only be written in place. A crash then leaves the draft beside it.
 */
export function writeDurably(path: string, bytes: Uint8Array, mode: number = 0o600): void {
  const draft = `${path}.${crypto.randomUUID()}.tmp`;
  try {
    Deno.writeFileSync(draft, bytes, { createNew: true, mode });
    syncPath(draft);
    Deno.renameSync(draft, path);
  } catch (error) {
    if ((error as { code?: string }).code !== "EBUSY") throw error;
    overwrite(path, bytes);
  } finally {
    removeFile(draft);
  }
  syncPath(dirname(path));
}

// The file is cut to its new length only afterwards, so that a full disk does not leave it empty.
function overwrite(path: string, bytes: Uint8Array): void {
  using file = Deno.openSync(path, { write: true });
  writeAll(file, bytes);
  file.truncateSync(bytes.length);
  file.syncSync();
}
