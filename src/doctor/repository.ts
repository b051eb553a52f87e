// What stands between the agents of a repository. None of it is a fault of c2c's, so every finding is a warning.
import { listClaims } from "../coordination/claims_overview.ts";
import type { Context } from "../identity/context.ts";
import { type FileConflict, rangeOf, rangeText } from "../repository/conflicts/findings.ts";
import { gitProblem } from "../repository/conflicts/git_version.ts";
import { type AgentConflict, agentConflictsIn, type Side } from "../repository/watcher/agent_conflicts.ts";
import { isWatcherWanted } from "../repository/watcher/need.ts";
import { problemsIn, watcherReport } from "../repository/watcher/report.ts";
import { brokerById } from "../store/brokers.ts";
import { listedPeers } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { hasWatcher } from "../store/watchers.ts";
import { firstOf } from "../util/lists.ts";
import { ageOf } from "./age.ts";
import type { Finding } from "./check.ts";

/** The conflicts, the watchers and the queued claims of every repository in which an agent runs. */
export function judgeRepositories(context: Context): Finding[] {
  const { store } = context;
  const brokerIds = [...new Set(listedPeers(store, "unended").map(({ brokerId }) => brokerId))];
  const needing = brokerIds.filter((id) => hasWatcher(store, id) || isWatcherWanted(context, id));
  const needsGit = needing.length > 0 || context.repository.path !== undefined;
  const oldGit = needsGit ? gitProblem() : undefined;
  return [
    ...oldGit
      ? [warning("OLD_GIT", oldGit, "The rest of c2c works without it")]
      : needing.flatMap((id) => judgeWatcher(context, id)),
    ...judgeQueues(store, brokerIds),
  ];
}

function judgeWatcher(context: Context, brokerId: number): Finding[] {
  const { store } = context, { repoPath, root } = brokerById(store, brokerId), place = repoPath ?? root;
  if (!hasWatcher(store, brokerId)) {
    const remedy = "An agent's next prompt there starts the watcher, and `c2c conflicts` checks now";
    return [warning("UNWATCHED", `Nothing is watching ${place} for conflicts`, remedy)];
  }
  const report = watcherReport(store, brokerId);
  if (!report) return [{ status: "ok", message: `The watcher of ${place} is running, and has not reported yet` }];
  const findings = [
    ...agentConflictsIn(context, brokerId, report).map((conflict) => conflictFinding(conflict, place)),
    ...problemsIn(report).map((problem) =>
      warning("UNCHECKED", problem, "A conflict there goes unnoticed until the merge. `c2c conflicts` checks again")
    ),
  ];
  return findings.length > 0 ? findings : [{ status: "ok", message: `No conflicts in ${place}` }];
}

function conflictFinding({ ours, theirs, files, fileCount }: AgentConflict, place: string): Finding {
  const aliasesOf = ({ peers }: Side): string => peers.map(({ alias }) => alias).join(", ");
  const [other, step] = theirs.worktree
    ? [aliasesOf(theirs), "Have them agree on which change stays"]
    : [`branch ${theirs.branch}`, `Have ${aliasesOf(ours)} merge that branch, or rebase onto it`];
  return warning(
    "CONFLICT",
    `${aliasesOf(ours)} conflicts with ${other} in ${firstOf(files.map(whereIn), { total: fileCount })}`,
    `${step}. \`c2c conflicts\` in ${place} shows the lines`,
  );
}

function whereIn({ path, kind, hunks: [first] }: FileConflict): string {
  return first ? `${path}:${rangeText(rangeOf(first.ours))}` : `${path} (${kind})`;
}

function judgeQueues(store: Store, brokerIds: readonly number[]): Finding[] {
  return listClaims(store, brokerIds).filter(({ state }) => state === "queued").map(
    ({ peer, target, since, ahead }) => {
      const behind = ahead.length > 0 ? `, behind ${ahead.map(({ alias }) => alias).join(", ")}` : "";
      return warning(
        "QUEUED",
        `${peer.alias} has been queued for ${target} for ${ageOf(since)}${behind}`,
        "It is woken at its turn. If that takes too long, ask the holder to run `c2c release`",
      );
    },
  );
}

function warning(code: string, message: string, remedy: string): Finding {
  return { status: "warning", code, message, remedy };
}
