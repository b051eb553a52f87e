import { dropIfUnused } from "../../coordination/room_endings.ts";
import { findCaller, requireSessionId } from "../../identity/caller.ts";
import { livenessOf } from "../../identity/liveness.ts";
import {
  hasStanding,
  memberNamed,
  peopleIn,
  removeStanding,
  reportStanding,
  type Room,
  roomsIn,
  roomsOf,
  type Visibility,
} from "../../store/rooms.ts";
import * as v from "../../util/schema.ts";
import { type Call, operation } from "../operation.ts";
import { isClosed, isMember, memberRows, notAMember, requireRoom, ROOM_FIELDS } from "./access.ts";

/** A room at a glance. */
export interface RoomSummary {
  room_id: string;
  member_count: number;
  alive_count: number;
  members: string[];
  alive_members: string[];
  visibility: Visibility;
}

/** A room at a glance, roster included. */
export function roomSummary(call: Call, room: Room): RoomSummary {
  const members = peopleIn(call.store, room, "member").map(({ alias }) => alias);
  const alive = members.filter((alias) => !isGone(call, room, alias));
  return {
    room_id: room.name,
    member_count: members.length,
    alive_count: alive.length,
    members,
    alive_members: alive,
    visibility: room.visibility,
  };
}

/** Every room, for the person who owns the machine. */
export const allRooms = operation({
  name: "all_rooms",
  description: "Every room of this repository, whatever its visibility.",
  input: v.object({}),
  run: (call) => roomsIn(call.store, call.broker.id).map((room) => roomSummary(call, room)),
});

/** The rooms that the caller may know of. */
export const listRooms = operation({
  name: "list_rooms",
  description: "The rooms that you can see.",
  tool: "preApproved",
  input: v.object({}),
  run(call) {
    const alias = findCaller(call)?.alias;
    return roomsIn(call.store, call.broker.id).flatMap((room) => {
      if (room.visibility === "public" || isMember(call, room, alias)) return [roomSummary(call, room)];
      const isInvited = alias !== undefined && hasStanding(call.store, room, { standing: "invited", alias });
      const isVisible = room.visibility === "gated" || (room.visibility === "private" && isInvited);
      return isVisible ? [{ ...roomSummary(call, room), members: [], alive_members: [] }] : [];
    });
  },
});

/** The caller's rooms. */
export const myRooms = operation({
  name: "my_rooms",
  description: "The rooms that you are in.",
  tool: "preApproved",
  input: v.object({}),
  run(call) {
    const peer = findCaller(call);
    if (!peer) requireSessionId(call);
    const rooms = peer?.listed ? roomsOf(call.store, { brokerId: call.broker.id, alias: peer.alias }) : [];
    return rooms.map((room) => roomSummary(call, room));
  },
});

/** A room's roster. */
export const roomMembers = operation({
  name: "room_members",
  description: "Who is in a room.",
  tool: "preApproved",
  input: v.object({ room_id: ROOM_FIELDS.room_id }),
  run(call, { room_id }) {
    const room = requireRoom(call, room_id);
    const alias = findCaller(call)?.alias;
    if (isClosed(room) && !isMember(call, room, alias)) throw notAMember(room, alias);
    return memberRows(call, room);
  },
});

/** A room's visibility and invitations. */
export const roomVisibility = operation({
  name: "room_visibility",
  description: "Who may see and join a room.",
  input: v.object({ room_id: ROOM_FIELDS.room_id }),
  run(call, { room_id }) {
    const room = requireRoom(call, room_id);
    const invited_members = peopleIn(call.store, room, "invited").map(({ alias }) => alias);
    return { room_id, visibility: room.visibility, invited_members };
  },
});

/** Takes ended sessions out of rooms. */
export const pruneRooms = operation({
  name: "prune_rooms",
  description: "Take sessions that have ended out of every room.",
  tool: "needsApproval",
  input: v.object({}),
  run(call) {
    const { store, broker } = call;
    const evicted_room_members = store.write(() =>
      roomsIn(store, broker.id).flatMap((room) => {
        const gone = [...peopleIn(store, room, "member"), ...peopleIn(store, room, "away")]
          .filter((member) => isGone(call, room, member.alias) && removeStanding(store, room, member));
        for (const { alias } of gone) reportStanding(store, room, { alias, standing: "left" });
        dropIfUnused(store, room);
        return gone.map(({ alias }) => ({ room_id: room.name, alias }));
      })
    );
    return { evicted_room_members };
  },
});

function isGone(call: Call, room: Room, alias: string): boolean {
  const peer = memberNamed(call.store, room, alias);
  return !peer || livenessOf(call, peer) === "dead";
}
