// The queries that only rooms with members on several machines need.
import { decodeBody } from "./bodies.ts";
import type { Message } from "./messages.ts";
import { everyoneIn, type Room, type RoomPost, type Standing } from "./rooms.ts";
import type { Store } from "./store.ts";

type Line = Pick<RoomPost, "ts" | "fromAlias">;

/** Gives a room the id by which other machines know it, unless it has one. */
export function shareRoom(store: Store, room: Room): Room {
  const sharedId = room.sharedId ?? crypto.randomUUID();
  store.update("rooms", room.id, { sharedId });
  return { ...room, sharedId };
}

/** The room that this machine holds under a shared id. */
export function heldRoom(store: Store, sharedId: string): Room | undefined {
  return store.get<Room>("SELECT * FROM rooms WHERE sharedId = ? AND machineId IS NULL", sharedId);
}

/** The rooms that this machine holds, in every broker, by name. */
export function heldRooms(store: Store): Room[] {
  return store.all<Room>("SELECT * FROM rooms WHERE machineId IS NULL ORDER BY name");
}

/** The mirrors of a machine's rooms, or of one of them. */
export function mirrorsOf(store: Store, machineId: number, sharedId?: string): Room[] {
  const sql = "SELECT * FROM rooms WHERE machineId = ? AND sharedId = coalesce(?, sharedId)";
  return store.all<Room>(sql, machineId, sharedId);
}

/** Whether a standing is that of a member, present or away. */
export function isInside({ standing }: Standing): boolean {
  return standing === "member" || standing === "away";
}

/** Whether a standing is that of a member on this machine. */
export function isOwnMember(person: Standing): boolean {
  return isInside(person) && !person.peerId;
}

/** A room's members on this machine, present or away. */
export function ownMembers(store: Store, room: Room): Standing[] {
  return everyoneIn(store, room).filter(isOwnMember);
}

/** Whether the peer that stands for another machine's agent is a present member of any room. */
export function isRemoteMember(store: Store, peerId: number): boolean {
  return store.get("SELECT 1 FROM room_people WHERE peerId = ? AND standing = 'member'", peerId) !== undefined;
}

/** The rooms in whose history a post is: one, or each mirror of one. */
export function roomsWithPost(store: Store, { room, ts, fromAlias }: Message): Room[] {
  return store.all<Room>(
    `SELECT * FROM rooms WHERE name = ?
       AND EXISTS (SELECT 1 FROM room_posts WHERE roomId = rooms.id AND ts = ? AND fromAlias = ?)`,
    room,
    ts,
    fromAlias,
  );
}

/** Names the last lines of a room's history, oldest first: `limit` of them, or as many as fit into `bytes`. */
export function latestLines(
  store: Store,
  room: Room,
  { limit, bytes = Infinity }: { limit: number; bytes?: number },
): Line[] {
  return store.all<Line & { size: number }>(
    "SELECT ts, fromAlias, length(body) AS size FROM room_posts WHERE roomId = ? ORDER BY ts DESC, rowid DESC LIMIT ?",
    room.id,
    limit,
  ).filter(({ size }) => (bytes -= size) >= 0).reverse().map(({ ts, fromAlias }) => ({ ts, fromAlias }));
}

/** The text of a line of a room's history, and when it expires. */
export function postAt(
  store: Store,
  room: Room,
  { ts, fromAlias }: Line,
): { body: string; staleAt: number | null } | undefined {
  const row = store.get<{ body: Uint8Array; staleAt: number | null }>(
    `SELECT body, (SELECT staleAt FROM messages WHERE staleAt NOTNULL AND voidedAs IS NULL AND ts = ?2) AS staleAt
     FROM room_posts WHERE roomId = ?1 AND ts = ?2 AND fromAlias = ?3`,
    room.id,
    ts,
    fromAlias,
  );
  return row && { ...row, body: decodeBody(row.body) };
}

/** Takes a line out of a room's history. */
export function deleteLine(store: Store, room: Room, ts: number): void {
  store.run("DELETE FROM room_posts WHERE roomId = ? AND ts = ?", room.id, ts);
}
