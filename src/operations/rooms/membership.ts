import { dropIfUnused } from "../../coordination/room_endings.ts";
import { announce } from "../../coordination/room_notices.ts";
import { keepConnected } from "../../delivery/status/connector_status.ts";
import { removeOriginalRoom } from "../../store/compat/originals.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import * as rooms from "../../store/rooms.ts";
import type { Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { parseRoomName, quoted, sameAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { count, flag, optionalText, text } from "../fields.ts";
import { type Call, operation, perform } from "../operation.ts";
import {
  actor,
  findRoom,
  isClosed,
  isMember,
  isRemoteRoom,
  memberRows,
  notAMember,
  postRow,
  requireMembership,
  requireRoom,
  ROOM_FIELDS,
  writeAs,
} from "./access.ts";
import { invite } from "./invitations.ts";
import { askAsMember, askHolder, queueRequest } from "./remote/requests.ts";

/** The most earlier posts that a new member is shown, and that another machine is given. */
export const MAX_HISTORY_ON_JOIN = 200;

/** Enters a room, making it if need be. */
export const joinRoom = operation({
  name: "join_room",
  description: "Join a room, making it if it does not exist, and see its latest posts.",
  tool: "preApproved",
  input: v.object({ ...ROOM_FIELDS, history_limit: count("How many earlier posts to show", 20) }),
  run(call, { room_id, alias, history_limit }) {
    const { store } = call;
    const brokerId = call.broker.id, limit = Math.min(history_limit, MAX_HISTORY_ON_JOIN);
    if (isRemoteRoom(room_id)) {
      return askHolder(call, { room_id, peer: actor(call, alias), what: { action: "join" } }, () => {
        const mirror = requireRoom(call, room_id), history = rooms.postsIn(store, mirror, { limit }).map(postRow);
        return { room_id: mirror.name, members: roster(call, mirror), history };
      });
    }
    return writeAs(call, alias, (peer) => {
      const room = findRoom(call, room_id) ??
        rooms.insertRoom(store, { brokerId, name: room_id, visibility: "public", createdBy: peer.alias });
      if (!isWelcome(store, room, peer.alias)) throw notAMember(room, peer.alias);
      const history = rooms.postsIn(store, room, { limit });
      admit(call, room, peer);
      return { room_id, members: roster(call, room), history: history.map(postRow) };
    });
  },
});

/** Joins a room for a session that is starting, and must not wait. Another machine's answer comes as a notice. */
export function autoJoin(call: Call, room_id: string): void {
  if (!isRemoteRoom(room_id)) return void perform(call, joinRoom, { room_id, history_limit: 0 });
  const peer = actor(call), mirror = findRoom(call, room_id);
  if (!mirror || !isMember(call, mirror, peer.alias)) queueRequest(call, { room_id, peer, what: { action: "join" } });
}

/** Whether an alias may join a room. */
export function isWelcome(store: Store, room: rooms.Room, alias: string): boolean {
  return !isClosed(room) || sameAlias(room.createdBy ?? "", alias) ||
    (["member", "invited"] as const).some((standing) => rooms.hasStanding(store, room, { standing, alias }));
}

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
      if (wasMember) rooms.reportStanding(call.store, room, { alias: peer.alias, standing: "left" });
      const members = isClosed(room) && !wasMember ? [] : roster(call, room);
      dropIfUnused(call.store, room);
      if (room.sharedId) call.store.afterCommit(() => keepConnected(call.store));
      return { room_id, members };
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
    requireHeldHere(room_id, "make");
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
      for (const invitee of invitees) invite(store, room, { by: peer, invitee });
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
    const result = { ok: true, room_id, visibility: wanted };
    if (isRemoteRoom(room_id)) {
      return askAsMember(call, { room_id, alias, what: { action: "visibility", visibility: wanted } }, result);
    }
    writeAs(call, alias, (peer) => rooms.setVisibility(call.store, requireMembership(call, room_id, peer), wanted));
    return result;
  },
});

/** Removes an empty room. */
export const deleteRoom = operation({
  name: "delete_room",
  description: "Delete an empty room that you made, with its history.",
  tool: "needsApproval",
  input: v.object({ ...ROOM_FIELDS, force: flag("Also a room whose maker is not recorded") }),
  run(call, { room_id, alias, force }) {
    requireHeldHere(room_id, "delete");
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

function requireHeldHere(name: string, verb: string): void {
  if (isRemoteRoom(name)) {
    throw new UserError(`Cannot ${verb} the room ${quoted(name)} from here: do that on its own machine`);
  }
}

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
