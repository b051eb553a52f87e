import { sameAlias } from "../util/names.ts";
import { continueAgent } from "./agents.ts";
import { endUnlistedClaims } from "./claims.ts";
import { IS_UNREAD } from "./copy_conditions.ts";
import { type Peer, peerById } from "./peers.ts";
import { renameInRooms } from "./rooms.ts";
import { now, type Store } from "./store.ts";
import { ensureTurnState } from "./turn_states.ts";

/** One alias in one broker, for one peer. */
export interface AliasBinding {
  peerId: number;
  brokerId: number;
  alias: string;
  registeredAt?: number;
}

/**
 * Makes a peer the one that answers to an alias, and lets it continue the agent that did before. The caller has
 * checked, in the same write, that the alias may be taken.
 */
export function claimAlias(store: Store, { peerId, brokerId, alias, registeredAt }: AliasBinding): void {
  const formerHolders = store.all<{ id: number }>(
    `SELECT id FROM registrations JOIN peers ON id = peerId
     WHERE alias = ? AND brokerId = ? AND id != ? AND successorId IS NULL`,
    alias,
    brokerId,
    peerId,
  );
  for (const { id } of formerHolders) {
    const home = peerById(store, id);
    if (home.brokerId === brokerId || !home.listed) continueAgent(store, { from: id, to: peerId });
    else handOverGuestAlias(store, { from: id, to: peerId, brokerId });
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
  // A session whose agent has gone on without it is a new agent, with no claim to the aliases that it had.
  const isNewAgent =
    store.run("UPDATE peers SET successorId = NULL WHERE id = ? AND successorId NOTNULL", peerId).changes;
  if (isNewAgent) store.run("DELETE FROM registrations WHERE peerId = ? AND NOT listed", peerId);
  store.run("DELETE FROM former_aliases WHERE alias = ? AND brokerId = ?", alias, brokerId);
  ensureTurnState(store, peerId);
}

/** An agent whose home is another broker goes on there, and gives up only the unread mail that came to it here. */
function handOverGuestAlias(
  store: Store,
  { from, to, brokerId }: { from: number; to: number; brokerId: number },
): void {
  store.run("UPDATE registrations SET listed = 0 WHERE peerId = ? AND brokerId = ?", from, brokerId);
  store.run(
    `UPDATE copies SET peerId = ?, leasedBy = NULL, previewed = 0 WHERE peerId = ? AND ${IS_UNREAD} AND brokerId = ?`,
    to,
    from,
    brokerId,
  );
}

/** Changes the alias of one registration, listed or not, and with it the alias's places in that broker's rooms. */
export function changeAlias(store: Store, { id, brokerId, alias: from }: Peer, to: string): void {
  store.run("UPDATE registrations SET alias = ? WHERE peerId = ? AND brokerId = ?", to, id, brokerId);
  if (!sameAlias(from, to)) store.run("REPLACE INTO former_aliases VALUES (?, ?, ?)", from, brokerId, id);
  renameInRooms(store, { brokerId, from, to });
}

/** The agent that last gave up an alias for another, in one broker or in any. */
export function formerOwner(store: Store, alias: string, brokerId?: number): Peer | undefined {
  const sql = "SELECT peerId FROM former_aliases WHERE alias = ? AND brokerId = coalesce(?, brokerId)";
  const row = store.get<{ peerId: number }>(sql, alias, brokerId);
  return row && peerById(store, row.peerId);
}

/** Takes a peer off a broker's list. Its unread mail waits for it, or for whoever takes its alias next. */
export function unlist(store: Store, peer: Peer): void {
  store.run("UPDATE registrations SET listed = 0 WHERE peerId = ? AND brokerId = ?", peer.id, peer.brokerId);
  endUnlistedClaims(store, peer);
}

/** Whether any agent has, or has had, an alias, or a place in a room is kept for it. */
export function isAliasKnown(store: Store, alias: string): boolean {
  return store.get(
    `SELECT 1 FROM registrations WHERE alias = ?1 UNION ALL SELECT 1 FROM former_aliases WHERE alias = ?1
     UNION ALL SELECT 1 FROM room_people WHERE roomId IN (SELECT id FROM rooms)
       AND standing IN ('member', 'away', 'invited', 'knocking') AND alias = ?1 LIMIT 1`,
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
