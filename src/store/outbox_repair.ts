// Changes to an outbox other than adding to it and acknowledging it.
import { IS_UNREAD } from "./copy_conditions.ts";
import { type Copy, SELECT_COPIES } from "./messages.ts";
import type { Store } from "./store.ts";

/** The number of the first item for a machine that is at or above `from`. */
export function firstSeq(store: Store, machineId: number, from: number = 0): number | undefined {
  const sql = "SELECT seq FROM outbox WHERE machineId = ? AND seq >= ? ORDER BY seq LIMIT 1";
  return store.get<{ seq: number }>(sql, machineId, from)?.seq;
}

/** The copies of posts, in the rooms that are held here, that have yet to leave for their machine. Oldest first. */
export function unsentPosts(store: Store, machineId: number): Copy[] {
  return store.all<Copy>(
    `${SELECT_COPIES} WHERE ${IS_UNREAD} AND peerId IN (SELECT id FROM peers WHERE machineId = ?1) AND messageId IN (
       SELECT messageId FROM outbox WHERE machineId = ?1 AND item ->> 'type' = 'room_mail'
         AND seq > (SELECT relayed FROM machines WHERE id = ?1)) ORDER BY copies.id`,
    machineId,
  );
}

/** Removes one item, and gives whether it was still there. */
export function dequeue(store: Store, machineId: number, seq: number): boolean {
  return store.run("DELETE FROM outbox WHERE machineId = ? AND seq = ?", machineId, seq).changes > 0;
}

/** Gives every item for a machine a new number above `floor`, in the same order. */
export function renumber(store: Store, machineId: number, floor: number): void {
  store.write(() => {
    const items = store.all<{ seq: number }>("SELECT seq FROM outbox WHERE machineId = ? ORDER BY seq", machineId);
    let next = Math.max(floor, items.at(-1)?.seq ?? 0, Date.now() * 1000);
    for (const { seq } of items) {
      store.run("UPDATE outbox SET seq = ? WHERE machineId = ? AND seq = ?", ++next, machineId, seq);
    }
  });
}
