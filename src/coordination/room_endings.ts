// How a request to another machine's room, and a membership across machines, come to an end.
import { expireRoomPosts } from "../store/inbox.ts";
import type { Machine } from "../store/machines.ts";
import { notify } from "../store/notices.ts";
import { unsentPosts } from "../store/outbox_repair.ts";
import { continuationOf } from "../store/peers.ts";
import { tellMachine } from "../store/room_outbox.ts";
import { deleteRequest, openRequests, requestById, type RoomAnswer, saveRequest } from "../store/room_requests.ts";
import * as rooms from "../store/rooms.ts";
import * as shared from "../store/shared_rooms.ts";
import { now, type Store } from "../store/store.ts";
import { escapeUntrustedLine } from "../util/escape.ts";
import { sameAlias } from "../util/names.ts";
import { returnPosts } from "./returns.ts";
import { announce } from "./room_notices.ts";

const REQUESTS = {
  join: "to join",
  knock: "to knock on",
  invite: "to invite somebody to",
  approve: "to approve a knock on",
  deny: "to deny a knock on",
  visibility: "to change the visibility of",
};

/** Gives a machine's answer to the command that waits for it, or else to its asker as a notice. */
export function closeRequest(store: Store, machine: Machine, answer: RoomAnswer & { id: string }): void {
  const { id, told } = answer, request = requestById(store, id);
  const refusal = answer.refusal && escapeUntrustedLine(answer.refusal).replace("@MACHINE", `@${machine.name}`);
  if (request?.machineId !== machine.id || request.answer !== null) return;
  if (now() < request.awaitedUntil) {
    return saveRequest(store, { ...request, answer: JSON.stringify({ refusal, told }) });
  }
  deleteRequest(store, id);
  const what = `your request ${REQUESTS[request.action]} ${request.room}`, isRefused = refusal !== undefined;
  const body = isRefused ? `${machine.name} has refused ${what}: ${refusal}` : `${machine.name} has granted ${what}.`;
  notify(store, continuationOf(store, request.peerId).id, { body, addressed: isRefused });
}

/** Takes a member of another machine out of a room that is held here. */
export function removeRemoteMember(store: Store, room: rooms.Room, member: rooms.Standing): void {
  rooms.removeStanding(store, room, member);
  if (member.standing === "member") announce(store, room, { alias: member.alias, verb: "left" });
  forgetUnreadPosts(store, member);
}

/** Stops waiting for the read receipts of a remote member that is in no room any more. */
export function forgetUnreadPosts(store: Store, { peerId }: Pick<rooms.Standing, "peerId">): void {
  if (peerId && !shared.isRemoteMember(store, peerId)) expireRoomPosts(store, peerId, Number.MAX_SAFE_INTEGER);
}

/** Takes a machine's agents out of every room that is held here, and tells both sides. Call it inside a write. */
export function expelMachine(store: Store, machine: Machine): void {
  const isFromThere = ({ alias }: rooms.Standing): boolean => sameAlias(alias.split("@")[1] ?? "", machine.name);
  returnPosts(store, unsentPosts(store, machine.id));
  for (const room of shared.heldRooms(store)) {
    const people = rooms.everyoneIn(store, room).filter(isFromThere), members = people.filter(shared.isInside);
    for (const person of people) rooms.removeStanding(store, room, person);
    for (const member of members) removeRemoteMember(store, room, member);
    if (members.length > 0) {
      tellMachine(store, machine.id, { type: "room_ended", room: room.sharedId!, why: "revoked" });
    }
  }
}

/** Takes this machine's members, or one of them, out of a mirror, and tells them why. */
export function leaveMirror(store: Store, mirror: rooms.Room, { why, only }: { why: string; only?: string }): void {
  for (const member of shared.ownMembers(store, mirror).filter(({ alias }) => sameAlias(alias, only ?? alias))) {
    const peer = rooms.memberNamed(store, mirror, member.alias);
    rooms.removeStanding(store, mirror, member);
    if (peer) {
      notify(store, peer.id, { body: `You are no longer in the room ${mirror.name}: ${why}.`, addressed: false });
    }
  }
  dropIfUnused(store, mirror);
}

/** Deletes a mirror in which this machine has nobody left, with its history. */
export function dropIfUnused(store: Store, room: rooms.Room): void {
  if (room.machineId === null || shared.ownMembers(store, room).length > 0) return;
  const others = rooms.everyoneIn(store, room);
  rooms.deleteRoom(store, room);
  for (const other of others) forgetUnreadPosts(store, other);
}

/** Ends every membership and request between this machine and another, whose pairing has ended. */
export function endRoomsWith(store: Store, machine: Machine): void {
  const why = `the pairing with ${machine.name} has ended`;
  store.write(() => {
    expelMachine(store, machine);
    for (const mirror of shared.mirrorsOf(store, machine.id)) leaveMirror(store, mirror, { why });
    for (const { id } of openRequests(store, machine.id)) closeRequest(store, machine, { id, refusal: why });
  });
}
