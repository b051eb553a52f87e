import { IS_UNREAD } from "./copy_conditions.ts";
import { bytesShown, forgetEphemeral, forgetSettledEphemerals, isAwaited } from "./ephemeral.ts";
import { hasReaders, isHandoverCutShort } from "./locks.ts";
import { copiesOf, type Copy, type Ending, isVoid, type Message, SELECT_COPIES } from "./messages.ts";
import { spendProof } from "./proofs.ts";
import { reportSeen } from "./receipts.ts";
import { now, type Store } from "./store.ts";
import { unlessOutage } from "./store_errors.ts";
import { endFulfilledWaits } from "./waits.ts";

/** How far a copy has come. */
export type CopyState = "stored" | "handed" | "answered" | Ending;

const PAGE_SIZE = 100;

/** How far a copy has come. */
export function stateOf(copy: Copy): CopyState {
  if (copy.answeredAt !== null) return "answered";
  return copy.ending ?? (isHanded(copy) ? "handed" : "stored");
}

/** Whether an agent or a command holds a copy. */
export function isHanded({ leasedBy }: Copy): boolean {
  return leasedBy === "agent" || leasedBy === "command";
}

/** How many of a peer's messages are not settled. */
export function unreadCount(store: Store, peerId: number): number {
  return store.get<{ total: number }>(
    `SELECT count(*) AS total FROM copies WHERE peerId = ? AND ${IS_UNREAD}`,
    peerId,
  )!.total;
}

/** How many of a peer's unsettled messages are from keys that this machine is not paired with. */
export function unreadFromStrangers(store: Store, peerId: number): number {
  return store.get<{ total: number }>(
    `SELECT count(*) AS total FROM copies WHERE peerId = ? AND ${IS_UNREAD} AND reach = 'unpaired'`,
    peerId,
  )!.total;
}

/** When a peer's newest unread message was sent. */
export function newestUnreadAt(store: Store, peerId: number): number | undefined {
  return store.get<Copy>(`${SELECT_COPIES} WHERE peerId = ? AND ${IS_UNREAD} ORDER BY copies.id DESC LIMIT 1`, peerId)
    ?.ts;
}

/** When a peer last took a message. */
export function lastSettledAt(store: Store, peerId: number): number | null {
  return store.get<{ time: number | null }>(
    "SELECT max(endedAt) AS time FROM copies WHERE peerId = ? AND ending = 'seen'",
    peerId,
  )!.time;
}

/** A peer's unsettled mail, leased or not, oldest first, after a copy's id. It is fetched as far as the caller reads. */
export function* unread(store: Store, peerId: number, after: number = 0): Generator<Copy> {
  for (;;) {
    const page = store.all<Copy>(
      `${SELECT_COPIES} WHERE peerId = ? AND ${IS_UNREAD} AND copies.id > ? ORDER BY copies.id LIMIT ${PAGE_SIZE}`,
      peerId,
      after,
    );
    yield* page.filter((copy) => !isVoid(copy));
    if (page.length < PAGE_SIZE) return;
    after = page.at(-1)!.id;
  }
}

/** The unread mail that nobody holds. The leases of commands that have died do not count. */
export function* available(store: Store, peerId: number): Generator<Copy> {
  let commandsAlive: boolean | undefined;
  for (const copy of unread(store, peerId)) {
    if (copy.leasedBy === "agent") continue;
    if (copy.leasedBy === "command" && (commandsAlive ??= hasReaders(store, peerId))) continue;
    yield copy;
  }
}

/** The mail that a peer's agent was handed and has not yet shown that it took. */
export function heldByAgent(store: Store, peerId: number): Copy[] {
  return leasedTo(store, peerId, "agent");
}

/** Marks copies as handed over. A command must join the peer's readers in the same write, and stay until it settles. */
export function lease(store: Store, copies: readonly Copy[], leasedBy: "agent" | "command"): void {
  const sql = "UPDATE copies SET leasedBy = ?, previewed = ?, attempts = attempts + 1, handedAt = ? WHERE id = ?";
  for (const { id, previewed } of copies) store.run(sql, leasedBy, previewed, now(), id);
}

/** Records that an unread copy has been put before its reader, who is therefore told if it is taken back. */
export function markHandedOver(store: Store, { id }: Copy): boolean {
  const sql = `UPDATE copies SET attempts = max(attempts, 1), handedAt = coalesce(handedAt, ?)
    WHERE id = ? AND ${IS_UNREAD}`;
  return store.run(sql, now(), id).changes > 0;
}

