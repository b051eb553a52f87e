import { bodyOf } from "./bodies.ts";
import { ring } from "./doorbell.ts";
import type { Message } from "./messages.ts";
import { notify } from "./notices.ts";
import { enqueue } from "./outbox.ts";
import { peerById } from "./peers.ts";
import { type Flag, now, type Store } from "./store.ts";

/** How an ask ended. */
export type Outcome = "acked" | "declined" | "expired";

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
  absenceTold: Flag;
  outcome: Outcome | null;
}

/** How long an ask stays open unless its asker says otherwise. */
export const DEFAULT_ASK_SECONDS = 24 * 3600;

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

/** Closes an open ask. Call it in the write that found it open, and that tells the asker. */
export function closeAsk(store: Store, ask: Ask, outcome: Outcome): void {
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

/** Tells those who asked a peer, once, that it has ended. Their asks stay open. */
export function reportAbsence(store: Store, holderId: number): void {
  const untold = asksHeldBy(store, holderId).filter(({ absenceTold }) => !absenceTold);
  if (untold.length === 0) return;
  const { alias } = peerById(store, holderId);
  for (const ask of untold) {
    const body = `${alias} has ended without answering your ask "${excerptOf(store, ask)}". It stays open for when ` +
      `${alias} starts again. To give it to another agent, run: c2c delegate ${ask.messageId} ALIAS`;
    notify(store, ask.askerId, { body, intent: "answer", replyTo: ask.messageId });
  }
  setAbsenceTold(store, holderId, true);
}

/** Closes the asks whose time has run out, and tells their askers. */
export function expireAsks(store: Store): void {
  for (const ask of openAsks(store, "expiresAt <= ?", now())) {
    const body = `Your ask "${excerptOf(store, ask)}" has expired: ${
      peerById(store, ask.holderId).alias
    } did not answer.`;
    // An asker on another machine hears it from that machine, which is right even while the two are apart.
    if (peerById(store, ask.askerId).machineId === null) {
      notify(store, ask.askerId, { body, intent: "answer", replyTo: ask.messageId });
    }
    closeAsk(store, ask, "expired");
  }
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
