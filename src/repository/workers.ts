import type { Context } from "../identity/context.ts";
import { livenessOf } from "../identity/liveness.ts";
import { exists, mayRead } from "../platform/files.ts";
import { jobWorktrees } from "../store/jobs.ts";
import { listedPeers, type Peer, peerById } from "../store/peers.ts";

/** An agent whose work is in a worktree. */
export interface Worker {
  peer: Peer;
  worktree: string;
  /** If not, it is a job that has ended, and has left its worktree behind. */
  isRunning: boolean;
}

/** A broker's running agents, and those of its ended jobs whose worktrees are still there. */
export function workersIn(context: Context, brokerId: number): Worker[] {
  const { store } = context;
  const ofJobs = new Map(jobWorktrees(store, brokerId).map(({ peerId, worktree }) => [peerId, worktree]));
  const running = listedPeers(store, "unended", brokerId).flatMap((peer) => {
    // An agent with no folder on record has asked for that not to be shown.
    const worktree = ofJobs.get(peer.id) ?? (peer.cwd && peer.worktree);
    if (!worktree || livenessOf(context, peer, { quick: true }) === "dead") return [];
    ofJobs.delete(peer.id);
    return [{ peer, worktree, isRunning: true }];
  });
  const ended = [...ofJobs].filter(([, worktree]) => !mayRead(worktree) || exists(worktree))
    .map(([id, worktree]) => ({ peer: peerById(store, id), worktree, isRunning: false }));
  return [...running, ...ended];
}
