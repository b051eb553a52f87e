import { callText } from "../../coordination/room_notices.ts";
import { byRoomInInbox, dispatch } from "../../delivery/dispatch.ts";
import { partyAt, partyFor } from "../../identity/room_parties.ts";
import { hasGrant } from "../../store/grants.ts";
import { machineById, remotePeer, requirePaired, withoutHost } from "../../store/machines.ts";
import type { Peer } from "../../store/peers.ts";
import { type RoomAction, tellMachine } from "../../store/room_outbox.ts";
import { addStanding, hasStanding, memberNamed, peopleIn, removeStanding, type Room } from "../../store/rooms.ts";
import type { Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { parseAlias, quoted } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { text } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import {
  actor,
  isRemoteRoom,
  noSuchRoom,
  parseRoomAddress,
  requireMembership,
  requireRoom,
  ROOM_FIELDS,
  writeAs,
} from "./access.ts";
import { askAsMember, askHolder, type Pending } from "./remote/requests.ts";

const LONGEST_HOST = 48;
const KNOCK_FIELDS = v.object({ ...ROOM_FIELDS, requester_alias: text("Who knocked") });

/** Lets an alias, or an `alias@machine`, into a room, and tells it so. One that nobody has yet is invited all the same. */
export function invite(store: Store, room: Room, { by, invitee }: { by: Peer; invitee: string }): void {
  const [name, host] = splitAddress(invitee), machine = host === undefined ? undefined : requirePaired(store, host);
  if (machine && !hasGrant(store, machine, "rooms")) {
    throw new UserError(
      `${machine.name} may not join rooms: ask your user to run \`c2c relay grant ${machine.name} rooms\``,
    );
  }
  const peer = machine ? remotePeer(store, machine, { alias: name }) : memberNamed(store, room, name);
  addStanding(store, room, { standing: "invited", alias: machine ? peer!.alias : name });
  tell(store, room, { from: by, to: peer ? [peer] : [], event: "invite" });
}

function splitAddress(address: string): [alias: string, host?: string] {
  const [, alias = address, host] = /^(.*)@([\w.-]+)$/.exec(address) ?? [];
  return [parseAlias(alias), host];
}

/** A request about somebody, for the holder of a room. */
function requestAbout(
  { store }: Call,
  room: string,
  { action, address }: { action: "invite" | "approve" | "deny"; address: string },
): RoomAction {
  const whom = partyAt(parseRoomAddress(store, room).holder!, address);
  if ((splitAddress(whom.alias)[1]?.length ?? 0) <= LONGEST_HOST) return { action, whom };
  throw new UserError(`No machine has a name as long as that in ${quoted(address)}`);
}

/** Invites an alias. */
export const sendRoomInvite = operation({
  name: "send_room_invite",
  description: "Invite an agent to a room that you are in.",
  tool: "preApproved",
  input: v.object({ ...ROOM_FIELDS, invitee_alias: text("Whom to invite") }),
  run(call, { room_id, alias, invitee_alias: invitee }) {
    const result = { ok: true, room_id, invitee_alias: invitee };
    if (isRemoteRoom(room_id)) {
      const what = requestAbout(call, room_id, { action: "invite", address: invitee });
      return askAsMember(call, { room_id, alias, what }, result);
    }
    writeAs(call, alias, (by) => invite(call.store, requireMembership(call, room_id, by), { by, invitee }));
    return result;
  },
});

/** Asks to be let into a gated room. */
export const knockRoom = operation({
  name: "knock_room",
  description: "Ask the members of a gated room to invite you.",
  tool: "preApproved",
  input: v.object(ROOM_FIELDS),
  run(call, { room_id, alias }) {
    const resultFor = (peer: Peer) => ({ ok: true, room_id, requester_alias: peer.alias });
    if (!isRemoteRoom(room_id)) {
      return writeAs(
        call,
        alias,
        (peer) => ({ ...resultFor(peer), ...knock(call.store, requireRoom(call, room_id), peer) }),
      );
    }
    const peer = actor(call, alias);
    return askHolder(
      call,
      { room_id, peer, what: { action: "knock" } },
      ({ told }) => ({ ...resultFor(peer), already_pending: !told, notified: told ?? [] }),
    );
  },
});

/** Records a peer's knock and, if it is new, tells the members. */
export function knock(store: Store, room: Room, peer: Peer): { already_pending: boolean; notified: string[] } {
  const { name, visibility } = room, { alias } = peer;
  if (hasStanding(store, room, { standing: "member", alias })) {
    throw new UserError(`You are already a member of "${name}"`);
  }
  if (visibility === "private") throw noSuchRoom(name);
  if (visibility !== "gated") {
    const address = peer.machineId === null ? name : `${name}@MACHINE`;
    throw new UserError(`The room "${name}" is ${visibility}, so just join: \`c2c rooms join ${address}\``);
  }
  const isNew = addStanding(store, room, { standing: "knocking", alias });
  const to = isNew ? peopleIn(store, room, "member").flatMap(({ alias }) => memberNamed(store, room, alias) ?? []) : [];
  return { already_pending: !isNew, notified: tell(store, room, { from: peer, to, event: "knock" }) };
}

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
  run: (call, input) => decide(call, input, true),
});

