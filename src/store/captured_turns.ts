import type { DatabaseSync } from "node:sqlite";
import { exists } from "../platform/files.ts";
import { IS_UNREAD } from "./copy_conditions.ts";
import { SYSTEM } from "./messages.ts";
import type { Peer } from "./peers.ts";
import { rewriteTable } from "./scrub.ts";
import { inSideFile, pathOfSideFile, type SideFile } from "./side_file.ts";
import { now, type SqlBool, type Store } from "./store.ts";

/** One turn of a session's chat. */
export interface CapturedTurn {
  id: number;
  /** What began it: a person's prompt, c2c's mail, or the client itself. */
  cause: "person" | "mail" | "client";
  prompt: string | null;
  answer: string | null;
  startedAt: number;
  endedAt: number | null;
  /** The turn handled ephemeral mail, which its prompt or answer may quote, so neither is kept. */
  isWithheld: SqlBool;
}

// A hook writes here, and must not wait long.
const TURNS: SideFile = {
  name: "turns.db",
  timeoutMs: 500,
  schema: `CREATE TABLE IF NOT EXISTS turns (
             id INTEGER PRIMARY KEY, sessionId TEXT NOT NULL, cause TEXT NOT NULL, prompt TEXT, answer TEXT,
             startedAt REAL NOT NULL, endedAt REAL, afterRow INT NOT NULL, isWithheld INT NOT NULL DEFAULT 0);
           CREATE INDEX IF NOT EXISTS turns_by_session ON turns (sessionId)`,
};
const TURNS_KEPT = 200;
const CHARACTERS_KEPT = 20_000;

/** Records that a turn begins, and ends any turn of the peer's that is still open. */
export function openTurn(store: Store, peer: Peer, turn: { cause: CapturedTurn["cause"]; prompt?: string }): void {
  const afterRow = store.get<{ id: number | null }>("SELECT max(id) AS id FROM messages")!.id ?? 0;
  inSideFile(store, TURNS, (turns) => {
    close(store, turns, { peer });
    turns.prepare("INSERT INTO turns (sessionId, cause, prompt, startedAt, afterRow) VALUES (?, ?, ?, ?, ?)")
      .run(peer.sessionId, turn.cause, clipped(turn.prompt), now(), afterRow);
    turns.prepare(
      `DELETE FROM turns WHERE id IN (SELECT id FROM turns WHERE sessionId = ? ORDER BY id DESC LIMIT -1 OFFSET ?)`,
    ).run(peer.sessionId, TURNS_KEPT);
  });
}

/** Records the end of a peer's open turn, if it has one. */
export function closeTurn(store: Store, peer: Peer, answer?: string): void {
  inSideFile(store, TURNS, (turns) => close(store, turns, { peer, answer }));
}

/** A peer's turns, newest first. */
export function turnsOf(store: Store, peer: Peer): CapturedTurn[] {
  if (!exists(turnsFile(store))) return [];
  const sql = "SELECT * FROM turns WHERE sessionId = ? ORDER BY id DESC";
  const turns = inSideFile(store, TURNS, (turns) => turns.prepare(sql).all(peer.sessionId));
  return (turns as unknown as (CapturedTurn & { afterRow: number })[]).map((turn) =>
    turn.endedAt === null && hasMetEphemeralMail(store, peer, turn) ? { ...turn, prompt: null, isWithheld: 1 } : turn
  );
}

/** Deletes the turns that began before a time. */
export function deleteTurnsBefore(store: Store, time: number): void {
  if (!exists(turnsFile(store))) return;
  inSideFile(store, TURNS, (turns) => {
    turns.prepare("DELETE FROM turns WHERE startedAt < ?").run(time);
    rewriteTable(turns, "turns");
  });
}

/** The file that holds the turns. */
export function turnsFile(store: Store): string {
  return pathOfSideFile(store, TURNS);
}

function close(store: Store, turns: DatabaseSync, { peer, answer }: { peer: Peer; answer?: string }): void {
  const open = turns.prepare("SELECT id, startedAt, afterRow FROM turns WHERE sessionId = ? AND endedAt IS NULL")
    .get(peer.sessionId) as { id: number; startedAt: number; afterRow: number } | undefined;
  if (!open) return;
  if (hasMetEphemeralMail(store, peer, open)) {
    turns.prepare("UPDATE turns SET endedAt = ?, prompt = NULL, isWithheld = 1 WHERE id = ?").run(now(), open.id);
  } else {
    turns.prepare("UPDATE turns SET endedAt = ?, answer = ? WHERE id = ?").run(now(), clipped(answer), open.id);
  }
}

/**
 * Whether a peer has sent or been shown an ephemeral body since a turn began. Unread ephemeral mail counts, since it
 * may have been peeked at.
 */
function hasMetEphemeralMail(store: Store, peer: Peer, turn: { startedAt: number; afterRow: number }): boolean {
  const received = "SELECT 1 FROM copies JOIN messages ON messages.id = messageRow " +
    "WHERE peerId = ?1 AND ephemeral AND fromAlias != ?2";
  return store.get(
    `${received} AND ${IS_UNREAD} UNION ALL ${received} AND endedAt >= ?3
     UNION ALL SELECT 1 FROM messages WHERE id > ?4 AND ephemeral AND senderId = ?1 LIMIT 1`,
    peer.id,
    SYSTEM,
    turn.startedAt,
    turn.afterRow,
  ) !== undefined;
}

// node:sqlite cuts text at a NUL.
function clipped(text: string | undefined): string | null {
  if (!text) return null;
  const start = text.slice(0, CHARACTERS_KEPT).toWellFormed().replaceAll("\0", "\u2400");
  return text.length > CHARACTERS_KEPT ? `${start}…` : start;
}
