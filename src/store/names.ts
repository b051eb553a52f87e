import { IS_UNREAD } from "./copy_conditions.ts";
import type { Peer } from "./peers.ts";
import { now, type Store } from "./store.ts";

/** One alias in one broker, for one peer. */
export interface AliasBinding {
  peerId: number;
  brokerId: number;
  alias: string;
  registeredAt?: number;
}

/**
 * Makes a peer the one that answers to an alias, and moves to it the unread mail of whoever did before.
 * The caller has checked, in the same write, that the alias may be taken. Gives the number of messages moved.
 */
export function claimAlias(store: Store, { peerId, brokerId, alias, registeredAt }: AliasBinding): number {
  const formerHolders = store.all<{ id: number }>(
    "UPDATE registrations SET listed = 0 WHERE alias = ? AND brokerId = ? AND peerId != ? RETURNING peerId AS id",
    alias,
    brokerId,
    peerId,
  );
  let moved = 0;
  for (const { id } of formerHolders) {
    // A former holder that still has a name elsewhere keeps the mail that came to it there.
    moved += store.run(
      `UPDATE copies SET peerId = ?, leasedBy = NULL, previewed = 0 WHERE peerId = ? AND ${IS_UNREAD}
       AND brokerId NOT IN (SELECT brokerId FROM registrations WHERE peerId = ? AND listed)`,
      peerId,
      id,
      id,
    ).changes;
    if (!store.get("SELECT 1 FROM registrations WHERE peerId = ? AND listed", id)) {
      passOnOpenWork(store, { from: id, to: peerId });
    }
  }
  store.run(
    `INSERT INTO registrations VALUES (?, ?, ?, 1, ?)
     ON CONFLICT DO UPDATE SET alias = excluded.alias, listed = 1,
       listedAt = iif(listed, listedAt, excluded.listedAt)`,
    peerId,
    brokerId,
    alias,
    registeredAt ?? now(),
  );
  return moved;
}

/** Moves a session's asks, waits, jobs and schedules to the peer that has taken its last alias. */
function passOnOpenWork(store: Store, { from, to }: { from: number; to: number }): void {
  const columns = [["asks", "assigneeId"], ["asks", "askerId"], ["waits", "peerId"], ["jobs", "parentId"], [
    "schedules",
    "ownerId",
  ], [
    "schedules",
    "targetId",
  ]];
  for (const [table, column] of columns) store.run(`UPDATE ${table} SET ${column} = ? WHERE ${column} = ?`, to, from);
}

/** Takes a peer off a broker's list. Its unread mail waits for it, or for whoever takes its alias next. */
export function unlist(store: Store, peer: Peer): void {
  store.run("UPDATE registrations SET listed = 0 WHERE peerId = ? AND brokerId = ?", peer.id, peer.brokerId);
}

/** Whether anyone answers to an alias, or mail or a place in a room is waiting for whoever does next. */
export function isAliasInUse(store: Store, alias: string): boolean {
  return store.get(
    `SELECT 1 FROM registrations AS r WHERE alias = ?
       AND (listed OR EXISTS (SELECT 1 FROM copies WHERE peerId = r.peerId AND ${IS_UNREAD}))
     UNION ALL SELECT 1 FROM room_people WHERE alias = ?`,
    alias,
    alias,
  ) !== undefined;
}

/** One client's sessions in one worktree. */
export interface AliasSlot {
  worktree: string;
  client: string;
}

/** Keeps a chosen alias for the next session in the same slot. */
export function rememberName(store: Store, slot: AliasSlot, alias: string): void {
  store.run("INSERT OR REPLACE INTO remembered_names VALUES (?, ?, ?)", slot.worktree, slot.client, alias);
}

/** The alias that was last chosen in a slot. */
export function rememberedName(store: Store, slot: AliasSlot): string | undefined {
  return store.get<{ alias: string }>(
    "SELECT alias FROM remembered_names WHERE worktree = ? AND client = ?",
    slot.worktree,
    slot.client,
  )?.alias;
}
