// An ephemeral body is kept in a file of its own, since in the database it would linger in the write-ahead log.
import { makePrivateFolder, namesIn, readText, removeFile, writeDurably } from "../platform/files.ts";
import { unlessMissing } from "../util/errors.ts";
import { NEEDS_BODY } from "./copy_conditions.ts";
import { now, type SqlBool, type Store } from "./store.ts";

/** For how long after an ephemeral message was read a retry of it can still be told from another message. */
export const RETRY_WINDOW_SECONDS = 10 * 60;

/** One reader of one ephemeral message. */
export interface Reading {
  messageRow: number;
  peerId: number;
}

const SHOWN = ".shown", DIGEST = ".digest";

/** Keeps a body until it is settled. Call it inside the write that adds the message. */
export function keepEphemeral(store: Store, messageRow: number, body: Uint8Array): void {
  makePrivateFolder(folderOf(store));
  // A write that was rolled back leaves its row's number to the next message.
  for (const suffix of [SHOWN, DIGEST]) removeFile(pathOf(store, messageRow, suffix));
  writeDurably(pathOf(store, messageRow), body);
}

/** The body, unless it has been read. */
export function ephemeralBody(store: Store, messageRow: number): Uint8Array | undefined {
  return unlessMissing(() => Deno.readFileSync(pathOf(store, messageRow)));
}

/** Keeps a digest of the body until the retry window closes. Losing it only makes a retry be refused. */
export function keepDigest(store: Store, messageRow: number, digest: string): void {
  Deno.writeTextFileSync(pathOf(store, messageRow, DIGEST), digest, { mode: 0o600 });
}

/** The digest of the body, if one is still kept. */
export function digestOf(store: Store, messageRow: number): string | undefined {
  return readText(pathOf(store, messageRow, DIGEST)) || undefined;
}

/** How many bytes, from the start and with no gap, a reader has been shown. */
export function bytesShown(store: Store, { messageRow, peerId }: Reading): number {
  const [reader, bytes] = readText(pathOf(store, messageRow, SHOWN))?.split(" ").map(Number) ?? [];
  return reader === peerId ? bytes ?? 0 : 0;
}

/** Records {@link bytesShown}. A record that is lost, or cannot be written, only keeps the body for longer. */
export function recordShown(store: Store, { messageRow, peerId }: Reading, bytes: number): void {
  try {
    Deno.writeTextFileSync(pathOf(store, messageRow, SHOWN), `${peerId} ${bytes}`, { mode: 0o600 });
  } catch {
    // A peek must work where the store's folder is read-only or full.
  }
}

/** Removes a body, whoever may be waiting for it. It waits for no writer. */
export function forgetEphemeral(store: Store, messageRow: number): void {
  for (const suffix of ["", SHOWN]) removeFile(pathOf(store, messageRow, suffix));
}

/** Whether anyone has yet to take an ephemeral message. */
export function isAwaited(store: Store, messageRow: number): boolean {
  return store.get(`SELECT 1 FROM copies WHERE messageRow = ? AND ${NEEDS_BODY}`, messageRow) !== undefined;
}

/** Removes expired digests, and the files of messages that nobody has yet to read, such as a crash may leave. */
export function forgetSettledEphemerals(store: Store): void {
  if (leftovers(store).length === 0) return;
  // The write lock keeps a body whose message is about to be committed from being taken for a leftover.
  store.write(() => leftovers(store).forEach((name) => removeFile(`${folderOf(store)}/${name}`)));
}

function leftovers(store: Store): string[] {
  const names = namesIn(folderOf(store));
  if (names.length === 0) return [];
  const wanted = store.all<{ messageRow: number; isNeeded: SqlBool }>(
    `SELECT messageRow, ${NEEDS_BODY} AS isNeeded FROM copies JOIN messages ON messages.id = messageRow
     WHERE messageRow IN (SELECT value FROM json_each(?)) AND ephemeral AND (${NEEDS_BODY} OR abs(endedAt - ?) < ?)`,
    JSON.stringify(names.map((name) => parseInt(name))),
    now(),
    RETRY_WINDOW_SECONDS,
  ).flatMap(({ messageRow, isNeeded }) => (isNeeded ? ["", SHOWN, DIGEST] : [DIGEST]).map((s) => messageRow + s));
  return [...new Set(names).difference(new Set(wanted))];
}

function folderOf(store: Store): string {
  return `${store.folder}/ephemeral`;
}

function pathOf(store: Store, messageRow: number, suffix: string = ""): string {
  return `${folderOf(store)}/${messageRow}${suffix}`;
}
