import { renderDiff } from "../install/diff.ts";
import type { Change } from "../install/plan.ts";

/** What an install or an uninstall did, or would do. It leaves out files' contents, which may hold secrets. */
export interface InstallReport {
  ok: true;
  /** A client's name, or `self`. */
  client: string;
  dry_run: boolean;
  changes: { path: string; action: Change["action"]; note?: string }[];
  notes: string[];
  /** Only for a dry run. */
  diff?: string;
}

/** Sums up some changes. */
export function reportOf(changes: Change[], facts: Pick<InstallReport, "client" | "dry_run" | "notes">): InstallReport {
  return {
    ok: true,
    ...facts,
    changes: changes.map(({ path, action, note }) => ({ path, action, note })),
    diff: facts.dry_run ? renderDiff(changes) : undefined,
  };
}
