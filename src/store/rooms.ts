import { decodeBody, encodeBody } from "./bodies.ts";
import { aliasOwner, continuationOf, HUMAN, humanPeer, type Peer } from "./peers.ts";
import { actorOf, machinesIn, shareState, tellMachine } from "./room_outbox.ts";
import { now, type Store } from "./store.ts";

/** Who may see, join and read a room. */
export const VISIBILITIES = ["public", "unlisted", "gated", "private"] as const;

/** One of {@link VISIBILITIES}. */
export type Visibility = (typeof VISIBILITIES)[number];

/** A room of one broker. */
export interface Room {
  id: number;
  brokerId: number;
  name: string;
  visibility: Visibility;
  createdBy: string | null;
  /** The id by which machines know it, once an agent of another machine has joined. */
  sharedId: string | null;
  /** Set if it is only the mirror of a room that this machine holds. Its name is then as in `ops@laptop`. */
  machineId: number | null;
}

/**
 * An alias's membership, invitation or request to join. It passes to any session that takes the alias over. A member
 * that ended long ago is `away` until it starts again.
 */
export interface Standing {
  standing: "member" | "away" | "invited" | "knocking";
  alias: string;
  since?: number;
  /** For a member on another machine, the peer that stands for it. */
  peerId?: number | null;
}

/** A line of a room's history. */
export interface RoomPost {
  ts: number;
  fromAlias: string;
  body: string;
}

/** The room of this name in a broker. */
export function roomNamed(store: Store, brokerId: number, name: string): Room | undefined {
  return store.get<Room>("SELECT * FROM rooms WHERE brokerId = ? AND name = ?", brokerId, name);
}

/** A broker's rooms, by name. */
export function roomsIn(store: Store, brokerId: number): Room[] {
  return store.all<Room>("SELECT * FROM rooms WHERE brokerId = ? ORDER BY name", brokerId);
}

/** The rooms of a broker that an alias is a member of, by name. */
export function roomsOf(store: Store, member: { brokerId: number; alias: string }): Room[] {
  return store.all<Room>(
    `SELECT rooms.* FROM rooms JOIN room_people ON roomId = id
     WHERE brokerId = ? AND standing = 'member' AND alias = ? ORDER BY name`,
    member.brokerId,
    member.alias,
  );
}

/** Adds a room. */
export function insertRoom(store: Store, draft: Omit<Room, "id" | "sharedId" | "machineId"> & Partial<Room>): Room {
  const room = { sharedId: null, machineId: null, ...draft };
  return { ...room, id: store.insert("rooms", room) };
}

/** Changes who may see, join and read a room. */
export function setVisibility(store: Store, room: Room, visibility: Visibility): void {
  store.run("UPDATE rooms SET visibility = ? WHERE id = ?", visibility, room.id);
  shareState(store, room);
}

/** Removes a room and its history. Copies of its posts stay in their inboxes. */
export function deleteRoom(store: Store, room: Room): void {
  for (const id of machinesIn(store, room, { orAway: true })) {
    tellMachine(store, id, { type: "room_ended", room: room.sharedId!, why: "deleted" });
  }
  store.run("DELETE FROM room_people WHERE roomId = ?", room.id);
  store.run("DELETE FROM room_posts WHERE roomId = ?", room.id);
  store.run("DELETE FROM rooms WHERE id = ?", room.id);
}

/** Those who have one standing in a room, earliest first. */
export function peopleIn(store: Store, room: Room, standing: Standing["standing"]): Required<Standing>[] {
  return store.all(
    "SELECT standing, alias, since, peerId FROM room_people WHERE roomId = ? AND standing = ? ORDER BY since",
    room.id,
    standing,
  );
}

/** Everyone who has any standing in a room. */
export function everyoneIn(store: Store, room: Room): Required<Standing>[] {
  return store.all("SELECT standing, alias, since, peerId FROM room_people WHERE roomId = ? ORDER BY since", room.id);
}

/** The peer that an alias means in a room. */
export function memberNamed(store: Store, room: Room, alias: string): Peer | undefined {
  if (!alias.includes("@")) return alias === HUMAN ? humanPeer(store) : aliasOwner(store, room.brokerId, alias);
  const sql = "SELECT peerId FROM room_people WHERE roomId = ? AND standing IN ('member', 'away') AND alias = ?";
  const peerId = store.get<Standing>(sql, room.id, alias)?.peerId;
  return peerId ? continuationOf(store, peerId) : undefined;
}

/** Whether an alias has a standing in a room. */
export function hasStanding(store: Store, room: Room, { standing, alias }: Standing): boolean {
  const sql = "SELECT 1 FROM room_people WHERE roomId = ? AND standing = ? AND alias = ?";
  return store.get(sql, room.id, standing, alias) !== undefined;
}

/** Gives an alias a standing, and says whether it is new. */
export function addStanding(store: Store, room: Room, { standing, alias, since = now(), peerId }: Standing): boolean {
  const sql = "INSERT OR IGNORE INTO room_people VALUES (?, ?, ?, ?, ?)";
  const isNew = store.run(sql, room.id, standing, alias, since, peerId).changes > 0;
  if (isNew) shareState(store, room);
  return isNew;
}

