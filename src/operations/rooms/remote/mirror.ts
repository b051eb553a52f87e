// What a machine does with the word of a room's holder. It has a mirror of the room in each repository that has members.
import { forgetUnreadPosts, leaveMirror } from "../../../coordination/room_endings.ts";
import { announce, callText, INBOX_MISSING_OR_FULL, reportSkipped } from "../../../coordination/room_notices.ts";
import { holdersCopyOf } from "../../../coordination/room_sharing.ts";
import { destinationFor } from "../../../delivery/dispatch.ts";
import { isLongGone } from "../../../identity/liveness.ts";
import { addressOfParty, peerOfParty } from "../../../identity/room_parties.ts";
import { type InboundHandlers, isFrom, recipientOf } from "../../../relay/connector/inbound.ts";
import { isProven } from "../../../relay/connector/room_outbound.ts";
import type { RoomItem } from "../../../relay/room_items.ts";
import { peerIdOfAgent } from "../../../store/agents.ts";
import { bodyOf } from "../../../store/bodies.ts";
import { settle } from "../../../store/inbox.ts";
import type { Machine } from "../../../store/machines.ts";
import { addCopy, isInboxFull, post } from "../../../store/mail.ts";
import {
  copiesOf,
  type Destination,
  insertCopy,
  insertMessage,
  isVoid,
  messageById,
  SYSTEM,
} from "../../../store/messages.ts";
import { addressedTo } from "../../../store/notices.ts";
import { enqueue } from "../../../store/outbox.ts";
import { continuationOf, type Peer, peerById, registrationsOf } from "../../../store/peers.ts";
import { digestOfWords, recordProofs } from "../../../store/proofs.ts";
import { type Reader, roomPeer, tellMachine } from "../../../store/room_outbox.ts";
import { openRequests } from "../../../store/room_requests.ts";
import * as rooms from "../../../store/rooms.ts";
import * as shared from "../../../store/shared_rooms.ts";
import type { Store } from "../../../store/store.ts";
import { storePost, untagged, whyUnfit } from "./posts.ts";

const ENDINGS = {
  revoked: "has closed its rooms to this machine",
  deleted: "no longer has it",
  unknown: "does not know you as a member, so join again",
};

/** Makes a peer that has asked to join a member here too. A holder cannot put anyone else into a room. */
export function receiveAdmission(store: Store, holder: Machine, item: RoomItem<"room_joined">): void {
  const request = openRequests(store, holder.id).find(({ id, action }) => id === item.id && action === "join");
  if (!request) return;
  const peer = continuationOf(store, request.peerId), name = request.room;
  const here = registrationsOf(store, peer.id).find(({ brokerId }) => brokerId === request.brokerId) ?? peer;
  const brokerId = here.brokerKind === "person" ? request.brokerId : here.brokerId;
  const former = rooms.roomNamed(store, brokerId, name);
  if (former && former.sharedId !== item.room) leaveMirror(store, former, { why: `${holder.name} ${ENDINGS.deleted}` });
  const mirror = rooms.roomNamed(store, brokerId, name) ?? rooms.insertRoom(store, {
    ...{ brokerId, name, visibility: item.visibility, createdBy: null, sharedId: item.room, machineId: holder.id },
  });
  rooms.addStanding(store, mirror, { standing: "member", alias: here.alias });
  // It may have been renamed since it asked.
  rooms.reportStanding(store, mirror, { alias: here.alias, standing: "member" });
}

/** Ends memberships that the holder has ended. */
export function receiveEnding(store: Store, holder: Machine, { room, why, alias }: RoomItem<"room_ended">): void {
  for (const mirror of shared.mirrorsOf(store, holder.id, room)) {
    leaveMirror(store, mirror, { why: `${holder.name} ${ENDINGS[why]}`, only: alias });
  }
}

