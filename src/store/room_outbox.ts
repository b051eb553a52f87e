// What machines tell each other about a room. One machine holds the room, and each other has a mirror of it.
import { agentIdsOf } from "./agents.ts";
import { ring } from "./doorbell.ts";
import { machineById, remotePeer } from "./machines.ts";
import { enqueue } from "./outbox.ts";
import type { Peer } from "./peers.ts";
import type { Room, Visibility } from "./rooms.ts";
import type { Store } from "./store.ts";

/** An agent or a person, as their own machine names them to a room's holder. */
export interface Actor {
  alias: string;
  /** Its lasting ids. The person has none. */
  agents: string[];
  client: string | null;
}

/** Somebody in a room, as its holder names them to another machine. */
export interface Party {
  /** It has an `@machine` only if it is on neither of the two. */
  alias: string;
  agent?: string;
  /** It is on the machine that is told. */
  isYours?: boolean;
}

/** One of a machine's own members, for whom a post is. */
export interface Reader {
  alias: string;
  agent?: string;
  addressed: boolean;
}

/** What only a room's holder can decide. */
export type RoomAction =
  | { action: "join" }
  | { action: "knock" }
  | { action: "invite" | "approve" | "deny"; whom: Party }
  | { action: "visibility"; visibility: Visibility };

/** An item of an outbox. `room` is the room's shared id. Texts and rosters are read only when the item is sealed. */
export type RoomOutboxItem =
  // To the holder.
  | { type: "room_request"; id: string; name: string; room?: string; projects: string[]; by: Actor; what: RoomAction }
  | { type: "room_member"; room: string; by: Actor; standing: "member" | "away" | "left" }
  | { type: "room_post"; id: string; room: string }
  // From the holder.
  | { type: "room_answer"; id: string; refusal?: string; told?: string[] }
  | { type: "room_joined"; id: string; room: string; visibility: Visibility }
  | { type: "room_ended"; room: string; why: "revoked" | "deleted" | "unknown"; alias?: string }
  | { type: "room_state"; room: string }
  | { type: "room_line"; room: string; ts: number; fromAlias: string }
  | { type: "room_mail"; id: string; room: string; readers: Reader[]; skipped?: string[] }
  | { type: "room_notice"; room: string; ts: number; who: Party; verb: "joined" | "left" }
  | { type: "room_call"; name: string; event: "invite" | "knock"; who: Party; reader: Omit<Reader, "addressed"> }
  // Either way.
  | { type: "room_retraction"; id: string; replacement?: string; line?: { room: string; ts: number } };

/** Queues an item for a machine, and wakes the connector. */
export function tellMachine(store: Store, machineId: number, item: RoomOutboxItem): void {
  enqueue(store, machineId, item);
  ring(store, roomPeer(store, machineId).id);
}

/** The peer that stands for a machine's rooms. It takes the posts that are on their way to their holder. */
export function roomPeer(store: Store, machineId: number): Peer {
  return remotePeer(store, machineById(store, machineId), { alias: "#rooms" });
}

/** The other machines that have members in a room which is held here. With `orAway`, those who are away count. */
export function machinesIn(store: Store, room: Room, { orAway = false } = {}): number[] {
  if (room.sharedId === null || room.machineId !== null) return [];
  return store.all<{ machineId: number }>(
    `SELECT DISTINCT machineId FROM room_people JOIN peers ON peers.id = peerId
     WHERE roomId = ? AND (standing = 'member' OR (standing = 'away' AND ?))`,
    room.id,
    orAway,
  ).map(({ machineId }) => machineId);
}

/** Tells a room's mirrors who is in it, and how visible it is. */
export function shareState(store: Store, room: Room): void {
  for (const id of machinesIn(store, room)) tellMachine(store, id, { type: "room_state", room: room.sharedId! });
}

/** A local peer as a room's holder is told of it. Without a peer, only the alias is known. */
export function actorOf(store: Store, alias: string, peer?: Peer): Actor {
  const agents = peer && peer.brokerKind !== "person" ? agentIdsOf(store, peer.id) : [];
  return { alias, agents, client: peer?.client ?? null };
}
