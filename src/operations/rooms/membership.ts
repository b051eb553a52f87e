import { announce } from "../../coordination/room_notices.ts";
import { removeOriginalRoom } from "../../store/compat/originals.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import * as rooms from "../../store/rooms.ts";
import { UserError } from "../../util/errors.ts";
import { parseAlias, parseRoomName, quoted, sameAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { count, flag, optionalText, text } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import {
  findRoom,
  isClosed,
  isMember,
  memberRows,
  notAMember,
  postRow,
  requireMembership,
  requireRoom,
  ROOM_FIELDS,
  writeAs,
} from "./access.ts";
import { invite } from "./invitations.ts";

const MAX_HISTORY_ON_JOIN = 200;

/** Enters a room, making it if need be. */
export const joinRoom = operation({
  name: "join_room",
  description: "Join a room, making it if it does not exist, and see its latest posts.",
  tool: "preApproved",
  input: v.object({ ...ROOM_FIELDS, history_limit: count("How many earlier posts to show", 20) }),
  run(call, { room_id, alias, history_limit }) {
    const { store } = call;
    const brokerId = call.broker.id;
    return writeAs(call, alias, (peer) => {
      const room = findRoom(call, room_id) ??
        rooms.insertRoom(store, { brokerId, name: room_id, visibility: "public", createdBy: peer.alias });
      const isWelcome = !isClosed(room) || isMember(call, room, peer.alias) ||
        sameAlias(room.createdBy ?? "", peer.alias) ||
        rooms.hasStanding(store, room, { standing: "invited", alias: peer.alias });
      if (!isWelcome) throw notAMember(room, peer.alias);
      const history = rooms.postsIn(store, room, { limit: Math.min(history_limit, MAX_HISTORY_ON_JOIN) });
      admit(call, room, peer);
      return { room_id, members: roster(call, room), history: history.map(postRow) };
    });
  },
});

/** Leaves a room. */
export const leaveRoom = operation({
  name: "leave_room",
  description: "Leave a room.",
  tool: "preApproved",
  input: v.object(ROOM_FIELDS),
  run(call, { room_id, alias }) {
    return writeAs(call, alias, (peer) => {
      const room = requireRoom(call, room_id);
      const wasMember = rooms.removeStanding(call.store, room, { standing: "member", alias: peer.alias });
      if (wasMember) announce(call.store, room, { alias: peer.alias, verb: "left" });
      return { room_id, members: isClosed(room) && !wasMember ? [] : roster(call, room) };
    });
  },
});

/** Makes a room with a chosen visibility. */
export const createRoom = operation({
  name: "create_room",
  description: "Make a room, choosing who may see and join it.",
  tool: "preApproved",
  input: v.object({
    ...ROOM_FIELDS,
    visibility: optionalText("public, unlisted, gated or private"),
    invite: v.optional(v.pipe(v.array(v.string()), v.description("Aliases to invite")), []),
    no_join: flag("Stay outside it"),
  }),
  run(call, { room_id, alias, visibility = "public", invite: invitees, no_join }) {
    const { store } = call;
    const draft = {
      brokerId: call.broker.id,
      name: parseRoomName(room_id),
      visibility: parseVisibility(visibility),
    };
    return writeAs(call, alias, (peer) => {
      if (findRoom(call, room_id)) {
        throw new UserError(`The room "${room_id}" already exists: join it, or choose another id`);
      }
      const room = rooms.insertRoom(store, { ...draft, createdBy: peer.alias });
      if (!no_join) admit(call, room, peer);
      for (const invitee of invitees) invite(call, room, { by: peer, invitee: parseAlias(invitee) });
      return {
        room_id,
        created_by: peer.alias,
        visibility: room.visibility,
        invited_members: rooms.peopleIn(store, room, "invited").map(({ alias }) => alias),
        members: no_join ? [] : [peer.alias],
        auto_joined: !no_join,
      };
    });
  },
});

/** Changes who may see and join a room. */
export const setRoomVisibility = operation({
  name: "set_room_visibility",
  description: "Change who may see and join a room that you are in.",
  tool: "needsApproval",
  input: v.object({ ...ROOM_FIELDS, visibility: text("public, unlisted, gated or private") }),
  run(call, { room_id, alias, visibility }) {
    const wanted = parseVisibility(visibility);
    writeAs(call, alias, (peer) => rooms.setVisibility(call.store, requireMembership(call, room_id, peer), wanted));
    return { ok: true, room_id, visibility: wanted };
  },
});

/** Removes an empty room. */
export const deleteRoom = operation({
  name: "delete_room",
  description: "Delete an empty room that you made, with its history.",
  tool: "needsApproval",
  input: v.object({ ...ROOM_FIELDS, force: flag("Also a room whose maker is not recorded") }),
  run(call, { room_id, alias, force }) {
    return writeAs(call, alias, (peer) => {
      const room = requireRoom(call, room_id);
      const refuse = (why: string): UserError => new UserError(`Cannot delete the room "${room_id}": ${why}`);
      if (room.createdBy === null && !force) throw refuse("its creator is not recorded. Add --force");
      if (!sameAlias(room.createdBy ?? peer.alias, peer.alias)) {
        throw refuse(`only its creator, ${room.createdBy}, may`);
      }
      const members = rooms.peopleIn(call.store, room, "member").map(({ alias }) => alias);
      if (members.length > 0) throw refuse(`it still has members (${members.join(", ")}). They must leave first`);
      rooms.deleteRoom(call.store, room);
      removeOriginalRoom(call.store, room);
      return { room_id, deleted: true };
    });
  },
});

function admit({ store }: Call, room: rooms.Room, { id, alias }: Peer): void {
  rooms.removeStanding(store, room, { standing: "knocking", alias });
  const isNew = rooms.addStanding(store, room, { standing: "member", alias });
  if (isNew && peerById(store, id).listening) announce(store, room, { alias, verb: "joined" });
}

function roster(call: Call, room: rooms.Room): { alias: string; session_id: string }[] {
  return memberRows(call, room).map(({ alias, session_id }) => ({ alias, session_id }));
}

function parseVisibility(text: string): rooms.Visibility {
  const visibility = rooms.VISIBILITIES.find((known) => known === text);
  if (visibility) return visibility;
  throw new UserError(`Cannot use the visibility ${quoted(text)}: give one of ${rooms.VISIBILITIES.join(", ")}`);
}
