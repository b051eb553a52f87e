import { namesIn } from "../platform/files.ts";

/** What is at each path below a folder: its kind, its mode and its content. */
export type FolderSnapshot = ReadonlyMap<string, string>;

/** Reads every file below a folder. It follows no link. */
export function snapshotOf(folder: string): FolderSnapshot {
  return new Map(pathsBelow(folder).map((path) => [path, describe(path)]));
}

/** Whether a folder holds just what it did. It stops at the first difference, and throws for what it cannot read. */
export function matchesSnapshot(folder: string, snapshot: FolderSnapshot): boolean {
  let count = 0;
  for (const path of pathsBelow(folder)) {
    if (!snapshot.has(path) || snapshot.get(path) !== describe(path)) return false;
    count++;
  }
  return count === snapshot.size;
}

function* pathsBelow(folder: string): Generator<string> {
  for (const name of namesIn(folder)) {
    const path = `${folder}/${name}`;
    yield path;
    if (Deno.lstatSync(path).isDirectory) yield* pathsBelow(path);
  }
}

function describe(path: string): string {
  const { mode, isFile, isSymlink } = Deno.lstatSync(path);
  return `${mode} ${isFile ? digestOf(path) : isSymlink ? Deno.readLinkSync(path) : ""}`;
}

const chunk = new Uint8Array(64 * 1024);

function digestOf(path: string): string {
  // The hash is native, since a checkout can be large. It is loaded here because a static import would slow down every
  // command that is bundled with `spawn`.
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  using file = Deno.openSync(path);
  for (let size; (size = file.readSync(chunk)) !== null;) hash.update(chunk.subarray(0, size));
  return hash.digest("base64");
}
