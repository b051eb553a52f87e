import { renderDiff } from "../../install/diff.ts";
import type { Change } from "../../install/plan.ts";
import type { ProcessRow } from "./_uninstall_processes.ts";

/** What an install or an uninstall did, or would do. It leaves out files' contents, which may hold secrets. */
export interface InstallReport {
  ok: true;
  /** A client's name, or `self`. */
  client: string;
  dry_run: boolean;
  changes: { path: string; action: Change["action"]; note?: string; kept?: true; backups?: string[] }[];
  /** Only for an uninstall. */
  processes?: ProcessRow[];
  notes: string[];
  /** Only for a dry run. */
  diff?: string;
}

/** What a person should know of one change, with where its backups are. */
export function remarkOn({ note, backups = [] }: Pick<Change, "note" | "backups">): string {
  return [note, ...backups.map((path) => `Backup: ${path}`)].filter(Boolean).join(". ");
}

/** Sums up some changes. */
export function reportOf(
  changes: Change[],
  facts: Pick<InstallReport, "client" | "dry_run" | "notes" | "processes">,
): InstallReport {
  return {
    ok: true,
    ...facts,
    changes: changes.map(({ path, action, note, isKept, backups }) => (
      { path, action, note, kept: isKept || undefined, backups: backups?.length ? backups : undefined }
    )),
    diff: facts.dry_run ? renderDiff(changes) : undefined,
  };
}
