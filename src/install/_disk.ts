import { exists, namesIn, realPath as followLinks, removeFile, syncPath, writeDurably } from "../platform/files.ts";
import { messageOf, unlessMissing, UserError } from "../util/errors.ts";
import { basename, dirname, resolve } from "../util/paths.ts";
import { lineNumber } from "./_text.ts";

const MAX_MIB = 32;

/** What is at a path. A file's text includes its byte order mark; a link's text is its target. */
export interface Entry {
  kind: "file" | "link";
  text: string;
  mode?: number;
}

/** Whether two entries hold the same, whatever their modes. */
export function sameContent(a: Entry | undefined, b: Entry | undefined): boolean {
  return a?.kind === b?.kind && a?.text === b?.text;
}

/** Runs `action`, and turns a failure of the file system into a refusal that names the path. */
export function attempt<T>(verb: string, path: string, action: () => T): T {
  try {
    return action();
  } catch (cause) {
    if (cause instanceof UserError) throw cause;
    const next = "Check the path, its permissions and the free space, then run the command again";
    throw new UserError(`Cannot ${verb} "${path}": ${messageOf(cause)}. ${next}`, { cause });
  }
}

/** Where a write to `path` would land, through links whose targets may not exist yet. */
export function realPath(path: string): string {
  return attempt("read", path, () => followLinks(path));
}

/** Like {@link realPath}, but a link at `path` itself is not followed. */
export function entryPath(path: string): string {
  return resolve(realPath(dirname(path)), basename(path));
}

/** Reads a link or a text file. */
export function readEntry(path: string): Entry | undefined {
  return attempt("read", path, () => {
    const info = unlessMissing(() => Deno.lstatSync(path));
    if (!info) return undefined;
    if (info.isSymlink) return { kind: "link", text: Deno.readLinkSync(path) };
    if (!info.isFile || info.size > MAX_MIB * 2 ** 20) {
      const problem = info.isFile ? `larger than the limit of ${MAX_MIB} MiB` : "not a file";
      throw new UserError(`Cannot edit "${path}": it is ${problem}. Move it away, then run the command again`);
    }
    return { kind: "file", text: decode(Deno.readFileSync(path), path), mode: info.mode! & 0o7777 };
  });
}

function decode(bytes: Uint8Array, path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch (cause) {
    const text = new TextDecoder().decode(bytes), line = lineNumber(text, text.indexOf("\uFFFD"));
    const next = "Save it as UTF-8 or move it away, then run the command again";
    throw new UserError(`Cannot edit "${path}", line ${line}: it is not UTF-8. ${next}`, { cause });
  }
}

/** The folders that have to be made for `folder` to exist, outermost first. */
export function missingFolders(folder: string): string[] {
  return attempt("read", folder, () => exists(folder)) ? [] : [...missingFolders(dirname(folder)), folder];
}

/**
 * Throws unless a file can be created at `path`. It tries a real write, since permission bits do not reveal read-only
 * mounts or access control lists.
 */
export function probe(path: string): void {
  const draft = draftOf(missingFolders(dirname(path))[0] ?? path);
  attempt("write", path, () => Deno.writeFileSync(draft, new Uint8Array(), { createNew: true }));
  removeFile(draft);
}

/** Replaces or removes what is at `path`, all at once. */
export function writeEntry(path: string, entry: Entry | undefined): void {
  attempt("write", path, () => {
    if (entry?.kind === "file") {
      writeDurably(path, new TextEncoder().encode(entry.text), entry.mode);
      // The umask may have narrowed it. A file that was written in place has kept its mode, and may be another user's.
      if ((Deno.statSync(path).mode! & 0o7777) !== entry.mode) Deno.chmodSync(path, entry.mode!);
      return;
    }
    if (entry) {
      const draft = draftOf(path);
      makeLink(entry.text, draft);
      Deno.renameSync(draft, path);
    } else removeFile(path);
    syncPath(dirname(path));
  });
}

/** Makes a link. `Deno.symlink` needs read and write permissions with no scope, which c2c is never started with. */
export function makeLink(target: string, path: string): void {
  const args = ["-c", 'command -p ln -s -- "$1" "$2"', "sh", target, path];
  const { success, stderr } = new Deno.Command("/bin/sh", { args }).outputSync();
  if (!success) throw new Error(new TextDecoder().decode(stderr).trim());
}

/** The temporary copies of `path` that a crash left behind. */
export function draftsOf(path: string): string[] {
  const isDraft = (name: string): boolean => name.match(/^(.*)\.[\da-f-]{36}\.tmp$/)?.[1] === basename(path);
  return namesIn(dirname(path)).filter(isDraft).map((name) => resolve(dirname(path), name));
}

function draftOf(path: string): string {
  return `${path}.${crypto.randomUUID()}.tmp`;
}
