import type { Peer } from "../../store/peers.ts";

/** What hooks and the receiver note about a thread. Each prompt starts it afresh. */
export interface ThreadState {
  /** The file in which Codex records the thread. */
  transcript?: string;
  /** When Esc paused its queue, in seconds since the epoch. */
  pausedAt?: number;
  /** What its receiver found to be in the way of a wake. */
  obstacle?: string;
  /** Its server says that a dialog for approval is open. */
  isAsking?: boolean;
}

/** The route of a thread that is on no server within reach. */
export const POLLED_QUEUE = "Codex's queue, which it looks at every 10 s";

/** The route of a managed instance. */
export const MANAGED_QUEUE = "Codex's queue, through its app-server";

/** Upstream's words for a managed instance whose terminal has no thread open. */
export const NO_THREAD = "app-server (degraded: no thread loaded)";

/** The notes on a peer's thread. */
export function stateOf(peer: Peer): ThreadState {
  return JSON.parse(peer.clientState ?? "{}");
}

/** Whether a thread waits for approval. Codex's hook for that fires also when no person is asked, and has no end. */
export function activityOf(peer: Peer): "waiting_for_approval" | undefined {
  return peer.busy && stateOf(peer).isAsking ? "waiting_for_approval" : undefined;
}

/** Why a thread will not wake, if its notes tell. */
export function obstacleOf(peer: Peer): string | undefined {
  if (peer.wakeRoute === null) return undefined;
  if (peer.wakeRoute === MANAGED_QUEUE && peer.nativeId === null) {
    return `it is at "${NO_THREAD}", and the mail follows once its terminal opens one`;
  }
  const { pausedAt, obstacle } = stateOf(peer);
  const isStuck = pausedAt !== undefined && peer.wakeRoute === POLLED_QUEUE;
  return isStuck ? "Esc has paused its queue until somebody types a prompt there" : obstacle;
}
