// A watcher reports on worktrees. The views speak of the agents that work in them.
import type { Context } from "../../identity/context.ts";
import type { Peer } from "../../store/peers.ts";
import { type Conflict, type FileConflict, mirrored } from "../conflicts/findings.ts";
import { workersIn } from "../workers.ts";
import { type WatcherReport, watcherReport } from "./report.ts";

/** One side of a conflict. The base branch has no worktree and no agents. */
export interface Side {
  peers: Peer[];
  worktree?: string;
  branch?: string;
}

/** A conflict between the work of some agents and that of others, or the base branch. */
export interface AgentConflict {
  ours: Side;
  theirs: Side;
  files: FileConflict[];
  /** How many files conflict, which may be more than are named. */
  fileCount: number;
}

/** The conflicts that a broker's watcher last reported, less those of worktrees that everyone has left since. */
export function agentConflictsIn(
  context: Context,
  brokerId: number,
  report: WatcherReport | undefined = watcherReport(context.store, brokerId),
): AgentConflict[] {
  if (!report?.conflicts.length) return [];
  const branches = new Map(report.worktrees.map(({ path, branch }) => [path, branch]));
  const sides = new Map<string, Side>();
  for (const [worktree, workers] of Map.groupBy(workersIn(context, brokerId), ({ worktree }) => worktree)) {
    sides.set(worktree, { peers: workers.map(({ peer }) => peer), worktree, branch: branches.get(worktree) });
  }
  return report.conflicts.flatMap(({ files, moreFiles = 0, ...conflict }) => {
    const ours = sides.get(conflict.ours), other = conflict.theirs;
    const theirs = other.type === "base" ? { peers: [], branch: other.branch } : sides.get(other.path);
    return ours && theirs ? [{ ours, theirs, files, fileCount: files.length + moreFiles }] : [];
  });
}

/** The conflicts that an agent is part of, each from its own side. */
export function conflictsOfAgent(conflicts: readonly AgentConflict[], peerId: number): AgentConflict[] {
  const isOn = ({ peers }: Side): boolean => peers.some(({ id }) => id === peerId);
  return conflicts.flatMap((conflict) => {
    const { ours, theirs, files } = conflict;
    if (isOn(ours)) return [conflict];
    if (!isOn(theirs)) return [];
    const asReported: Conflict = { ours: ours.worktree!, theirs: { type: "worktree", path: theirs.worktree! }, files };
    return [{ ...conflict, ours: theirs, theirs: ours, files: mirrored(asReported, theirs.worktree!).files }];
  });
}
