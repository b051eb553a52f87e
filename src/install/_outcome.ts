import { removeFile } from "../platform/files.ts";
import { UserError } from "../util/errors.ts";
import { writeBackup } from "./_backup.ts";
import { attempt, draftsOf, probe, readEntry, writeEntry } from "./_disk.ts";
import { type Manifest, saveManifest } from "./_manifest.ts";
import type { Site } from "./_survey.ts";
import { same } from "./_values.ts";
import type { Change } from "./plan.ts";

/** Everything that an install or an uninstall will do, worked out before any of it is done. */
export interface InstallResult {
  sites: Site[];
  /** Outermost first. */
  makeFolders: { path: string; mode?: number }[];
  /** Innermost first. */
  removeFolders: string[];
  /** The manifest to store while files are being written. It stays valid if the process crashes part-way. */
  during?: Manifest;
  manifest?: Manifest;
}

/** Whether a site is to be written. */
export function isChanged(site: Site): boolean {
  return !same(site.before, site.after);
}

/** Converts a result into the list of changes that callers see. */
export function changesOf({ sites, makeFolders, removeFolders }: InstallResult): Change[] {
  return [
    ...makeFolders.map(({ path }): Change => ({ path, kind: "folder", action: "create" })),
    ...sites.map((site): Change => ({
      path: site.path,
      kind: (site.after ?? site.before)?.kind ?? "file",
      action: !isChanged(site) ? "unchanged" : !site.before ? "create" : !site.after ? "remove" : "update",
      before: site.before?.text,
      after: site.after?.text,
      note: site.note,
      isKept: site.isKept,
      backups: site.backups?.map(({ path }) => path),
    })),
    ...removeFolders.map((path): Change => ({ path, kind: "folder", action: "remove" })),
  ];
}

/** Refuses an outcome that changes a read-only file, which a rename would replace without complaint. */
export function refuseReadOnly({ sites }: InstallResult): void {
  const site = sites.find((site) => isChanged(site) && ((site.before?.mode ?? 0o200) & 0o200) === 0);
  if (!site) return;
  throw new UserError(`Cannot edit "${site.path}": it is read-only. Make it writable, then run the command again`);
}

/** Does what an outcome says, once it is clear that all of it can be done. */
export function carryOut(outcome: InstallResult, manifestPath: string): void {
  const changed = outcome.sites.filter(isChanged);
  refuseReadOnly(outcome);
  for (const path of [...changed.map((site) => site.real), ...outcome.makeFolders.map(({ path }) => path)]) probe(path);
  for (const path of [manifestPath, ...outcome.sites.map((site) => site.real)]) draftsOf(path).forEach(removeFile);
  if (changed.length + outcome.makeFolders.length > 0) saveManifest(manifestPath, outcome.during);
  for (const site of outcome.sites) site.backups?.forEach(writeBackup);
  for (const { path, mode } of outcome.makeFolders) {
    attempt("make", path, () => Deno.mkdirSync(path, { mode, recursive: true }));
  }
  for (const { path, real, before, after } of changed) {
    // A running client rewrites its config when it likes, and does not take our lock.
    if (!same(readEntry(real), before)) {
      throw new UserError(`Cannot edit "${path}": another program has just changed it. Run the command again`);
    }
    writeEntry(real, after);
  }
  for (const path of outcome.removeFolders) attempt("remove", path, () => removeFile(path));
  saveManifest(manifestPath, outcome.manifest);
}
