// What the machine that holds a room does for the members on other machines.
import { forgetUnreadPosts, removeRemoteMember } from "../../../coordination/room_endings.ts";
import { announce } from "../../../coordination/room_notices.ts";
import { sharePost } from "../../../coordination/room_sharing.ts";
import { destinationFor } from "../../../delivery/dispatch.ts";
import { projectIdsOf } from "../../../identity/remote_agents.ts";
import { addressOfParty } from "../../../identity/room_parties.ts";
import { type InboundHandlers, isFrom, remoteAgent } from "../../../relay/connector/inbound.ts";
import type { RoomItem } from "../../../relay/room_items.ts";
import { hasGrant } from "../../../store/grants.ts";
import type { Machine } from "../../../store/machines.ts";
import { messageById } from "../../../store/messages.ts";
import { enqueue } from "../../../store/outbox.ts";
import { continuationOf, HUMAN, type Peer } from "../../../store/peers.ts";
import { type Actor, machinesIn, roomPeer, tellMachine } from "../../../store/room_outbox.ts";
import type { RoomAnswer } from "../../../store/room_requests.ts";
import * as rooms from "../../../store/rooms.ts";
import * as shared from "../../../store/shared_rooms.ts";
import { now, type Store } from "../../../store/store.ts";
import { StoreError } from "../../../store/store_errors.ts";
import { UserError } from "../../../util/errors.ts";
import { sameAlias } from "../../../util/names.ts";
import { isClosed, notAMember } from "../access.ts";
import { answerKnock, invite, knock } from "../invitations.ts";
import { isWelcome, MAX_HISTORY_ON_JOIN } from "../membership.ts";
import { audienceOf } from "../posting.ts";
import { storePost, untagged, whyUnfit } from "./posts.ts";

/** The most text that a mirror is given of what was posted before it. */
const MAX_HISTORY_BYTES = 4 * 1024 * 1024;
const MOST_ROOMS_NAMED = 5;

/** Does what a member's machine asks, or says why not. */
export function receiveRequest(store: Store, machine: Machine, request: RoomItem<"room_request">): void {
  let answer: RoomAnswer;
  try {
    answer = grantRequest(store, machine, request) ?? {};
  } catch (error) {
    if (!(error instanceof UserError) || error instanceof StoreError) throw error;
    answer = { refusal: error.message };
  }
  tellMachine(store, machine.id, { type: "room_answer", id: request.id, ...answer });
}

// It runs inside the connector's write, so it refuses before it changes anything.
function grantRequest(store: Store, machine: Machine, request: RoomItem<"room_request">): RoomAnswer | void {
  if (!hasGrant(store, machine, "rooms")) throw new UserError(noGrant(machine));
  const { what } = request, peer = peerOf(store, machine, request.by), room = roomMeant(store, peer, request);
  if (what.action === "join") return join(store, room, { machine, peer, id: request.id });
  if (what.action === "knock") {
    const { notified, already_pending } = knock(store, room, peer);
    return { told: already_pending ? undefined : notified };
  }
  if (!membershipOf(store, room, peer)) throw notAMember(room, peer.alias);
  if (what.action === "visibility") return rooms.setVisibility(store, room, what.visibility);
  const whom = what.whom.alias.includes("@") ? what.whom.alias : addressOfParty(store, machine, what.whom);
  if (what.action === "invite") invite(store, room, { by: peer, invitee: whom });
  else answerKnock(store, room, { by: peer, requester: whom, approved: what.action === "approve" });
}

function noGrant({ name }: Machine): string {
  return `its rooms are closed to this machine: its user must run \`c2c relay grant ${name} rooms\` there`;
}

function peerOf(store: Store, machine: Machine, actor: Actor): Peer {
  const peer = remoteAgent(store, machine, actor);
  store.update("peers", peer.id, { client: actor.client ?? undefined });
  return peer;
}

/** Of the rooms with a name, the one that knows the asker, or else that of the asker's project, or else the only one. */
function roomMeant(store: Store, { alias }: Peer, { room: id, name, projects }: RoomItem<"room_request">): rooms.Room {
  const known = id === undefined ? undefined : shared.heldRoom(store, id), held = shared.heldRooms(store);
  const knowsAsker = (room: rooms.Room): boolean =>
    rooms.everyoneIn(store, room).some((person) => sameAlias(person.alias, alias));
  const isNear = (room: rooms.Room): boolean => projectIdsOf(store, room.brokerId).some((id) => projects.includes(id));
  const named = known ? [known] : held.filter((room) => room.name === name);
  const visible = named.filter((room) => room.visibility !== "private" || knowsAsker(room));
  const [first, second] = [knowsAsker, isNear]
    .reduce((candidates, fits) => candidates.some(fits) ? candidates.filter(fits) : candidates, visible);
  if (second) {
    throw new UserError(
      `several of its repositories have a room "${name}": join from a clone of the one that you mean, ` +
        `or have a member run \`c2c rooms invite ${name} ${alias}\``,
    );
  }
  if (first) return first;
  const listed = held.filter(({ visibility }) => visibility === "public" || visibility === "gated");
  const others = [...new Set(listed.map(({ name }) => name))].slice(0, MOST_ROOMS_NAMED).join(", ");
  throw new UserError(`it has no room "${name}": ${others ? `its rooms include ${others}` : "make it there first"}`);
}

