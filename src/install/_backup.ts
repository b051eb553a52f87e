import { makePrivateFolder } from "../platform/files.ts";
import { sha256Hex } from "../util/hash.ts";
import { basename, dirname } from "../util/paths.ts";
import { attempt, type Entry, readEntry, writeEntry } from "./_disk.ts";

/** A copy of something of the user's that is about to be replaced or removed. */
export interface Backup {
  path: string;
  /** A file's text or a link's target. */
  text: string;
}

/** Where backups go: beside the manifests, since a client may load any file that lies among its own. */
export function backupFolder(manifests: string): string {
  return `${dirname(manifests)}/backups`;
}

/** The first numbered name for a copy of `source` that `isFree` accepts. */
export function backupPath(source: string, options: { folder: string; isFree(path: string): boolean }): string {
  // Many files share a name, such as every client's SKILL.md.
  const stem = `${options.folder}/${basename(source)}.${sha256Hex(source).slice(0, 6)}`;
  for (let copy = 1;; copy++) if (options.isFree(`${stem}.${copy}`)) return `${stem}.${copy}`;
}

/** Names a backup for each of the entries that were at `source`. An existing backup with the same text is reused. */
export function planBackups(entries: Entry[], { source, folder }: { source: string; folder: string }): Backup[] {
  const backups: Backup[] = [];
  for (const text of new Set(entries.map(({ text }) => text))) {
    const isFree = (path: string): boolean => {
      const found = readEntry(path);
      return !backups.some((other) => other.path === path) &&
        (!found || (found.kind === "file" && found.text === text));
    };
    backups.push({ path: backupPath(source, { folder, isFree }), text });
  }
  return backups;
}

/** Writes a backup that only this user can read, since a config may hold secrets. */
export function writeBackup({ path, text }: Backup): void {
  attempt("write", path, () => makePrivateFolder(dirname(path)));
  writeEntry(path, { kind: "file", text, mode: 0o600 });
}