/** Takes over the holder's roster, but for this machine's own members, who come and go only by name. */
export function receiveState(store: Store, holder: Machine, item: RoomItem<"room_state">): void {
  for (const mirror of shared.mirrorsOf(store, holder.id, item.room)) {
    rooms.setVisibility(store, mirror, item.visibility);
    const former = rooms.everyoneIn(store, mirror).filter((person) => !shared.isOwnMember(person));
    for (const person of former) rooms.removeStanding(store, mirror, person);
    const own = new Set(shared.ownMembers(store, mirror).map(({ alias }) => alias.toLowerCase()));
    for (const { standing, since, ...named } of item.people) {
      const isNeighbour = standing === "member" && named.isYours;
      if (isNeighbour && own.has(named.alias.toLowerCase())) continue;
      // A member in another repository here goes by its address, or its namesake in this one would have its place.
      const party = isNeighbour ? { alias: `${named.alias}@${item.yourName}` } : named;
      const peerId = standing === "member" ? peerOfParty(store, holder, party).id : undefined;
      rooms.addStanding(store, mirror, { standing, since, peerId, alias: addressOfParty(store, holder, party) });
    }
    for (const person of former) forgetUnreadPosts(store, person);
  }
}

/** Adds a line from before this machine was in a room. */
export function receiveLine(store: Store, holder: Machine, item: RoomItem<"room_line">): void {
  const { ts, body, staleAt } = item, fromAlias = item.from ? addressOfParty(store, holder, item.from) : SYSTEM;
  for (const mirror of shared.mirrorsOf(store, holder.id, item.room)) {
    if (shared.postAt(store, mirror, { ts, fromAlias })) continue;
    rooms.appendPost(store, mirror, { ts, fromAlias, body });
    // A line expires through its message.
    if (staleAt) insertMessage(store, { ts, fromAlias, body, staleAt, kind: "room", room: mirror.name }, []);
  }
}

/** Tells this machine's members that somebody came or went. */
export function receiveNotice(store: Store, holder: Machine, { room, ts, who, verb }: RoomItem<"room_notice">): void {
  const alias = addressOfParty(store, holder, who);
  for (const mirror of shared.mirrorsOf(store, holder.id, room)) announce(store, mirror, { alias, verb, ts });
}

/** Tells an agent of an invitation or a knock. If nobody has the alias, the holder's record still stands. */
export function receiveCall(handlers: InboundHandlers, holder: Machine, item: RoomItem<"room_call">): void {
  const { store } = handlers, { alias, agent } = item.reader, id = agent && peerIdOfAgent(store, agent);
  const reader = id ? peerById(store, id) : recipientOf(handlers, { alias, session: null });
  if (typeof reader === "string" || isInboxFull(store, reader.id)) return;
  const body = callText(item.event, {
    alias: addressOfParty(store, holder, item.who),
    room: `${item.name}@${holder.name}`,
  });
  const draft = { fromAlias: `${SYSTEM}@${holder.name}`, kind: "direct", body } as const;
  handlers.onStored(post(store, draft, [{ ...addressedTo(reader), reach: "paired" }]), reader);
}

/** Gives this machine's members a post, in the place that the holder has given it. */
export function receiveMail(handlers: InboundHandlers, holder: Machine, item: RoomItem<"room_mail">): void {
  const { store } = handlers, { id, ts } = item, mirrors = shared.mirrorsOf(store, holder.id, item.room);
  const earlier = messageById(store, id);
  if (earlier && isFrom(store, holder, earlier)) return;
  const flaw = item.from.isYours ? undefined : whyUnfit(store, item);
  const skipped = item.skipped.map((party) => addressOfParty(store, holder, party));
  const readers = item.readers.flatMap((reader) => {
    const peer = memberMeant(store, mirrors, reader);
    if (peer && !flaw && !isLongGone(peer) && !isInboxFull(store, peer.id)) return [{ ...reader, peer }];
    if (item.from.isYours) skipped.push(reader.alias);
    else enqueue(store, holder.id, { type: "returned", id, to: reader.alias, reason: flaw ?? INBOX_MISSING_OR_FULL });
    if (!peer) reportStranger(store, holder, { room: item.room, reader });
    return [];
  }).filter(({ peer }, at, all) => all.findIndex((other) => other.peer.id === peer.id) === at);
  if (item.from.isYours) return receiveEcho(handlers, holder, { item, mirrors, readers, skipped });
  if (flaw || !mirrors[0]) return;
  const writer = item.isFromScript ? roomPeer(store, holder.id) : peerOfParty(store, holder, item.from);
  if (item.client) store.update("peers", writer.id, { client: item.client });
  const fromAlias = addressOfParty(store, holder, item.from);
  // A copy keeps the alias that the holder knows, since the receipt must quote that alias.
  const destinations = readers.map(({ peer, alias, addressed }): Destination => (
    { ...addressedTo(peer), toAlias: alias, reach: "paired", addressed }
  ));
  storePost(handlers, holder, { item, room: mirrors[0].name, ts, writer, fromAlias, destinations });
  for (const mirror of mirrors) rooms.appendPost(store, mirror, { ts, fromAlias, body: untagged(item) });
}