function join(
  store: Store,
  found: rooms.Room,
  { machine, peer, id }: { machine: Machine; peer: Peer; id: string },
): void {
  const { alias } = peer, namesake = placeOf(store, found, (member) => sameAlias(member.alias, alias));
  if (namesake && continuationOf(store, namesake.peerId!).id !== peer.id) {
    throw new UserError(`another agent called ${alias} is in "${found.name}": run \`c2c rename\`, then join`);
  }
  const earlier = membershipOf(store, found, peer);
  if (!earlier && !isWelcome(store, found, alias)) throw notAMember(found, alias);
  const room = shared.shareRoom(store, found);
  tellMachine(store, machine.id, { type: "room_joined", id, room: room.sharedId!, visibility: room.visibility });
  rooms.removeStanding(store, room, { standing: "knocking", alias });
  if (earlier) rooms.removeStanding(store, room, earlier);
  rooms.addStanding(store, room, { ...earlier, standing: "member", alias: earlier?.alias ?? alias, peerId: peer.id });
  shareHistory(store, room, machine);
  if (!earlier) announce(store, room, { alias, verb: "joined" });
}

function shareHistory(store: Store, room: rooms.Room, machine: Machine): void {
  const lines = shared.latestLines(store, room, { limit: MAX_HISTORY_ON_JOIN, bytes: MAX_HISTORY_BYTES });
  for (const line of lines) enqueue(store, machine.id, { type: "room_line", room: room.sharedId!, ...line });
}

function placeOf(
  store: Store,
  room: rooms.Room,
  fits: (member: rooms.Standing) => boolean,
): rooms.Standing | undefined {
  return rooms.everyoneIn(store, room).find((person) => shared.isInside(person) && person.peerId && fits(person));
}

/** A remote agent's place in a room, under its present alias. As on one machine, it passes to whoever takes the alias. */
function membershipOf(store: Store, room: rooms.Room, { id, alias }: Peer): rooms.Standing | undefined {
  const named = placeOf(store, room, (member) => sameAlias(member.alias, alias));
  if (named?.peerId === id) return named;
  const place = placeOf(store, room, ({ peerId }) => continuationOf(store, peerId!).id === id) ?? named;
  if (!place) return undefined;
  const renewed = { ...place, peerId: id, alias: named ? place.alias : alias };
  rooms.removeStanding(store, room, place);
  rooms.addStanding(store, room, renewed);
  if (rooms.removeStanding(store, room, { standing: "invited", alias: place.alias })) {
    rooms.addStanding(store, room, { standing: "invited", alias: renewed.alias });
  }
  return renewed;
}

/** Notes that a member has a new alias, has left, is away or is back. */
export function receiveStanding(store: Store, machine: Machine, item: RoomItem<"room_member">): void {
  const { standing } = item, room = shared.heldRoom(store, item.room);
  const member = room && membershipOf(store, room, peerOf(store, machine, item.by));
  if (!member) return standing === "left" ? undefined : disown(store, machine, item);
  if (standing === "left") return removeRemoteMember(store, room, member);
  if (standing === member.standing) return;
  const hasMissedPosts = !machinesIn(store, room).includes(machine.id);
  rooms.removeStanding(store, room, member);
  rooms.addStanding(store, room, { ...member, standing });
  if (standing === "away") forgetUnreadPosts(store, member);
  else if (hasMissedPosts) shareHistory(store, room, machine);
}

function disown(store: Store, machine: Machine, { room, by }: { room: string; by: Actor }): void {
  tellMachine(store, machine.id, { type: "room_ended", room, why: "unknown", alias: by.alias });
}

/** Gives a member's post its place in the room, and passes it on. */
export function receivePost(handlers: InboundHandlers, machine: Machine, item: RoomItem<"room_post">): void {
  const { store } = handlers, { id, by } = item, room = shared.heldRoom(store, item.room);
  const refuse = (reason: string): void => enqueue(store, machine.id, { type: "returned", id, to: by.alias, reason });
  const earlier = messageById(store, id);
  if (earlier && isFrom(store, machine, earlier)) return;
  if (!hasGrant(store, machine, "rooms")) return refuse(noGrant(machine));
  const flaw = whyUnfit(store, item);
  if (flaw) return refuse(flaw);
  const writer = item.isFromScript ? roomPeer(store, machine.id) : peerOf(store, machine, by);
  const member = room && membershipOf(store, room, writer);
  const isGuest = room && !isClosed(room) && (item.isFromScript || (by.alias === HUMAN && item.replyTo !== null));
  if (!room || !(member || isGuest)) {
    if (!item.isFromScript) disown(store, machine, item);
    return refuse(room ? "you are not a member of that room" : "that room has been deleted");
  }
  const parent = item.addressesParent && item.replyTo !== null ? messageById(store, item.replyTo) : undefined;
  const { recipients, skipped, isAddressed } = audienceOf(store, room, {
    ...{ writer: member?.alias ?? "", content: item.body, isTagged: item.tag !== null },
    addressesId: parent?.senderId,
    ownName: item.holderName,
  });
  const fromAlias = `${by.alias}@${machine.name}`;
  const ts = Math.max(now(), (shared.latestLines(store, room, { limit: 1 })[0]?.ts ?? 0) + 1e-6);
  // The writer's own machine keeps the copies of its members, and so their receipts.
  const destinations = recipients.filter(({ machineId }) => machineId !== machine.id)
    .map((peer) => ({ ...destinationFor(store, { sender: writer, peer }), addressed: isAddressed(peer) }));
  const message = storePost(handlers, machine, { item, room: room.name, ts, writer, fromAlias, destinations });
  rooms.appendPost(store, room, { ts, fromAlias, body: untagged(item) });
  sharePost(store, room, { message, recipients, isAddressed, origin: { machineId: machine.id, skipped } });
}
