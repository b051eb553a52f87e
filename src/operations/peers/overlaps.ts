// Conflicts and claims, as `list` and `statusline` give them. A model reads these, so they are kept short.
import { type AgentConflict, agentConflictsIn, conflictsOfAgent } from "../../repository/watcher/agent_conflicts.ts";
import { type Claim, claimsIn } from "../../store/claims.ts";
import type { Peer } from "../../store/peers.ts";
import { present } from "../fields.ts";
import type { Call } from "../operation.ts";

/** A conflict `with` the agents of another worktree, or with the `base` branch. */
export interface ConflictRow {
  with?: string[];
  base?: string;
  files: string[];
  more_files?: number;
}

/** The targets that are held, and those that are queued for. An empty list is left out. */
export interface ClaimFields {
  claims?: string[];
  queued_for?: string[];
}

/** Where an agent's work meets that of others. */
export interface Overlaps extends ClaimFields {
  conflicts?: ConflictRow[];
}

const FILES_NAMED = 3;

/** Tells agents' conflicts and claims. It reads those of each broker once, and runs no check. */
export function overlapsReader(call: Call): (peer: Peer) => Overlaps {
  const ofBrokers = new Map<number, { conflicts: AgentConflict[]; claims: Claim[] }>();
  return ({ id, brokerId }) => {
    const all = ofBrokers.get(brokerId) ??
      { conflicts: agentConflictsIn(call, brokerId), claims: claimsIn(call.store, brokerId) };
    ofBrokers.set(brokerId, all);
    return {
      ...present({ conflicts: unlessEmpty(conflictsOfAgent(all.conflicts, id).map(conflictRow)) }),
      ...claimFields(all.claims.filter(({ peerId }) => peerId === id)),
    };
  };
}

/** A conflict as its first side sees it. */
export function conflictRow({ theirs, files, fileCount }: AgentConflict): ConflictRow {
  return {
    ...theirs.worktree ? { with: theirs.peers.map(({ alias }) => alias) } : { base: theirs.branch },
    files: files.slice(0, FILES_NAMED).map(({ path }) => path),
    ...fileCount > FILES_NAMED && { more_files: fileCount - FILES_NAMED },
  };
}

/** Some claims, by their targets. */
export function claimFields(claims: readonly Claim[]): ClaimFields {
  const { held, queued } = Object.groupBy(claims, ({ state }) => state);
  return present({ claims: held?.map(({ target }) => target), queued_for: queued?.map(({ target }) => target) });
}

function unlessEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}
