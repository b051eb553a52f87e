import { byRoomInInbox, type Dispatch, dispatch, signatureOf } from "../../delivery/dispatch.ts";
import { requireSenderOrScript } from "../../delivery/registration.ts";
import { findCaller } from "../../identity/caller.ts";
import { isLongGone } from "../../identity/liveness.ts";
import { appendPost, insertRoom, memberNamed, peopleIn, postsIn } from "../../store/rooms.ts";
import { sameAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { count, optionalTime } from "../fields.ts";
import { MESSAGE_FIELDS } from "../mail/message_fields.ts";
import { type Call, operation } from "../operation.ts";
import { asNamedNow, findRoom, isClosed, isMember, memberHere, notAMember, postRow, ROOM_FIELDS } from "./access.ts";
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
  const brokerId = call.broker.id, mentioned = mentionsIn(content);
  return store.write(() => {
    const sender = member.id === null ? member : asNamedNow(call, member);
    const room = findRoom(call, room_id) ??
      insertRoom(store, { brokerId, name: room_id, visibility: "public", createdBy: sender.alias });
    const members = peopleIn(store, room, "member").map(({ alias }) => alias);
    // The person sees every post, and may answer one without joining.
    const isPersonsReply = sender.id !== null && sender.brokerKind === "person" && input.reply_to !== undefined;
    const mayPost = isMember(call, room, sender.alias) || (isPersonsReply && signature.isUsersWord) ||
      ((members.length === 0 || sender.id === null || isPersonsReply) && !isClosed(room));
    if (!mayPost) throw notAMember(room, sender.alias);
    const others = members.filter((alias) => !sameAlias(alias, sender.alias));
    const peers = others.flatMap((alias) => memberNamed(store, room, alias) ?? []);
    const recipients = byRoomInInbox(store, peers.filter((peer) => !isLongGone(peer))).open;
    const { message, isDuplicate, decisions } = dispatch(store, {
      ...request,
      ...signature,
      sender,
      kind: "room",
      recipients,
      isAddressed: ({ id, alias }) =>
        input.tag !== undefined || id === request.addressesId || mentioned.has(alias.toLowerCase()),
    });
    if (!isDuplicate) appendPost(store, room, { ts: message.ts, fromAlias: sender.alias, body: content });
    if (members.length === 0) {
      call.note(`warning: the room "${room_id}" has no members; the post is only in its history`);
    }
    const delivered_to = recipients.filter(({ id }) => decisions.has(id)).map(({ alias }) => alias);
    const reached = new Set(delivered_to.map((alias) => alias.toLowerCase()));
    const skipped = others.filter((alias) => !reached.has(alias.toLowerCase()));
    return {
      delivered_to,
      skipped,
      ts: message.ts,
      message_id: message.messageId,
      ...isDuplicate && { duplicate: true as const },
    };
  });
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
    const room = findRoom(call, room_id);
    const reader = findCaller(call)?.alias;
    if (room && isClosed(room) && !isMember(call, room, reader)) throw notAMember(room, reader);
    return room ? postsIn(call.store, room, { limit, since }).map(postRow) : [];
  },
});
