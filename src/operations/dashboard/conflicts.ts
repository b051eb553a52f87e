import { listClaims } from "../../coordination/claims_overview.ts";
import type { FileConflict, Hunk } from "../../repository/conflicts/findings.ts";
import {
  type AgentConflict,
  agentConflictsIn,
  conflictsOfAgent,
  type Side,
} from "../../repository/watcher/agent_conflicts.ts";
import { problemsIn, watcherReport } from "../../repository/watcher/report.ts";
import { allBrokers } from "../../store/overview.ts";
import type { Peer } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import * as v from "../../util/schema.ts";
import { present } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import type { ClaimSummary, ConflictDetail, ConflictReport, ConflictSide, ConflictSummary, Party } from "./views.ts";

const CONFLICTS_SHOWN = 50;
const FILES_SHOWN = 30;
const HUNKS_SHOWN = 10;
const PROBLEMS_SHOWN = 20;
// An answer must fit through the relay.
const CODE_CHARACTERS = 200_000;

/** The conflicts of every repository, or those of one agent, down to their lines. */
export const conflicts = operation({
  name: "conflicts",
  description: "The merge conflicts that the watchers last reported, with both sides' lines.",
  input: v.object({ peer_id: v.optional(v.number()) }),
  run(call, { peer_id }): ConflictReport {
    const watched = allBrokers(call.store).flatMap(({ id }) => {
      const report = watcherReport(call.store, id);
      return report ? [{ id, report }] : [];
    });
    const found = watched.flatMap(({ id, report }) => {
      const all = agentConflictsIn(call, id, report);
      return (peer_id === undefined ? all : conflictsOfAgent(all, peer_id)).map((conflict) => ({ id, conflict }));
    });
    const shown = found.slice(0, CONFLICTS_SHOWN);
    return {
      conflicts: shown.map(({ id, conflict }) => ({
        ...summaryOf(conflict, id),
        files: filesWithin(conflict.files, CODE_CHARACTERS / shown.length),
      })),
      conflicts_total: found.length,
      watched: watched.reduce((sum, { report }) => sum + report.worktrees.length, 0),
      problems: watched.flatMap(({ report }) => problemsIn(report)).slice(0, PROBLEMS_SHOWN),
    };
  },
});

/** Who conflicts with whom in some brokers. It holds no code. */
export function conflictSummaries(call: Call, brokerIds: readonly number[]): ConflictSummary[] {
  return brokerIds.flatMap((id) => agentConflictsIn(call, id).map((conflict) => summaryOf(conflict, id)));
}

/** The claims of some brokers. */
export function claimSummaries(store: Store, brokerIds: readonly number[]): ClaimSummary[] {
  return listClaims(store, brokerIds).map(({ id, peer, target, state, since, expiresAt, ahead }) => ({
    id,
    agent: partyOf(peer),
    target,
    state,
    since,
    waits_for: ahead.map(partyOf),
    ...present({ expires_at: expiresAt }),
  }));
}

function partyOf({ id, alias }: Peer): Party {
  return { id, alias };
}

function summaryOf({ ours, theirs, fileCount }: AgentConflict, broker_id: number): ConflictSummary {
  return { broker_id, ours: sideOf(ours), theirs: sideOf(theirs), files_total: fileCount };
}

function sideOf({ peers, worktree, branch }: Side): ConflictSide {
  return { agents: peers.map(partyOf), worktree, branch };
}

/** The first files, with as many of their first hunks as there is room for. */
function filesWithin(files: readonly FileConflict[], room: number): ConflictDetail["files"] {
  const fits = ({ ours, theirs }: Hunk): boolean => (room -= ours.text.length + theirs.text.length) >= 0;
  return files.slice(0, FILES_SHOWN)
    .map((file) => ({ ...file, hunks: file.hunks.slice(0, HUNKS_SHOWN).filter(fits), hunks_total: file.hunks.length }));
}
