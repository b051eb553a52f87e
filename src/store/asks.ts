import { bodyOf } from "./bodies.ts";
import { ring } from "./doorbell.ts";
import type { Message } from "./messages.ts";
import { enqueue } from "./outbox.ts";
import { peerById } from "./peers.ts";
import { now, type SqlBool, type Store } from "./store.ts";

/** How an ask ended. */
export type AskOutcome = "acked" | "declined" | "expired";

/** A message that stays open until its holder closes it. */
export interface Ask {
  messageRow: number;
  messageId: string;
  ts: number;
  askerId: number;
  holderId: number;
  /** How often it has been passed on. */
  delegations: number;
  expiresAt: number;
  remindedAt: number | null;
  /** The asker knows that the holder is not running. */
  absenceTold: SqlBool;
  outcome: AskOutcome | null;
}

const EXCERPT_CHARACTERS = 150;
const ASK_COLUMNS = "asks.*, messageId, ts";

/** Keeps a stored message open. */
export function openAsk(store: Store, message: Message, ask: Pick<Ask, "askerId" | "holderId" | "expiresAt">): void {
  const sql = "REPLACE INTO asks (messageRow, askerId, holderId, expiresAt) VALUES (?, ?, ?, ?)";
  store.run(sql, message.messageRow, ask.askerId, ask.holderId, ask.expiresAt);
}

/** The ask that a message is, open or closed. */
export function askOf(store: Store, { messageRow }: Pick<Message, "messageRow">): Ask | undefined {
  return store.get<Ask>(
    `SELECT ${ASK_COLUMNS} FROM asks JOIN messages ON id = messageRow WHERE messageRow = ?`,
    messageRow,
  );
}

/** The open asks that a peer holds, oldest first. */
export function asksHeldBy(store: Store, peerId: number): Ask[] {
  return openAsks(store, "holderId = ?", peerId);
}

/** The open asks that a peer made, oldest first. */
export function asksMadeBy(store: Store, peerId: number): Ask[] {
  return openAsks(store, "askerId = ?", peerId);
}

/** The open asks whose time had run out by then. */
export function asksExpiredBy(store: Store, time: number): Ask[] {
  return openAsks(store, "expiresAt <= ?", time);
}

/** Closes an open ask. Call it in the write that found it open, and that tells the asker. */
export function closeAsk(store: Store, ask: Ask, outcome: AskOutcome): void {
  store.run("UPDATE asks SET outcome = ? WHERE messageRow = ?", outcome, ask.messageRow);
  withdrawFromHolder(store, ask);
}

/** Gives an open ask to another holder, whose copy the caller has already added. */
export function passAsk(store: Store, ask: Ask, holderId: number): void {
  store.run(
    `UPDATE asks SET holderId = ?, delegations = delegations + 1, remindedAt = NULL, absenceTold = 0
     WHERE messageRow = ?`,
    holderId,
    ask.messageRow,
  );
  withdrawFromHolder(store, ask);
  const { machineId } = peerById(store, ask.holderId);
  if (machineId === null || machineId === peerById(store, holderId).machineId) return;
  enqueue(store, machineId, { type: "withdrawn", id: ask.messageId });
  ring(store, ask.holderId);
}

/** Records that the holder has just been reminded. */
export function markReminded(store: Store, ask: Ask): void {
  store.run("UPDATE asks SET remindedAt = ? WHERE messageRow = ?", now(), ask.messageRow);
}

/** Records whether those who asked a peer know that it is not running. */
export function setAbsenceTold(store: Store, holderId: number, isTold: boolean): void {
  store.run("UPDATE asks SET absenceTold = ? WHERE holderId = ? AND outcome IS NULL", isTold, holderId);
}

/** The start of an ask's text, on one line. */
export function excerptOf(store: Store, ask: Pick<Ask, "messageRow">): string {
  const text = bodyOf(store, ask.messageRow) ?? "";
  const start = text.slice(0, EXCERPT_CHARACTERS).toWellFormed().replace(/\s+/g, " ");
  return text.length > EXCERPT_CHARACTERS ? `${start}…` : start;
}

function openAsks(store: Store, condition: string, value: number): Ask[] {
  return store.all<Ask>(
    `SELECT ${ASK_COLUMNS} FROM asks INDEXED BY open_asks CROSS JOIN messages ON id = messageRow
     WHERE outcome IS NULL AND ${condition} ORDER BY messageRow`,
    value,
  );
}

/** Spares the holder what it has not yet been shown of work that is no longer its own: the ask, and reminders. */
function withdrawFromHolder(store: Store, ask: Ask): void {
  // The newest copy stays, since its id is the store's high-water mark.
  store.run(
    `DELETE FROM copies WHERE peerId = ? AND seenAt IS NULL AND holder IS NULL AND id < ?
       AND (messageRow = ? OR (SELECT intent FROM messages WHERE id = messageRow) = 'reminder')`,
    ask.holderId,
    store.latestCopyId(),
    ask.messageRow,
  );
}
