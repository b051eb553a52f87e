import { byRoomInInbox, dispatch } from "../../delivery/dispatch.ts";
import type { Peer } from "../../store/peers.ts";
import { addStanding, memberNamed, peopleIn, removeStanding, type Room } from "../../store/rooms.ts";
import { UserError } from "../../util/errors.ts";
import { parseAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { text } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { actor, findRoom, isMember, noSuchRoom, requireMembership, ROOM_FIELDS, writeAs } from "./access.ts";

const KNOCK_FIELDS = v.object({ ...ROOM_FIELDS, requester_alias: text("Who knocked") });

/** Lets an alias into a room, and tells it so. An alias that nobody has yet is invited all the same. */
export function invite(call: Call, room: Room, { by, invitee }: { by: Peer; invitee: string }): void {
  addStanding(call.store, room, { standing: "invited", alias: invitee });
  const line = `${by.alias} invites you to the room ${room.name}. To accept, run: c2c rooms join ${room.name}`;
  tell(call, room, { from: by, to: [invitee], event: "room-invite", line });
}

/** Invites an alias. */
export const sendRoomInvite = operation({
  name: "send_room_invite",
  description: "Invite an agent to a room that you are in.",
  tool: "preApproved",
  input: v.object({ ...ROOM_FIELDS, invitee_alias: text("Whom to invite") }),
  run(call, { room_id, alias, invitee_alias }) {
    if (invitee_alias.includes("@")) throw new UserError("Rooms belong to one broker: invite an alias without @host");
    writeAs(
      call,
      alias,
      (by) => invite(call, requireMembership(call, room_id, by), { by, invitee: parseAlias(invitee_alias) }),
    );
    return { ok: true, room_id, invitee_alias };
  },
});

/** Asks to be let into a gated room. */
export const knockRoom = operation({
  name: "knock_room",
  description: "Ask the members of a gated room to invite you.",
  tool: "preApproved",
  input: v.object(ROOM_FIELDS),
  run(call, { room_id, alias }) {
    return writeAs(call, alias, (peer) => {
      const room = findRoom(call, room_id);
      if (room && isMember(call, room, peer.alias)) throw new UserError(`You are already a member of "${room_id}"`);
      if (!room || room.visibility === "private") throw noSuchRoom(room_id);
      if (room.visibility !== "gated") {
        throw new UserError(`The room "${room_id}" is ${room.visibility}, so just join: \`c2c rooms join ${room_id}\``);
      }
      const isNew = addStanding(call.store, room, { standing: "knocking", alias: peer.alias });
      const to = isNew ? peopleIn(call.store, room, "member").map(({ alias }) => alias) : [];
      const line = `${peer.alias} asks to join the room ${room_id}. ` +
        `To answer, run: c2c rooms approve-knock ${room_id} ${peer.alias} (or deny-knock)`;
      const notified = tell(call, room, { from: peer, to, event: "room-knock", line });
      return { ok: true, room_id, requester_alias: peer.alias, already_pending: !isNew, notified };
    });
  },
});

/** Who is knocking. */
export const listRoomKnocks = operation({
  name: "list_room_knocks",
  description: "Who is asking to join a room that you are in.",
  tool: "preApproved",
  input: v.object(ROOM_FIELDS),
  run: (call, { room_id, alias }) =>
    peopleIn(call.store, requireMembership(call, room_id, actor(call, alias)), "knocking")
      .map(({ alias, since }) => ({ requester_alias: alias, requested_at: since })),
});

/** Answers a knock with an invitation. */
export const approveRoomKnock = operation({
  name: "approve_room_knock",
  description: "Invite an agent that has knocked. It must still join.",
  tool: "needsApproval",
  input: KNOCK_FIELDS,
  run: (call, input) => answerKnock(call, input, true),
});

/** Turns a knock down. */
export const denyRoomKnock = operation({
  name: "deny_room_knock",
  description: "Turn down an agent that has knocked.",
  tool: "preApproved",
  input: KNOCK_FIELDS,
  run: (call, input) => answerKnock(call, input, false),
});

function answerKnock(
  call: Call,
  { room_id, alias, requester_alias }: v.InferOutput<typeof KNOCK_FIELDS>,
  approved: boolean,
): { ok: true; room_id: string; requester_alias: string; approved: boolean } {
  writeAs(call, alias, (by) => {
    const room = requireMembership(call, room_id, by);
    if (!removeStanding(call.store, room, { standing: "knocking", alias: parseAlias(requester_alias) })) {
      throw new UserError(
        `${requester_alias} has not knocked on "${room_id}": \`c2c rooms knocks ${room_id}\` shows who has`,
      );
    }
    if (approved) invite(call, room, { by, invitee: requester_alias });
  });
  return { ok: true, room_id, requester_alias, approved };
}

function tell(
  { store }: Call,
  room: Room,
  notice: { from: Peer; to: string[]; event: string; line: string },
): string[] {
  const { from: sender, event, line } = notice;
  const peers = notice.to.flatMap((alias) => memberNamed(store, room, alias) ?? []).filter(({ id }) =>
    id !== sender.id
  );
  const recipients = byRoomInInbox(store, peers).open;
  const content = `<c2c event="${event}" from="${sender.alias}" room="${room.name}">${line}</c2c>`;
  const input = { content, note: false, deferrable: false };
  if (recipients.length > 0) dispatch(store, { sender, input, kind: "direct", recipients });
  return recipients.map(({ alias }) => alias);
}
