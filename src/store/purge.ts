import { sleep } from "../util/wait.ts";
import { excerptOf } from "./asks.ts";
import { decodeBody } from "./bodies.ts";
import { NEEDS_BODY } from "./copy_conditions.ts";
import type { Job } from "./jobs.ts";
import { messageById, SYSTEM } from "./messages.ts";
import type { Store } from "./store.ts";
import { IS_AWAITED } from "./todos.ts";

/** Which records go. */
export interface PurgeOptions {
  before: number;
  /** Only count them. */
  dryRun: boolean;
}

/** Which messages go. */
export interface MessagePurgeOptions extends PurgeOptions {
  /** The jobs that stay, whose files hold the text of their results. */
  keptJobs: readonly Job[];
}

// Other writers get their turn between batches: a hook waits less than a second for the store.
const BATCH_ROWS = 500;
const BATCH_BYTES = 8 * 1024 * 1024;
const PAUSE_MS = 20;

// The newest message and the newest copy stay, or SQLite would give their ids out again, and the store would seem to
// have lost mail.
const IS_OLD_AND_SETTLED = `ts < ?1 AND id < (SELECT max(id) FROM messages)
  AND NOT EXISTS (SELECT 1 FROM copies WHERE messageRow = messages.id
    AND (${NEEDS_BODY} OR endedAt >= ?1 OR id = (SELECT max(id) FROM copies)))
  AND NOT EXISTS (SELECT 1 FROM asks WHERE messageRow = messages.id AND outcome IS NULL)
  AND id NOT IN (SELECT messageRow FROM todos
    WHERE state NOT IN ('unmerged', 'done', 'cancelled') OR since >= ?1 OR ${IS_AWAITED})
  AND messageId NOT IN (SELECT messageId FROM outbox WHERE messageId IS NOT NULL)`;

const OLD_MESSAGES = `SELECT id, bytes FROM messages WHERE id > ?2 AND ${IS_OLD_AND_SETTLED}
  ORDER BY id LIMIT ${BATCH_ROWS}`;

const OLD_POSTS = `SELECT rowid AS id, length(body) AS bytes FROM room_posts WHERE rowid > ?2 AND ts < ?1
  ORDER BY rowid LIMIT ${BATCH_ROWS}`;

/** Removes the messages that were sent, and read by all, before a time, unless what stays repeats their text. */
export function purgeMessages(store: Store, { keptJobs, ...options }: MessagePurgeOptions): Promise<number> {
  const results = keptJobs.flatMap(({ resultId }) => messageById(store, resultId ?? "")?.messageRow ?? []);
  const spared = new Set([...results, ...asksStillQuoted(store, options.before)]);
  const deletions = ["asks WHERE messageRow", "todos WHERE messageRow", "copies WHERE messageRow", "messages WHERE id"];
  return purgeRows(store, { ...options, query: OLD_MESSAGES, deletions, spared });
}

/** Removes the rooms' history before a time, and gives the number of posts. */
export function purgePosts(store: Store, options: PurgeOptions): Promise<number> {
  return purgeRows(store, { ...options, query: OLD_POSTS, deletions: ["room_posts WHERE rowid"] });
}

/** How many messages were sent before a time. */
export function countMessagesBefore(store: Store, before: number): number {
  return store.get<{ total: number }>("SELECT count(*) AS total FROM messages WHERE ts < ?", before)!.total;
}

/** The jobs that ended before a time, and whose result was read by then. An unread result may name the job's files. */
export function settledJobs(store: Store, before: number): Job[] {
  return store.all<Job>(
    `SELECT * FROM jobs WHERE endedAt < ?1 AND NOT EXISTS (
       SELECT 1 FROM messages JOIN copies ON messageRow = messages.id
       WHERE messageId = resultId AND (${NEEDS_BODY} OR endedAt >= ?1))`,
    before,
  );
}

/** Removes the record of a job that has ended. */
export function forgetJob(store: Store, { peerId }: Job): void {
  store.run("DELETE FROM jobs WHERE peerId = ?", peerId);
}

/** Clears the task lines of the sessions that had ended by a time. */
export function clearEndedTasks(store: Store, before: number): void {
  store.run(
    `UPDATE peers SET task = NULL WHERE task IS NOT NULL AND (
       EXISTS (SELECT 1 FROM turn_states WHERE peerId = peers.id AND state = 'ended' AND since < ?1) OR
       (lastActiveAt < ?1 AND NOT EXISTS (SELECT 1 FROM registrations WHERE peerId = peers.id AND listed)))`,
    before,
  );
}

/** The rows of the old asks that are quoted by a notice which stays. A notice names its ask, or only quotes it. */
function asksStillQuoted(store: Store, before: number): number[] {
  const notices = store.all<{ replyTo: string | null; body: Uint8Array }>(
    `SELECT replyTo, body FROM messages WHERE (fromAlias = ?2 OR fromAlias GLOB ?2 || '@*') AND topic IS NULL
       AND NOT ephemeral AND NOT (${IS_OLD_AND_SETTLED})`,
    before,
    SYSTEM,
  );
  const mentioned = new Set(notices.flatMap(({ replyTo, body }) => {
    const text = decodeBody(body);
    return [
      replyTo,
      /^The ask "(.*)" is now with /s.exec(text)?.[1],
      ...text.match(/(?<=^- )\S+(?= (?:from|to) )/gm) ?? [],
    ];
  }));
  if (mentioned.size === 0) return [];
  return store.all<{ messageRow: number; messageId: string }>(
    `SELECT messageRow, messageId FROM (SELECT messageRow FROM asks UNION SELECT messageRow FROM todos)
     JOIN messages ON id = messageRow WHERE ts < ?`,
    before,
  ).filter((ask) => mentioned.has(ask.messageId) || mentioned.has(excerptOf(store, ask))).map((ask) => ask.messageRow);
}

async function purgeRows(
  store: Store,
  options: PurgeOptions & { query: string; deletions: readonly string[]; spared?: ReadonlySet<number> },
): Promise<number> {
  const { before, dryRun, query, deletions, spared } = options;
  let cursor = 0, total = 0;
  const purgeBatch = (): boolean => {
    let room = BATCH_BYTES;
    const rows = store.all<{ id: number; bytes: number }>(query, before, cursor)
      .filter(({ bytes }) => (room -= bytes) >= 0 || room + bytes === BATCH_BYTES);
    const ids = rows.map(({ id }) => id).filter((id) => !spared?.has(id));
    for (const from of dryRun ? [] : deletions) {
      store.run(`DELETE FROM ${from} IN (SELECT value FROM json_each(?))`, JSON.stringify(ids));
    }
    total += ids.length;
    cursor = rows.at(-1)?.id ?? cursor;
    return rows.length > 0;
  };
  while (dryRun ? purgeBatch() : store.write(purgeBatch)) if (!dryRun) await sleep(PAUSE_MS);
  return total;
}