/** Takes leases back, so that the mail is offered again, as a repeat, unless it has been voided meanwhile. */
export function release(store: Store, copies: readonly Copy[]): void {
  for (const { id } of copies) store.run("UPDATE copies SET leasedBy = NULL, previewed = 0 WHERE id = ?", id);
  for (const copy of copies) if (copy.voidedAs) endUnseen(store, [copy], copy.voidedAs);
}

/** Notes that the text of some released copies is still in the history of their agent's client. */
export function markInClientHistory(store: Store, copies: readonly Copy[]): void {
  for (const { id } of copies) store.run(`UPDATE copies SET leasedBy = 'history' WHERE id = ? AND ${IS_UNREAD}`, id);
}

/** The unread mail that {@link markInClientHistory} has marked, oldest first. */
export function inClientHistory(store: Store, peerId: number): Copy[] {
  return leasedTo(store, peerId, "history").filter((copy) => !isVoid(copy));
}

/** Makes a peer's mail come with its text again. */
export function forgetClientHistory(store: Store, peerId: number): void {
  release(store, inClientHistory(store, peerId));
}

/** Records that copies have left their inboxes unseen. */
export function endUnseen(store: Store, copies: readonly Copy[], ending: Exclude<Ending, "seen">): void {
  const sql = `UPDATE copies SET leasedBy = NULL, ending = ?, endedAt = ? WHERE id = ? AND ${IS_UNREAD}`;
  for (const { id } of copies) store.run(sql, ending, now(), id);
  forgetUnwantedBodies(store, copies);
}

/**
 * Releases the leases of dead commands. A new reader calls it before joining, or its own lock would make them seem
 * alive.
 */
export function releaseAbandoned(store: Store, peerId: number): void {
  if (!hasReaders(store, peerId)) release(store, leasedTo(store, peerId, "command"));
}

/** Marks copies as taken, for good, which deletes an ephemeral body: it must have been shown whole. Safe to repeat. */
export function settle(store: Store, copies: readonly Copy[]): void {
  store.write(() => {
    const time = now();
    // This also settles a copy that has ended in another way, since a remote read receipt may come late.
    const sql = `UPDATE copies SET leasedBy = NULL, handedAt = coalesce(handedAt, ?), ending = 'seen', endedAt = ?
      WHERE id = ? AND ending IS NOT 'seen'`;
    reportSeen(store, copies.filter(({ id }) => store.run(sql, time, time, id).changes > 0));
    for (const copy of copies) spendProof(store, copy);
    endFulfilledWaits(store, copies);
    forgetUnwantedBodies(store, copies);
  });
}

/** Settles leased copies, except an ephemeral copy shown only in part, since settling would destroy the rest. */
export function settleShown(store: Store, copies: readonly Copy[]): void {
  store.write(() => {
    settle(store, copies.filter((copy) => !copy.previewed));
    for (const { id, previewed } of copies) {
      if (previewed) store.run("UPDATE copies SET leasedBy = NULL WHERE id = ?", id);
    }
  });
}

/**
 * Keeps a message from those who have not been handed it, and takes a post out of its room's history. A copy that an
 * agent holds is left to be settled, and ends when it is released.
 */
export function voidMessage(store: Store, message: Message, voidedAs: "retracted" | "expired"): void {
  const { messageRow, room, ts, fromAlias } = message;
  store.update("messages", messageRow, { voidedAs });
  const isHeld = ({ leasedBy, peerId }: Copy): boolean =>
    leasedBy === "agent" || (leasedBy === "command" && hasReaders(store, peerId));
  endUnseen(store, copiesOf(store, message).filter((copy) => !isHeld(copy)), voidedAs);
  if (room === null) return;
  const rooms = "SELECT id FROM rooms WHERE name = ?";
  store.run(`DELETE FROM room_posts WHERE roomId IN (${rooms}) AND ts = ? AND fromAlias = ?`, room, ts, fromAlias);
}

/** Whether its recipient's word is enough to settle a copy. An ephemeral copy must also have been shown whole. */
export function maySettle(store: Store, copy: Copy): boolean {
  if (!copy.ephemeral || bytesShown(store, copy) >= copy.bytes) return true;
  return copy.leasedBy === "agent" && !copy.previewed && !isHandoverCutShort(store, copy.peerId);
}

