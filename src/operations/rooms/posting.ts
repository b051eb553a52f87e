import { sharePost } from "../../coordination/room_sharing.ts";
import { byRoomInInbox, type Dispatch, dispatch, signatureOf } from "../../delivery/dispatch.ts";
import { requireSenderOrScript } from "../../delivery/registration.ts";
import { keepConnected, obstacleTo } from "../../delivery/status/connector_status.ts";
import { findCaller } from "../../identity/caller.ts";
import { isLongGone } from "../../identity/liveness.ts";
import { machineById, withoutHost } from "../../store/machines.ts";
import type { Peer } from "../../store/peers.ts";
import { roomPeer, tellMachine } from "../../store/room_outbox.ts";
import { appendPost, insertRoom, memberNamed, peopleIn, postsIn, type Room, roomsIn } from "../../store/rooms.ts";
import type { Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { sameAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { count, optionalTime } from "../fields.ts";
import { MESSAGE_FIELDS } from "../mail/message_fields.ts";
import { type Call, operation } from "../operation.ts";
import {
  asNamedNow,
  findRoom,
  isClosed,
  isMember,
  isRemoteRoom,
  memberHere,
  notAMember,
  postRow,
  requireRoom,
  ROOM_FIELDS,
} from "./access.ts";
import { mentionsIn } from "./mentions.ts";

/** Posts to a room. */
export const sendRoom = operation({
  name: "send_room",
  description: "Post to a room. It wakes only the members that it mentions as @alias, or all of them if it has a tag.",
  tool: "preApproved",
  input: v.object({ room_id: ROOM_FIELDS.room_id, ...MESSAGE_FIELDS }),
  run: (call, input) =>
    postToRoom(call, {
      sender: requireSenderOrScript(call, input.from_alias),
      input,
      room: input.room_id.replace(/^#/, ""),
    }),
});

/** What a poster is told. */
export interface PostReceipt {
  delivered_to: string[];
  skipped: string[];
  ts: number;
  message_id: string;
  duplicate?: true;
  /** The post is on its way to the machine that holds the room. `delivered_to` is then who was last known to be in it. */
  queued_for?: string;
  /** Why it cannot go there just now. */
  warning?: string;
}

/** Posts in a room of the call's broker. The post speaks to the peer with `addressesId` as if it mentioned it. */
export function postToRoom(
  call: Call,
  request: Pick<Dispatch, "sender" | "input" | "countsHopIfAwaited"> & { room: string; addressesId?: number | null },
): PostReceipt {
  const { store } = call;
  const { input, room: room_id } = request, { content } = input;
  const member = request.sender.id === null ? request.sender : memberHere(call, request.sender);
  const signature = signatureOf(call, member);
  const brokerId = call.broker.id;
  return store.write(() => {
    const sender = member.id === null ? member : asNamedNow(call, member);
    const room = roomOrMirror(call, room_id) ??
      insertRoom(store, { brokerId, name: room_id, visibility: "public", createdBy: sender.alias });
    const members = peopleIn(store, room, "member").map(({ alias }) => alias);
    // The person sees every post, and may answer one without joining.
    const isPersonsReply = sender.id !== null && sender.brokerKind === "person" && input.reply_to !== undefined;
    const mayPost = isMember(call, room, sender.alias) || (isPersonsReply && signature.isUsersWord) ||
      ((members.length === 0 || sender.id === null || isPersonsReply) && !isClosed(room));
    if (!mayPost) throw notAMember(room, sender.alias);
    const post = { ...request, ...signature, sender, kind: "room", room: room.name } as const;
    if (room.sharedId) store.afterCommit(() => keepConnected(store));
    if (room.machineId !== null) {
      const delivered_to = members.filter((alias) => !sameAlias(alias, sender.alias));
      return { delivered_to, skipped: [], ...queueForHolder(store, room, post) };
    }
    const { addressesId } = request, isTagged = input.tag !== undefined;
    const { recipients, skipped, isAddressed } = audienceOf(store, room, {
      writer: sender.alias,
      content,
      isTagged,
      addressesId,
    });
    const { message, isDuplicate, decisions } = dispatch(store, { ...post, recipients, isAddressed });
    if (!isDuplicate) {
      appendPost(store, room, { ts: message.ts, fromAlias: sender.alias, body: content });
      sharePost(store, room, { message, recipients, isAddressed });
    }
    if (members.length === 0) {
      call.note(`warning: the room "${room_id}" has no members; the post is only in its history`);
    }
    // A repeated post goes to nobody who has joined since the first.
    const { had = [], missed = [] } = Object.groupBy(recipients, ({ id }) => decisions.has(id) ? "had" : "missed");
    return {
      delivered_to: had.map(({ alias }) => alias),
      skipped: [...skipped, ...missed.map(({ alias }) => alias)],
      ts: message.ts,
      message_id: message.messageId,
      ...isDuplicate && { duplicate: true as const },
    };
  });
}

/** A room, if there is one. Another machine's is known only through its mirror, so that must be there. */
function roomOrMirror(call: Call, name: string): Room | undefined {
  const room = isRemoteRoom(name) ? requireRoom(call, name) : findRoom(call, name);
  if (room) return room;
  // With its machine left out, a post would make a new room here, which nobody reads.
  const mirror = roomsIn(call.store, call.broker.id).find((other) => sameAlias(withoutHost(other.name), name));
  if (mirror) throw new UserError(`There is no room "${name}" on this machine. Did you mean ${mirror.name}?`);
}

/**
 * Who gets a post in a room that is held here, which members cannot, and whom it speaks to. `@bob` means every member
 * of that name, and `@bob@server` one. `ownName` is what a writer on another machine calls this one.
 */
export function audienceOf(
  store: Store,
  room: Room,
  post: { writer: string; content: string; isTagged: boolean; addressesId?: number | null; ownName?: string },
): { recipients: Peer[]; skipped: string[]; isAddressed(peer: Peer): boolean } {
  const mentioned = mentionsIn(post.content), suffix = post.ownName ? `@${post.ownName}` : "";
  const members = peopleIn(store, room, "member").filter(({ alias }) => !sameAlias(alias, post.writer))
    .map(({ alias }) => ({ alias, peer: memberNamed(store, room, alias) }));
  const recipients = byRoomInInbox(store, members.flatMap(({ peer }) => peer && !isLongGone(peer) ? [peer] : [])).open;
  const reached = new Set<Peer | undefined>(recipients);
  return {
    recipients,
    skipped: members.filter(({ peer }) => !reached.has(peer)).map(({ alias }) => alias),
    isAddressed: ({ id, alias }) =>
      post.isTagged || id === post.addressesId ||
      [withoutHost(alias), alias, alias + suffix].some((name) => mentioned.has(name.toLowerCase())),
  };
}

/** Sends a post to the machine that holds its room. Members here get it when it comes back, in its place. */
function queueForHolder(
  store: Store,
  mirror: Room,
  post: Omit<Dispatch, "recipients"> & { addressesId?: number | null },
): Omit<PostReceipt, "delivered_to" | "skipped"> {
  const holder = machineById(store, mirror.machineId!);
  const recipients = [{ ...roomPeer(store, holder.id), alias: `#${mirror.name}` }];
  const { message, isDuplicate } = dispatch(store, {
    ...post,
    recipients,
    isAddressed: () => Boolean(post.addressesId),
  });
  const { messageId: id, ts } = message;
  if (!isDuplicate) tellMachine(store, holder.id, { type: "room_post", id, room: mirror.sharedId! });
  const warning = obstacleTo(store, holder);
  return { ts, message_id: id, queued_for: holder.name, warning, ...isDuplicate && { duplicate: true as const } };
}

/** A room's latest posts. */
export const roomHistory = operation({
  name: "room_history",
  description: "The latest posts of a room, oldest first.",
  tool: "preApproved",
  input: v.object({
    room_id: ROOM_FIELDS.room_id,
    limit: count("How many posts", 50),
    since: optionalTime("Only posts from this time on, in seconds since the epoch"),
  }),
  run(call, { room_id, limit, since }) {
    const room = roomOrMirror(call, room_id);
    const reader = findCaller(call)?.alias;
    if (room && isClosed(room) && !isMember(call, room, reader)) throw notAMember(room, reader);
    return room ? postsIn(call.store, room, { limit, since }).map(postRow) : [];
  },
});
