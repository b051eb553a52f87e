import { hasReceiver } from "../identity/liveness.ts";
import { exists, mayRead } from "../platform/files.ts";
import { pidExists } from "../platform/processes.ts";
import { jobWorktrees } from "../store/jobs.ts";
import { listedPeers, type Peer, peerById } from "../store/peers.ts";
import { now, type Store } from "../store/store.ts";

/** An agent whose work is in a worktree. */
export interface Worker {
  peer: Peer;
  worktree: string;
  /** If not, it is a job that has ended, and has left its worktree behind. */
  isRunning: boolean;
}

// A session with no process leaves a sign of life once an hour, if it calls c2c at all.
const SECONDS_TO_BELIEVE_IN_A_SILENT_SESSION = 2 * 3600;

/**
 * A broker's running agents, and those of its ended jobs whose worktrees are still there. By default it runs no program
 * to tell who is running.
 */
export function workersOf(
  store: Store,
  brokerId: number,
  isRunning: (peer: Peer) => boolean = (peer) => seemsRunning(store, peer),
): Worker[] {
  const ofJobs = new Map(jobWorktrees(store, brokerId).map(({ peerId, worktree }) => [peerId, worktree]));
  const running = listedPeers(store, "unended", brokerId).flatMap((peer) => {
    // An agent with no folder on record has asked for that not to be shown.
    const worktree = ofJobs.get(peer.id) ?? (peer.cwd && peer.worktree);
    if (!worktree || !isRunning(peer) || peerById(store, peer.id).brokerId !== brokerId) return [];
    ofJobs.delete(peer.id);
    return [{ peer, worktree, isRunning: true }];
  });
  const ended = [...ofJobs].filter(([, worktree]) => !mayRead(worktree) || exists(worktree))
    .map(([id, worktree]) => ({ peer: peerById(store, id), worktree, isRunning: false }));
  return [...running, ...ended];
}

function seemsRunning(store: Store, peer: Peer): boolean {
  if (hasReceiver(store, peer)) return true;
  if (peer.pid === null) return now() - peer.lastActiveAt < SECONDS_TO_BELIEVE_IN_A_SILENT_SESSION;
  return peer.failedChecks === 0 && pidExists(peer.pid);
}
