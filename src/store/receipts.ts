import { ring } from "./doorbell.ts";
import type { Copy } from "./messages.ts";
import { enqueue } from "./outbox.ts";
import { peerById } from "./peers.ts";
import type { Store } from "./store.ts";

/** Queues a read receipt for each copy that came from a paired machine. */
export function reportSeen(store: Store, copies: readonly Copy[]): void {
  const remote = copies.filter(({ reach, senderId }) => reach === "paired" && senderId !== null);
  for (const [senderId, own] of Map.groupBy(remote, ({ senderId }) => senderId!)) {
    const machineId = peerById(store, senderId).machineId!;
    for (const { messageId, toAlias } of own) enqueue(store, machineId, { type: "seen", id: messageId, to: toAlias });
    ring(store, senderId);
  }
}
