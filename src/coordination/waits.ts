import { travellingIdsOf } from "../identity/remote_agents.ts";
import { ring } from "../store/doorbell.ts";
import { copiesOf, messageById } from "../store/messages.ts";
import { enqueue } from "../store/outbox.ts";
import { type Peer, peerById } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { armWait, endWait, type Wait, type WaitFilters, waitsOf } from "../store/waits.ts";

/** How many waits one peer may have armed. */
export const MAX_WAITS = 100;

/**
 * Arms a wait. An envelope asks for a reply by id only where its sender waits for one, so each other machine that has
 * the message is told of the wait.
 */
export function beginWait(store: Store, peer: Peer, filters: WaitFilters): Wait {
  const earlier = new Set(waitsOf(store, peer.id).map(({ id }) => id));
  const wait = armWait(store, peer.id, filters), id = wait.replyTo ?? wait.conversationId;
  const message = id !== null && !earlier.has(wait.id) ? messageById(store, id) : undefined;
  if (!message) return wait;
  const parties = [message.senderId ?? peer.id, ...copiesOf(store, message).map(({ peerId }) => peerId)];
  for (const [machineId, [party]] of Map.groupBy(parties, (id) => peerById(store, id).machineId)) {
    if (machineId === null) continue;
    const scope = wait.replyTo === null ? "conversation" : "reply";
    enqueue(store, machineId, {
      type: "awaited",
      id: message.messageId,
      by: peer.alias,
      agent: travellingIdsOf(store, peer)[0],
      scope,
    });
    ring(store, party!);
  }
  return wait;
}

/** Records another machine's wait, under the peer that stands for its agent here. Only the newest are kept. */
export function recordRemoteWait(store: Store, peer: Peer, filters: WaitFilters): void {
  armWait(store, peer.id, filters);
  for (const old of waitsOf(store, peer.id).slice(0, -MAX_WAITS)) endWait(store, old);
}
