import { decodeBody } from "./bodies.ts";
import { type Message, messageById } from "./messages.ts";
import type { RoomPost } from "./rooms.ts";
import type { Store } from "./store.ts";

const PAGE_ROWS = 500;
// A page of posts holds their bodies.
const PAGE_POSTS = 16;

/** Every message of every broker from a time on, in the order in which they were stored. */
export function* messagesSince(store: Store, since: number): Generator<Message> {
  const sql = `SELECT id, messageId FROM messages WHERE id > ? AND ts >= ? ORDER BY id LIMIT ${PAGE_ROWS}`;
  for (const { messageId } of paged<{ id: number; messageId: string }>(store, sql, since)) {
    const message = messageById(store, messageId);
    if (message) yield message;
  }
}

/** Every line of every room's history from a time on. */
export function* postsSince(store: Store, since: number): Generator<RoomPost & { room: string; brokerId: number }> {
  const sql = `SELECT room_posts.rowid AS id, name AS room, brokerId, ts, fromAlias, body
    FROM room_posts CROSS JOIN rooms ON rooms.id = roomId
    WHERE room_posts.rowid > ? AND ts >= ? ORDER BY room_posts.rowid LIMIT ${PAGE_POSTS}`;
  type Row = Omit<RoomPost, "body"> & { id: number; room: string; brokerId: number; body: Uint8Array };
  for (const row of paged<Row>(store, sql, since)) yield { ...row, body: decodeBody(row.body) };
}

function* paged<Row extends { id: number }>(store: Store, sql: string, since: number): Generator<Row> {
  for (let page, cursor = 0; (page = store.all<Row>(sql, cursor, since)).length > 0; cursor = page.at(-1)!.id) {
    yield* page;
  }
}
