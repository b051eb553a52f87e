import { namesIn, readText, stampOf, statOf } from "../../platform/files.ts";
import type { Store } from "../../store/store.ts";
import { hasWatcher, watcherReportFile } from "../../store/watchers.ts";
import { firstOf } from "../../util/lists.ts";
import { dirname } from "../../util/paths.ts";
import * as v from "../../util/schema.ts";
import type { Conflict, ConflictKind, WorktreeFindings } from "../conflicts/findings.ts";

/** What a watcher knows, for the views that cannot spend the time of a check. */
export interface WatcherReport {
  worktrees: Pick<WorktreeFindings, "path" | "branch" | "skipped" | "problem">[];
  conflicts: Conflict[];
  /** Why nothing at all can be checked, with what to do about that. */
  problem?: string;
}

const MAX_REPORT_BYTES = 32 * 1024 * 1024;
const KINDS: ConflictKind[] = ["content", "add/add", "modify/delete", "rename", "binary", "submodule", "type"];

/**
 * The latest report of a broker's watcher. There is none unless that is running, since it could be out of date. Agents
 * can write the file, so one that is no report gives only a `problem`.
 */
export function watcherReport(store: Store, brokerId: number): WatcherReport | undefined {
  const path = watcherReportFile(store, brokerId);
  try {
    const file = hasWatcher(store, brokerId) ? statOf(path) : undefined;
    if (!file) return undefined;
    // Reading a pipe would never end.
    if (file.isFile && file.size <= MAX_REPORT_BYTES) {
      const text = readText(path);
      return text ? v.parse(reportSchema(), JSON.parse(text), { abortEarly: true }) : undefined;
    }
  } catch {
    // Whatever is wrong with it, the remedy is the same.
  }
  return {
    worktrees: [],
    conflicts: [],
    problem: `The watcher's report ${path} is damaged, until its findings next change`,
  };
}

/** A sentence for each thing that a watcher could not check. */
export function problemsIn({ problem, worktrees }: WatcherReport): string[] {
  return [
    problem,
    ...worktrees.flatMap(({ path, problem, skipped }) => [
      problem && `${path} is not checked: ${problem}`,
      skipped.length > 0 && `Too large to check in ${path}: ${firstOf(skipped)}`,
    ]),
  ].filter((text) => typeof text === "string");
}

/** A text that changes whenever any watcher writes its report, which it does with no commit to the store. */
export function reportsRevision(store: Store): string {
  const folder = dirname(watcherReportFile(store, 0));
  return namesIn(folder).filter((name) => name.endsWith(".json")).map((name) => stampOf(`${folder}/${name}`)).join();
}

function reportSchema(): v.GenericSchema<WatcherReport> {
  const text = v.string(), optionalText = v.optional(text), count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
  const excerpt = v.object({ start: count, count, text, isCut: v.optional(v.literal(true)) });
  const hunks = v.array(v.object({ ours: excerpt, theirs: excerpt }));
  return v.object({
    worktrees: v.array(v.object({ path: text, branch: optionalText, skipped: v.array(text), problem: optionalText })),
    conflicts: v.array(v.object({
      ours: text,
      theirs: v.union([
        v.object({ type: v.literal("worktree"), path: text }),
        v.object({ type: v.literal("base"), branch: text }),
      ]),
      files: v.array(v.object({ path: text, theirPath: optionalText, kind: v.picklist(KINDS), hunks })),
      moreFiles: v.optional(count),
    })),
    problem: optionalText,
  });
}
