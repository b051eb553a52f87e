import { registerCaller, requireSender } from "../../delivery/registration.ts";
import { unknownAlias } from "../../identity/addressing.ts";
import { findCaller } from "../../identity/caller.ts";
import { isOn } from "../../platform/env.ts";
import { findMachine, type Machine, requirePaired } from "../../store/machines.ts";
import { aliasOwner, HUMAN, type Peer, registrationsOf } from "../../store/peers.ts";
import { hasStanding, memberNamed, peopleIn, type Room, roomNamed, type RoomPost } from "../../store/rooms.ts";
import type { Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { parseAlias, parseRoomName, sameAlias } from "../../util/names.ts";
import { optionalText, text } from "../fields.ts";
import type { Call } from "../operation.ts";

/** The input that names a room, and who acts in it. */
export const ROOM_FIELDS = {
  room_id: text("The room's name, or name@machine"),
  alias: optionalText("Your own alias, checked against your session"),
};

/** A member, as upstream's JSON has it. */
export interface MemberRow {
  alias: string;
  session_id: string;
  joined_at: number;
}

/** Who acts in the rooms of this call's broker: the caller, registered there if need be. */
export function actor(call: Call, alias?: string): Peer {
  const { store, broker } = call;
  const caller = findCaller(call);
  const isSomebodyElse = alias !== undefined && !sameAlias(parseAlias(alias), caller?.alias ?? "");
  // With no session of its own, a script or a person may arrange rooms for an agent.
  if (isSomebodyElse && (!call.sessionId || isOn(call.env("C2C_COORDINATOR")))) {
    const named = aliasOwner(store, broker.id, alias);
    if (named) return named;
    throw unknownAlias(call, alias);
  }
  const peer = isSomebodyElse && !caller?.listed ? registerCaller(call, { alias }) : requireSender(call, alias);
  return memberHere(call, peer);
}

/** Runs `work` in a write, for {@link actor}. */
export function writeAs<Result>(call: Call, alias: string | undefined, work: (peer: Peer) => Result): Result {
  const peer = actor(call, alias);
  return call.store.write(() => work(asNamedNow(call, peer)));
}

/** A peer under its present alias. Rooms go by alias, and it may have been renamed while its call waited for the store. */
export function asNamedNow(call: Call, peer: Peer): Peer {
  const current = registrationsOf(call.store, peer.id).find(({ brokerId }) => brokerId === peer.brokerId);
  // A coordinator may act under an alias that is not its own.
  return current?.listed && !isOn(call.env("C2C_COORDINATOR")) ? current : peer;
}

/** A peer as the broker of this call knows it. Rooms belong to one broker, so it is listed there if it was not. */
export function memberHere(call: Call, peer: Peer): Peer {
  const { id } = call.broker;
  if (peer.alias === HUMAN || peer.brokerId === id) return peer;
  return registrationsOf(call.store, peer.id).find(({ brokerId, listed }) => listed && brokerId === id) ??
    registerCaller(call);
}

/** Whether an alias is a member of a room. */
export function isMember(call: Call, room: Room, alias: string | undefined): boolean {
  return alias !== undefined && hasStanding(call.store, room, { standing: "member", alias });
}

/** Whether only members may read a room, and only those invited may join it. */
export function isClosed(room: Room): boolean {
  return room.visibility === "gated" || room.visibility === "private";
}

/** Whether a name is that of a room which another machine holds. */
export function isRemoteRoom(name: string): boolean {
  return name.includes("@");
}

/** Reads `ops` or `ops@laptop`. The `address` is the name of the room, or of its mirror, on this machine. */
export function parseRoomAddress(store: Store, text: string): { name: string; address: string; holder?: Machine } {
  const [, written = text, host] = /^([^@]+)@([^@]+)$/.exec(text) ?? [], name = parseRoomName(written);
  const holder = host === undefined ? undefined : findMachine(store, host) ?? requirePaired(store, host);
  return { name, address: holder ? `${name}@${holder.name}` : name, holder };
}

/** The room of this name in the call's broker, if there is one. */
export function findRoom(call: Call, name: string): Room | undefined {
  return roomNamed(call.store, call.broker.id, parseRoomAddress(call.store, name).address);
}

/** The room of this name. */
export function requireRoom(call: Call, name: string): Room {
  const room = findRoom(call, name);
  if (room) return room;
  throw noSuchRoom(name);
}

/** The room of this name, of which `peer` must be a member. */
export function requireMembership(call: Call, name: string, peer: Pick<Peer, "alias">): Room {
  const room = requireRoom(call, name);
  if (isMember(call, room, peer.alias)) return room;
  throw notAMember(room, peer.alias);
}

/** Says that a room does not exist. A private room answers a knock with the same words. */
export function noSuchRoom(name: string): UserError {
  if (isRemoteRoom(name)) return new UserError(`Nobody here is in the room "${name}": run \`c2c rooms join ${name}\``);
  return new UserError(`There is no room "${name}": \`c2c rooms list\` shows the rooms`);
}

/** Says that an alias must be a member for this, and how it becomes one. */
export function notAMember(room: Room, alias: string | undefined): UserError {
  // An agent of another machine has its own name for this one.
  const name = alias?.includes("@") ? `${room.name}@MACHINE` : room.name;
  const next = {
    public: `run \`c2c rooms join ${name}\``,
    unlisted: `run \`c2c rooms join ${name}\``,
    gated: `ask for an invitation with \`c2c rooms knock ${name}\`, then join`,
    private: "ask a member to invite you, then join",
  }[room.visibility];
  return new UserError(
    `${alias ?? "This caller"} is not a member of the ${room.visibility} room "${room.name}": ${next}`,
  );
}

/** A room's members, earliest first. */
export function memberRows(call: Call, room: Room): MemberRow[] {
  return peopleIn(call.store, room, "member").map(({ alias, since, peerId }) => ({
    alias,
    session_id: peerId ? "" : memberNamed(call.store, room, alias)?.sessionId ?? "",
    joined_at: since,
  }));
}

/** A line of history as JSON. */
export function postRow({ ts, fromAlias, body }: RoomPost): { ts: number; from_alias: string; content: string } {
  return { ts, from_alias: fromAlias, content: body };
}