/** Takes a standing from an alias, and says whether it had it. */
export function removeStanding(store: Store, room: Room, { standing, alias }: Standing): boolean {
  const sql = "DELETE FROM room_people WHERE roomId = ? AND standing = ? AND alias = ?";
  const hadIt = store.run(sql, room.id, standing, alias).changes > 0;
  if (hadIt) shareState(store, room);
  return hadIt;
}

/** Sets an alias's memberships in a broker aside, or takes them up again. Gives the names of the rooms. */
export function setAway(store: Store, { brokerId, alias }: Peer, isAway: boolean): string[] {
  const names = store.all<{ name: string }>(
    `UPDATE OR REPLACE room_people SET standing = ? WHERE roomId IN (SELECT id FROM rooms WHERE brokerId = ?)
       AND standing = ? AND alias = ? RETURNING (SELECT name FROM rooms WHERE id = roomId) AS name`,
    isAway ? "away" : "member",
    brokerId,
    isAway ? "member" : "away",
    alias,
  ).map(({ name }) => name);
  if (names.length > 0) shareChangeOf(store, { brokerId, alias });
  return names;
}

/** Moves a room's people and history into another room, and removes it. */
export function mergeRooms(store: Store, { from, into }: { from: Room; into: Room }): void {
  // A room has one shared id, so if both have one, the remote members of `from` are told that it is gone.
  const sql = "UPDATE OR IGNORE room_people SET roomId = ? WHERE roomId = ? AND (peerId IS NULL OR ?)";
  store.run(sql, into.id, from.id, into.sharedId === null);
  if (from.machineId === null) store.run("UPDATE room_posts SET roomId = ? WHERE roomId = ?", into.id, from.id);
  deleteRoom(store, from);
  const sharedId = into.sharedId ?? from.sharedId;
  store.update("rooms", into.id, { sharedId });
  shareState(store, { ...into, sharedId });
}

/** Carries an alias's standings, and the rooms it made, over to its new name. */
export function renameInRooms(
  store: Store,
  { brokerId, from, to }: { brokerId: number; from: string; to: string },
): void {
  store.run(
    "UPDATE OR REPLACE room_people SET alias = ? WHERE alias = ? AND roomId IN (SELECT id FROM rooms WHERE brokerId = ?)",
    to,
    from,
    brokerId,
  );
  store.run("UPDATE rooms SET createdBy = ? WHERE createdBy = ? COLLATE NOCASE AND brokerId = ?", to, from, brokerId);
  shareChangeOf(store, { brokerId, alias: to });
}

/** Tells other machines of an alias's present place in each shared room of a broker. */
function shareChangeOf(store: Store, { brokerId, alias }: { brokerId: number; alias: string }): void {
  for (const room of store.all<Room>("SELECT * FROM rooms WHERE brokerId = ? AND sharedId NOTNULL", brokerId)) {
    const standing = (["member", "away"] as const).find((standing) => hasStanding(store, room, { standing, alias }));
    if (!standing) continue;
    shareState(store, room);
    reportStanding(store, room, { alias, standing });
  }
}

/** If a room is a mirror, tells its holder how one of this machine's members stands. */
export function reportStanding(
  store: Store,
  room: Room,
  { alias, standing }: { alias: string; standing: "member" | "away" | "left" },
): void {
  if (room.machineId === null) return;
  const by = actorOf(store, alias, memberNamed(store, room, alias));
  tellMachine(store, room.machineId, { type: "room_member", room: room.sharedId!, by, standing });
}

/** Adds a line to a room's history. */
export function appendPost(store: Store, room: Room, { ts, fromAlias, body }: RoomPost): void {
  store.run("INSERT INTO room_posts VALUES (?, ?, ?, ?)", room.id, ts, fromAlias, encodeBody(body));
}

/** Whether a room's history has a line from this sender at exactly this time. */
export function hasPost(store: Store, room: Room, { ts, fromAlias, body }: RoomPost): boolean {
  const sql = "SELECT 1 FROM room_posts WHERE roomId = ? AND ts = ? AND fromAlias = ? AND body = ?";
  return store.get(sql, room.id, ts, fromAlias, encodeBody(body)) !== undefined;
}

/** The last `limit` lines of a room's history, oldest first. */
export function postsIn(store: Store, room: Room, { limit, since = 0 }: { limit: number; since?: number }): RoomPost[] {
  return store.all<{ ts: number; fromAlias: string; body: Uint8Array }>(
    `SELECT ts, fromAlias, body FROM room_posts WHERE roomId = ? AND ts >= ?
       AND ts NOT IN (SELECT ts FROM messages WHERE staleAt <= ? AND voidedAs IS NULL)
     ORDER BY ts DESC, rowid DESC LIMIT ?`,
    room.id,
    since,
    now(),
    limit,
  ).reverse().map((row) => ({ ...row, body: decodeBody(row.body) }));
}

/** Whether any broker has a public room of this name. */
export function hasPublicRoom(store: Store, name: string): boolean {
  return store.get("SELECT 1 FROM rooms WHERE name = ? AND visibility = 'public'", name) !== undefined;
}
