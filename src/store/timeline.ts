import { decodeBody } from "./bodies.ts";
import { IS_UNREAD } from "./copy_conditions.ts";
import { type Message, messageById } from "./messages.ts";
import { now, type Parameter, type Store } from "./store.ts";

/** Which messages to list. Status chatter and room notices are never among them. */
export interface Selection {
  /** Only messages whose row is below `before` and above `after`. */
  before?: number;
  after?: number;
  since?: number;
  /** Only messages that some peer of each group has sent or received. */
  involving?: readonly (readonly number[])[];
  /** Leaves out what was retracted, or has expired, before this peer saw it. */
  shownTo?: number;
  only?: "asks" | "rooms";
  room?: string;
  /** Only these rows. */
  among?: readonly number[];
}

/** How many messages one peer has sent another. */
export interface Exchange {
  senderId: number | null;
  fromAlias: string;
  peerId: number;
  toAlias: string;
  total: number;
}

const NO_LIMIT = -1;
const IN_LIST = "IN (SELECT value FROM json_each(?))";
const ONLY = { asks: "intent IN ('ask', 'todo', 'answer')", rooms: "kind = 'room'" };

/** The rows of the selected messages: the newest, newest first, or with `after` the oldest, oldest first. */
export function selectRows(store: Store, selection: Selection, limit: number = NO_LIMIT): number[] {
  const { before, after, since, involving = [], shownTo, only, room, among } = selection;
  const conditions = ["topic IS NULL"], parameters: Parameter[] = [];
  const require = (condition: string, ...values: Parameter[]): void => {
    if (values.includes(undefined)) return;
    conditions.push(condition);
    parameters.push(...values);
  };
  require("id < ?", before);
  require("id > ?", after);
  require("ts >= ?", since);
  require("room = ?", room);
  require(`id ${IN_LIST}`, among && JSON.stringify(among));
  require(
    `(voidedAs IS NULL AND coalesce(staleAt > ?, 1) OR senderId = ?
       OR EXISTS (SELECT 1 FROM copies WHERE messageRow = messages.id AND peerId = ? AND attempts > 0))`,
    now(),
    shownTo,
    shownTo,
  );
  if (only) require(ONLY[only]);
  for (const ids of involving.map((ids) => JSON.stringify(ids))) {
    require(`(senderId ${IN_LIST} OR +id IN (SELECT messageRow FROM copies WHERE peerId ${IN_LIST}))`, ids, ids);
  }
  const { rows } = store.get<{ rows: string }>(
    `SELECT json_group_array(id) AS rows FROM (
       SELECT id FROM messages WHERE ${conditions.join(" AND ")} ORDER BY id ${
      after === undefined ? "DESC" : ""
    } LIMIT ?)`,
    ...parameters,
    limit,
  )!;
  return JSON.parse(rows);
}

/** The rows of a conversation's first message, of the replies in it, and of c2c's notices about any of those. */
export function rowsOfConversation(store: Store, id: string): number[] {
  return store.all<{ id: number }>(
    `WITH said AS (
       SELECT id, messageId FROM messages WHERE messageId = ?1
       UNION SELECT id, messageId FROM messages WHERE replyTo NOTNULL AND coalesce(conversationId, replyTo) = ?1)
     SELECT id FROM said UNION SELECT id FROM messages
       WHERE replyTo NOTNULL AND coalesce(conversationId, replyTo) IN (SELECT +messageId FROM said)`,
    id,
  ).map((row) => row.id);
}

/** The message in a row, unless a purge has just removed it. */
export function messageAt(store: Store, row: number): Message | undefined {
  const found = store.get<{ messageId: string }>("SELECT messageId FROM messages WHERE id = ?", row);
  return found && messageById(store, found.messageId);
}

/** A body that is kept for good; `undefined` for an ephemeral one, read or not. */
export function lastingBodyOf(store: Store, messageRow: number): string | undefined {
  const body = store.get<{ body: Uint8Array | null }>("SELECT body FROM messages WHERE id = ?", messageRow)?.body;
  return body ? decodeBody(body) : undefined;
}

/** The newest row that will stay. A status notice for nobody is dropped, and its row used again. */
export function latestLastingRow(store: Store): number {
  return selectRows(store, {}, 1)[0] ?? 0;
}

/** Who has written to whom since a time, counted over at most the `latest` messages. */
export function exchangesSince(store: Store, { since, latest }: { since: number; latest: number }): Exchange[] {
  return store.all<Exchange>(
    `SELECT senderId, fromAlias, peerId, toAlias, count(*) AS total, max(messageRow)
     FROM messages CROSS JOIN copies ON messageRow = messages.id
     WHERE messages.id > (SELECT max(id) FROM messages) - ? AND ts >= ? AND topic IS NULL
     GROUP BY coalesce(senderId, fromAlias), peerId`,
    latest,
    since,
  );
}

/** The ids of the newest unread messages of a peer, newest first. */
export function newestUnreadIds(store: Store, peerId: number, limit: number): string[] {
  return store.all<{ messageId: string }>(
    `SELECT messageId FROM copies CROSS JOIN messages ON messages.id = messageRow
     WHERE peerId = ? AND ${IS_UNREAD} ORDER BY copies.id DESC LIMIT ?`,
    peerId,
    limit,
  ).map(({ messageId }) => messageId);
}
