import type { Copy } from "./messages.ts";
import type { RoomOutboxItem } from "./room_outbox.ts";
import type { Store } from "./store.ts";

/** The inbox of mail for host ids that this machine has not paired with. */
export const UNROUTED_SESSION_ID = "c2c-outbox";

/** Something to tell another machine about a message. A body stays with its message until it is sealed. */
export type OutboxItem =
  | { type: "mail"; id: string; peerId: number; toAlias?: string; addressed: boolean }
  | { type: "seen"; id: string; to: string }
  | { type: "returned"; id: string; to: string; reason: string }
  /** An ask that the other machine holds has been given to someone elsewhere. */
  | { type: "withdrawn"; id: string }
  /** An agent here waits for a reply to this message, or for anything in its conversation. */
  | { type: "awaited"; id: string; by: string; agent?: string; scope: "reply" | "conversation" }
  | RoomOutboxItem;

/** Adds to a machine's outbox. It stays there until that machine, not the relay, says that it has it. */
export function enqueue(store: Store, machineId: number, item: OutboxItem): void {
  // Sequence numbers follow the clock, so that a store restored from a backup does not reuse old numbers.
  store.run(
    `INSERT INTO outbox SELECT id, max(?, coalesce((SELECT max(seq) FROM outbox WHERE machineId = machines.id), acked) + 1), ?, ?
     FROM machines WHERE id = ?`,
    Date.now() * 1000,
    item.type === "mail" || item.type === "room_post" || item.type === "room_mail" ? item.id : null,
    JSON.stringify(item),
    machineId,
  );
}

/** The next items for a machine. */
export function outboxItemsAfter(
  store: Store,
  machineId: number,
  after: number,
): { seq: number; item: OutboxItem }[] {
  return store.all<{ seq: number; item: string }>(
    "SELECT seq, item FROM outbox WHERE machineId = ? AND seq > ? ORDER BY seq LIMIT 200",
    machineId,
    after,
  ).map(({ seq, item }) => ({ seq, item: JSON.parse(item) }));
}

/** The items for a machine up to a number. */
export function outboxItemsThrough(store: Store, machineId: number, through: number): OutboxItem[] {
  return store.all<{ item: string }>("SELECT item FROM outbox WHERE machineId = ? AND seq <= ?", machineId, through)
    .map(({ item }) => JSON.parse(item));
}

/** Drops the items that a machine has stored. */
export function acknowledge(store: Store, machineId: number, through: number): void {
  store.write(() => {
    store.run("DELETE FROM outbox WHERE machineId = ? AND seq <= ?", machineId, through);
    store.run(
      "UPDATE machines SET acked = max(acked, ?1), relayed = max(relayed, ?1) WHERE id = ?2",
      through,
      machineId,
    );
  });
}

/** How many messages have yet to reach a machine; with an id, how many copies of that message. */
export function waitingFor(store: Store, machineId: number, messageId?: string): number {
  return store.get<{ total: number }>(
    "SELECT count(*) AS total FROM outbox WHERE machineId = ? AND messageId = coalesce(?, messageId)",
    machineId,
    messageId,
  )!.total;
}

/** Gives a copy that waited for an unknown host to the peer that now stands for its recipient. */
export function reroute(
  store: Store,
  copy: Copy,
  peer: { id: number; brokerId: number; machineId: number | null },
): void {
  store.run("UPDATE copies SET peerId = ?, brokerId = ? WHERE id = ?", peer.id, peer.brokerId, copy.id);
  enqueue(store, peer.machineId!, { type: "mail", id: copy.messageId, peerId: peer.id, addressed: true });
}
