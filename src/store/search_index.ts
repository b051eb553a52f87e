import type { DatabaseSync } from "node:sqlite";
import { exists, removeFile } from "../platform/files.ts";
import { UNSPACED } from "../util/matches.ts";
import { decodeBody } from "./bodies.ts";
import { DamagedSideFile, inSideFile, pathOfSideFile, type SideFile } from "./side_file.ts";
import type { Store } from "./store.ts";

/** The newest message that has been indexed. Its id tells whether the store is still the one that was indexed. */
interface Mark {
  messageRow: number;
  messageId: string;
}

const INDEX: SideFile = {
  name: "search.db",
  timeoutMs: 10_000,
  schema: `CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
             body, content = '', columnsize = 0, tokenize = 'unicode61 remove_diacritics 2');
           CREATE TABLE IF NOT EXISTS mark (messageRow INT, messageId TEXT)`,
};
// This changes with the way text is split into words. An index of another version is built again.
const INDEX_VERSION = 1;
const SEARCHABLE = "topic IS NULL AND NOT ephemeral";
const BATCH_MESSAGES = 5000;
const BATCH_BYTES = 4 * 1024 * 1024;

/** Indexes the next batch of the messages that are new since the last search, and says whether there were any. */
export function indexMore(store: Store): boolean {
  return inIndex(store, (index) => {
    const after = indexedUpTo(store, index);
    const last = endOfBatch(store, after);
    if (!last) return false;
    const insert = index.prepare("INSERT INTO words (rowid, body) VALUES (?, ?)");
    const sql = `SELECT id, body FROM messages WHERE id > ? AND id <= ? AND ${SEARCHABLE}`;
    for (const { id, body } of store.all<{ id: number; body: Uint8Array }>(sql, after, last.messageRow)) {
      insert.run(id, spaced(decodeBody(body)));
    }
    index.prepare("REPLACE INTO mark (rowid, messageRow, messageId) VALUES (1, ?, ?)")
      .run(last.messageRow, last.messageId);
    return true;
  });
}

/** The rows of the messages that hold every phrase, newest first. A phrase's last word need only be begun. */
export function rowsMatching(
  store: Store,
  phrases: readonly string[],
  { before, limit }: { before: number; limit: number },
): number[] {
  const query = phrases.map((phrase) => `"${spaced(phrase).replaceAll('"', '""')}"*`).join(" ");
  // The rows come as one JSON value, since making an object for each row takes longer than finding them.
  const sql = `SELECT json_group_array(rowid) AS rows FROM (
    SELECT rowid FROM words WHERE words MATCH ? AND rowid < CAST(? AS INT) ORDER BY rowid DESC LIMIT CAST(? AS INT))`;
  return JSON.parse(inIndex(store, (index) => index.prepare(sql).get(query, before, limit)!.rows as string));
}

/** Overwrites the index. The next search builds it anew from what the store then holds. */
export function emptyIndex(store: Store): void {
  if (exists(pathOfSideFile(store, INDEX))) inIndex(store, empty);
}

function spaced(text: string): string {
  return text.replaceAll("\0", " ").replace(UNSPACED, " $& ");
}

function empty(index: DatabaseSync): void {
  index.exec("INSERT INTO words (words) VALUES ('delete-all'); DELETE FROM mark");
}

function indexedUpTo(store: Store, index: DatabaseSync): number {
  if (index.prepare("PRAGMA user_version").get()!.user_version !== INDEX_VERSION) {
    empty(index);
    index.exec(`PRAGMA user_version = ${INDEX_VERSION}`);
  }
  const mark = index.prepare("SELECT * FROM mark").get() as Mark | undefined;
  if (!mark) return 0;
  if (store.get("SELECT 1 FROM messages WHERE id = ? AND messageId = ?", mark.messageRow, mark.messageId)) {
    return mark.messageRow;
  }
  empty(index);
  return 0;
}

function endOfBatch(store: Store, after: number): Mark | undefined {
  return store.get<Mark>(
    `SELECT id AS messageRow, messageId FROM (
       SELECT id, messageId, sum(bytes) OVER (ORDER BY id) - bytes AS bytesBefore
       FROM (SELECT id, messageId, bytes FROM messages WHERE id > ? AND ${SEARCHABLE} ORDER BY id LIMIT ${BATCH_MESSAGES}))
     WHERE bytesBefore < ${BATCH_BYTES} ORDER BY id DESC LIMIT 1`,
    after,
  );
}

function inIndex<T>(store: Store, work: (index: DatabaseSync) => T): T {
  try {
    return inSideFile(store, INDEX, work);
  } catch (error) {
    if (!(error instanceof DamagedSideFile)) throw error;
    removeFile(pathOfSideFile(store, INDEX)); // The store has all that was in it.
    return inSideFile(store, INDEX, work);
  }
}