/** Turns a knock down. */
export const denyRoomKnock = operation({
  name: "deny_room_knock",
  description: "Turn down an agent that has knocked.",
  tool: "preApproved",
  input: KNOCK_FIELDS,
  run: (call, input) => decide(call, input, false),
});

interface Decision {
  ok: true;
  room_id: string;
  requester_alias: string;
  approved: boolean;
}

function decide(
  call: Call,
  { room_id, alias, requester_alias: requester }: v.InferOutput<typeof KNOCK_FIELDS>,
  approved: boolean,
): Decision | Promise<Decision | Pending> {
  const result: Decision = { ok: true, room_id, requester_alias: requester, approved };
  if (isRemoteRoom(room_id)) {
    const what = requestAbout(call, room_id, { action: approved ? "approve" : "deny", address: requester });
    return askAsMember(call, { room_id, alias, what }, result);
  }
  writeAs(
    call,
    alias,
    (by) => answerKnock(call.store, requireMembership(call, room_id, by), { by, requester, approved }),
  );
  return result;
}

/** Ends a knock, with an invitation or without. */
export function answerKnock(
  store: Store,
  room: Room,
  { by, requester, approved }: { by: Peer; requester: string; approved: boolean },
): void {
  splitAddress(requester);
  const knocking = { standing: "knocking", alias: requester } as const, { name } = room;
  if (!hasStanding(store, room, knocking)) {
    throw new UserError(`${requester} has not knocked on "${name}": \`c2c rooms knocks ${name}\` shows who has`);
  }
  if (approved) invite(store, room, { by, invitee: requester });
  removeStanding(store, room, knocking);
}

function tell(store: Store, room: Room, call: { from: Peer; to: Peer[]; event: "invite" | "knock" }): string[] {
  const { from: sender, event } = call, told = byRoomInInbox(store, call.to.filter(({ id }) => id !== sender.id)).open;
  const recipients = told.filter(({ machineId }) => machineId === null);
  const input = { content: callText(event, { alias: sender.alias, room: room.name }), note: false, deferrable: false };
  if (recipients.length > 0) dispatch(store, { sender, input, kind: "direct", recipients });
  // Another machine words it by itself, since it has its own names for the room and the caller.
  for (const { machineId, alias, remoteAgentId } of told) {
    if (machineId === null) continue;
    const who = partyFor(store, machineById(store, machineId), { alias: sender.alias });
    const reader = { alias: withoutHost(alias), agent: remoteAgentId ?? undefined };
    tellMachine(store, machineId, { type: "room_call", name: room.name, event, who, reader });
  }
  return told.map(({ alias }) => alias);
}