/** Records that a copy's recipient replied to it, which also proves that it arrived. */
export function markAnswered(store: Store, copy: Copy): void {
  if (maySettle(store, copy)) settle(store, [copy]);
  store.run("UPDATE copies SET answeredAt = coalesce(answeredAt, ?) WHERE id = ?", now(), copy.id);
}

/** A peer's settled mail, newest first. Ephemeral mail is in no history. */
export function history(store: Store, peerId: number, limit: number): Copy[] {
  return store.all<Copy>(
    `${SELECT_COPIES} WHERE peerId = ? AND endedAt IS NOT NULL AND ending = 'seen' AND NOT ephemeral
     ORDER BY endedAt DESC, copies.id DESC LIMIT ?`,
    peerId,
    limit,
  );
}

/**
 * What a peer has taken from another and what it has sent there, outside rooms, newest first. The other is known by its
 * id or, without one, by its alias.
 */
export function historyWith(
  store: Store,
  peerId: number,
  { otherId, alias, limit }: { otherId: number | null; alias: string; limit: number },
): Copy[] {
  return store.all<Copy>(
    `${SELECT_COPIES} WHERE copies.id IN (
       SELECT copies.id FROM copies CROSS JOIN messages ON messages.id = messageRow
       WHERE peerId = ?1 AND endedAt IS NOT NULL AND ending = 'seen'
         AND coalesce(senderId = ?2, fromAlias = ?3 COLLATE NOCASE)
       UNION ALL
       SELECT copies.id FROM messages CROSS JOIN copies ON messages.id = messageRow
       WHERE senderId = ?1 AND coalesce(ending, 'seen') = 'seen' AND coalesce(peerId = ?2, toAlias = ?3 COLLATE NOCASE)
     ) AND NOT ephemeral AND kind != 'room' AND topic IS NULL ORDER BY copies.id DESC LIMIT ?4`,
    peerId,
    otherId,
    alias,
    limit,
  );
}

function leasedTo(store: Store, peerId: number, leasedBy: Copy["leasedBy"]): Copy[] {
  const sql = `${SELECT_COPIES} WHERE peerId = ? AND ${IS_UNREAD} AND leasedBy = ? ORDER BY copies.id`;
  return store.all<Copy>(sql, peerId, leasedBy);
}

/** Once the current write is committed, deletes those ephemeral bodies of `copies` that nobody has yet to read. */
function forgetUnwantedBodies(store: Store, copies: readonly Copy[]): void {
  const rows = copies.filter((copy) => copy.ephemeral).map(({ messageRow }) => messageRow);
  if (rows.length === 0) return;
  store.afterCommit(() => {
    for (const row of rows) if (!isAwaited(store, row)) forgetEphemeral(store, row);
    unlessOutage(() => forgetSettledEphemerals(store));
  });
}

/** The unread messages that agents and the person have written to a peer alone, after a copy's id, oldest first. */
export function unreadDirectMail(store: Store, { peerId, after }: { peerId: number; after: number }): Copy[] {
  return store.all<Copy>(
    `${SELECT_COPIES} WHERE peerId = ?1 AND ${IS_UNREAD} AND copies.id > ?2 AND kind = 'direct' AND topic IS NULL
       AND senderId != ?1 ORDER BY copies.id`,
    peerId,
    after,
  );
}

/** Expires up to `limit` of a peer's unread room posts that do not mention it, and says how many. */
export function expireRoomPosts(store: Store, peerId: number, limit: number): number {
  return store.run(
    `UPDATE copies SET leasedBy = NULL, ending = 'expired', endedAt = ? WHERE id IN (
       SELECT copies.id FROM copies CROSS JOIN messages ON messages.id = messageRow
       WHERE peerId = ? AND ${IS_UNREAD} AND NOT addressed AND kind = 'room' LIMIT ?)`,
    now(),
    peerId,
    limit,
  ).changes;
}

/** How many messages the agents that a broker lists have not settled. */
export function unreadInBroker(store: Store, brokerId: number): number {
  return store.get<{ total: number }>(
    `SELECT count(*) AS total FROM registrations AS r CROSS JOIN copies USING (peerId)
     WHERE r.brokerId = ? AND listed AND ${IS_UNREAD}`,
    brokerId,
  )!.total;
}
