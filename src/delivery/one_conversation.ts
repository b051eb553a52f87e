import type { Context } from "../identity/context.ts";
import { isSameProcess } from "../platform/pid_space.ts";
import { isEnded, type Peer, peersInProcess } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import type { SessionFacts } from "./client.ts";
import { endSession } from "./turn/runner.ts";

// For clients whose terminal shows one conversation at a time, and whose hooks do not end the one that it leaves.

/**
 * Ends the conversations that a peer's terminal has left, since their receivers would keep waking that terminal. Call
 * it inside a write.
 */
export function endLeftConversations(store: Store, peer: Peer): void {
  for (const left of othersInProcess(store, peer)) endSession(store, left);
}

/** Marks a prompt's session as starting, if its terminal had left it and has now come back. */
export function revivedIfBack(context: Context, session: SessionFacts): SessionFacts {
  const known = context.peer(session.nativeId);
  const isBack = known && isEnded(known) && othersInProcess(context.store, known).length > 0;
  return isBack ? { ...session, isStarting: true } : session;
}

function othersInProcess(store: Store, peer: Peer): Peer[] {
  return (peer.pid === null ? [] : peersInProcess(store, peer.pid)).filter((other) =>
    other.id !== peer.id && !isEnded(other) && other.nativeId !== null && isSameProcess(other, peer)
  );
}
