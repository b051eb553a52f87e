import { readText } from "../../platform/files.ts";
import type { Store } from "../../store/store.ts";
import { hasWatcher, watcherReportFile } from "../../store/watchers.ts";
import type { Conflict, WorktreeFindings } from "../conflicts/findings.ts";

/** What a watcher knows, for the views that cannot spend the time of a check. */
export interface WatcherReport {
  worktrees: Pick<WorktreeFindings, "path" | "branch" | "skipped" | "problem">[];
  conflicts: Conflict[];
  /** Why nothing at all can be checked, with what to do about that. */
  problem?: string;
}

/** The latest report of a broker's watcher. There is none unless that is running, since it could be out of date. */
export function watcherReport(store: Store, brokerId: number): WatcherReport | undefined {
  const text = hasWatcher(store, brokerId) ? readText(watcherReportFile(store, brokerId)) : undefined;
  return text ? JSON.parse(text) : undefined;
}