/** A post that was written here has its place. Only now is it shown here, so that all members see one order. */
function receiveEcho(
  { store, onStored }: InboundHandlers,
  holder: Machine,
  { item, mirrors, readers, skipped }: {
    item: RoomItem<"room_mail">;
    mirrors: rooms.Room[];
    readers: (Reader & { peer: Peer })[];
    skipped: string[];
  },
): void {
  const written = messageById(store, item.id), sent = written && holdersCopyOf(store, written);
  if (!sent || sent.ending !== null || peerById(store, sent.peerId).machineId !== holder.id || isVoid(written)) return;
  const { messageRow, fromAlias, senderId } = written, body = bodyOf(store, messageRow)!, { ts } = item;
  const isUsersWord = isProven(store, sent, body), message = { ...written, ts };
  settle(store, [sent]);
  store.update("messages", messageRow, { ts });
  for (const mirror of mirrors) {
    rooms.appendPost(store, mirror, { ts, fromAlias, body: untagged({ body, tag: written.tag }) });
  }
  for (const party of item.others) {
    insertCopy(store, message, { ...addressedTo(peerOfParty(store, holder, party)), reach: "host", addressed: false });
  }
  const own = readers.filter(({ peer }) => peer.id !== senderId);
  for (const { peer, addressed } of own) {
    const to = senderId === null
      ? addressedTo(peer)
      : destinationFor(store, { sender: peerById(store, senderId), peer });
    addCopy(store, message, { ...to, addressed });
    onStored(message, peer);
  }
  reportSkipped(store, message, { aliases: skipped });
  if (!isUsersWord) return;
  const copies = copiesOf(store, message).filter(({ peerId }) => own.some(({ peer }) => peer.id === peerId));
  recordProofs(store, copies, digestOfWords(store, message, body));
}

/** The member that has an agent's id or, failing that, its alias. */
function memberMeant(store: Store, mirrors: readonly rooms.Room[], { alias, agent }: Reader): Peer | undefined {
  const id = agent && peerIdOfAgent(store, agent);
  const places = [
    ...(id ? registrationsOf(store, id) : []).filter(({ listed }) => listed).flatMap((peer) =>
      mirrors.filter(({ brokerId }) => brokerId === peer.brokerId).map((mirror) => [mirror, peer.alias] as const)
    ),
    ...mirrors.map((mirror) => [mirror, alias] as const),
  ];
  const place = places.find(([mirror, alias]) => rooms.hasStanding(store, mirror, { standing: "member", alias }));
  return place && rooms.memberNamed(store, ...place);
}

/** Tells the holder of a member that this machine does not have, as after a restore, unless it may be about to. */
function reportStranger(store: Store, holder: Machine, { room, reader }: { room: string; reader: Reader }): void {
  const { alias, agent } = reader, id = agent && peerIdOfAgent(store, agent);
  const names = [alias, ...id ? [peerById(store, id).alias] : []];
  const hasPlace = shared.mirrorsOf(store, holder.id, room).flatMap((mirror) => shared.ownMembers(store, mirror))
    .some((member) => names.includes(member.alias));
  if (hasPlace || openRequests(store, holder.id).length > 0) return;
  const by = { alias, agents: agent ? [agent] : [], client: null };
  tellMachine(store, holder.id, { type: "room_member", room, by, standing: "left" });
}
