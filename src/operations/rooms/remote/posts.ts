// Stores a post that was written on another machine, whether this one holds its room or has a mirror.
import { TAG_PREFIXES } from "../../../delivery/dispatch.ts";
import type { InboundHandlers } from "../../../relay/connector/inbound.ts";
import { digestOfPost } from "../../../relay/connector/room_outbound.ts";
import type { PostContent } from "../../../relay/room_items.ts";
import { encodeBody, MAX_BODY_BYTES } from "../../../store/bodies.ts";
import { hasGrant } from "../../../store/grants.ts";
import { markAnswered } from "../../../store/inbox.ts";
import type { Machine } from "../../../store/machines.ts";
import { post } from "../../../store/mail.ts";
import { copiesOf, copyOf, type Destination, type Message, messageById } from "../../../store/messages.ts";
import { HUMAN, type Peer, peerById } from "../../../store/peers.ts";
import { digestOfWords, recordProofs } from "../../../store/proofs.ts";
import type { Store } from "../../../store/store.ts";

/** A post, and what it is on this machine. */
export interface Arrival {
  item: PostContent;
  room: string;
  ts: number;
  writer: Peer;
  fromAlias: string;
  destinations: Destination[];
}

/** Why a post cannot be stored, if that is so. */
export function whyUnfit(store: Store, { id, body }: PostContent): string | undefined {
  if (messageById(store, id)) return "another message there has its id";
  return encodeBody(body).length > MAX_BODY_BYTES ? "it is too large" : undefined;
}

/** A post's text in a room's history, which does not show its tag. */
export function untagged({ body, tag }: Pick<PostContent, "body" | "tag">): string {
  return tag && body.startsWith(TAG_PREFIXES[tag]) ? body.slice(TAG_PREFIXES[tag].length) : body;
}

/** Stores a post that has come from `machine`, with a copy for each destination. */
export function storePost({ store, onStored }: InboundHandlers, machine: Machine, arrival: Arrival): Message {
  const { item, room, ts, writer, fromAlias, destinations } = arrival;
  const { body, hop, deferred, free, staleAt, branch, isFromScript } = item;
  const parent = item.replyTo === null ? undefined : messageById(store, item.replyTo);
  const answered = parent && copyOf(store, parent, writer.id);
  if (answered) markAnswered(store, answered);
  const message = post(store, {
    ...{ messageId: item.id, ts, senderId: writer.id, fromAlias, kind: "room", room, body },
    ...{ hop, deferred, free, staleAt, branch, isFromScript },
    tag: item.tag ?? undefined,
    replyTo: item.replyTo ?? undefined,
    conversationId: item.conversationId ?? undefined,
  }, destinations);
  const own = copiesOf(store, message).filter(({ peerId }) => peerById(store, peerId).machineId === null);
  // A machine speaks only for its own user, and not for the user of a third.
  const isUsersWord = item.usersWord && fromAlias === `${HUMAN}@${machine.name}` && hasGrant(store, machine, "user") &&
    item.usersWord === digestOfPost(store, message, item);
  if (isUsersWord) recordProofs(store, own, digestOfWords(store, message, body));
  for (const { peerId } of own) onStored(message, peerById(store, peerId));
  return message;
}
