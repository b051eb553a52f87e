import { bodyOf } from "./bodies.ts";
import { IS_UNREAD } from "./copy_conditions.ts";
import { isHanded } from "./inbox.ts";
import { type Copy, type Message, SELECT_COPIES } from "./messages.ts";
import { now, type SqlBool, type Store } from "./store.ts";

/** How an ask ended. */
export type AskOutcome = "acked" | "declined" | "expired" | "retracted";

/** A message that stays open until its holder closes it. */
export interface Ask {
  messageRow: number;
  messageId: string;
  ts: number;
  askerId: number;
  assigneeId: number;
  /** How often it has been passed on. */
  delegations: number;
  expiresAt: number;
  remindedAt: number | null;
  /** The asker knows that the holder is not running. */
  absenceTold: SqlBool;
  /** The start of the holder's failure or dialog of which the asker has been told. */
  stuckToldFor: number | null;
  outcome: AskOutcome | null;
  /** A to-do is an ask for as long as somebody holds it, and has rules of its own. */
  intent: "ask" | "todo";
}

const EXCERPT_CHARACTERS = 150;
const ASK_COLUMNS = "messageRow, askerId, assigneeId, expiresAt, delegations, remindedAt, absenceTold, stuckToldFor, " +
  "outcome, messageId, ts, intent";

/** Records that a stored message is an open ask. */
export function insertAsk(
  store: Store,
  message: Message,
  ask: Pick<Ask, "askerId" | "assigneeId" | "expiresAt">,
): void {
  const sql = "REPLACE INTO asks (messageRow, askerId, assigneeId, expiresAt) VALUES (?, ?, ?, ?)";
  store.run(sql, message.messageRow, ask.askerId, ask.assigneeId, ask.expiresAt);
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
  return openAsks(store, "assigneeId = ?", peerId);
}

/** The open asks that a peer made, oldest first. */
export function asksMadeBy(store: Store, peerId: number): Ask[] {
  return openAsks(store, "askerId = ?", peerId);
}

/** Every open ask, oldest first. */
export function allOpenAsks(store: Store): Ask[] {
  return openAsks(store, "expiresAt > ?", 0);
}

/** The open asks whose time had run out by then. */
export function asksExpiredBy(store: Store, time: number): Ask[] {
  return openAsks(store, "expiresAt <= ?", time);
}

/** Records how an ask ended. */
export function recordOutcome(store: Store, ask: Ask, outcome: AskOutcome): void {
  store.run("UPDATE asks SET outcome = ? WHERE messageRow = ?", outcome, ask.messageRow);
}

/** Forgets that a message is an ask. */
export function deleteAsk(store: Store, ask: Ask): void {
  store.run("DELETE FROM asks WHERE messageRow = ?", ask.messageRow);
}

/** Records that an ask has another holder. */
export function reassignAsk(store: Store, ask: Ask, assigneeId: number): void {
  store.run(
    `UPDATE asks SET assigneeId = ?, delegations = delegations + 1, remindedAt = NULL, absenceTold = 0,
     stuckToldFor = NULL WHERE messageRow = ?`,
    assigneeId,
    ask.messageRow,
  );
}

/** Records that the holder has just been reminded. */
export function markReminded(store: Store, ask: Ask): void {
  store.run("UPDATE asks SET remindedAt = ? WHERE messageRow = ?", now(), ask.messageRow);
}

/** Records that the asker knows that the holder is not running. */
export function markAbsenceTold(store: Store, ask: Ask): void {
  store.run("UPDATE asks SET absenceTold = 1 WHERE messageRow = ?", ask.messageRow);
}

/** Lets those who asked a peer be told again when it next ends. */
export function forgetAbsence(store: Store, assigneeId: number): void {
  store.run("UPDATE asks SET absenceTold = 0 WHERE assigneeId = ? AND outcome IS NULL", assigneeId);
}

/** Records that the asker knows of the holder's failure or dialog that began at `since`. */
export function markStuckTold(store: Store, ask: Ask, since: number): void {
  store.run("UPDATE asks SET stuckToldFor = ? WHERE messageRow = ?", since, ask.messageRow);
}

/** The holder's unread copy of an ask, and its unread reminders, unless they are in the hands of its agent or a poll. */
export function unreadOfAsk(store: Store, ask: Ask): Copy[] {
  return store.all<Copy>(
    `${SELECT_COPIES} WHERE peerId = ? AND ${IS_UNREAD} AND (messageRow = ? OR intent = 'reminder')`,
    ask.assigneeId,
    ask.messageRow,
  ).filter((copy) => !isHanded(copy));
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
