import { returnPosts } from "../../coordination/returns.ts";
import { partyFor } from "../../identity/room_parties.ts";
import { bodyOf } from "../../store/bodies.ts";
import { hasGrant } from "../../store/grants.ts";
import { type Machine, withoutHost } from "../../store/machines.ts";
import { copiesOf, type Copy, isVoid, type Message, messageById, SYSTEM } from "../../store/messages.ts";
import { peerById } from "../../store/peers.ts";
import { checkProof, digestOfWords, readersOf } from "../../store/proofs.ts";
import { actorOf, machinesIn, type RoomOutboxItem } from "../../store/room_outbox.ts";
import { memberNamed, peopleIn, type Room } from "../../store/rooms.ts";
import { heldRoom, postAt } from "../../store/shared_rooms.ts";
import type { Store } from "../../store/store.ts";
import type { PostContent, RoomItem } from "../room_items.ts";

/** A queued item as it is sealed, or `null` if there is no longer anything to tell. */
export function roomItem(store: Store, machine: Machine, item: RoomOutboxItem): RoomItem | null {
  if (item.type === "room_post") return postItem(store, machine, item);
  if (item.type === "room_mail") return mailItem(store, machine, item);
  if (item.type !== "room_state" && item.type !== "room_line") return item;
  const room = heldRoom(store, item.room);
  if (!room || !hasGrant(store, machine, "rooms")) return null;
  if (!machinesIn(store, room, { orAway: true }).includes(machine.id)) return null;
  if (item.type === "room_state") return stateItem(store, machine, room);
  const { type, ts, fromAlias: alias } = item, line = postAt(store, room, item);
  if (!line) return null;
  const from = alias === SYSTEM ? undefined : partyFor(store, machine, { alias });
  return { type, room: item.room, ts, from, body: line.body, staleAt: line.staleAt ?? undefined };
}

/** The digest by which the user's word travels in a post. A post's time and its room's name differ between machines. */
export function digestOfPost(store: Store, message: Message, { room, body }: { room: string; body: string }): string {
  return digestOfWords(store, { ...message, ts: 0, room }, body);
}

/** Whether the user wrote a post to the peer that has this copy of it. */
export function isProven(store: Store, copy: Copy, body: string): boolean {
  return checkProof(store, copy, { body, readers: readersOf(store, peerById(store, copy.peerId)) }) !== undefined;
}

function postItem(store: Store, machine: Machine, { id, room }: { id: string; room: string }): RoomItem | null {
  const message = messageById(store, id);
  if (!message || isVoid(message)) return null;
  const copy = copiesOf(store, message)[0]!;
  const writer = message.senderId === null ? undefined : peerById(store, message.senderId);
  return {
    type: "room_post",
    ...contentOf(store, message, { room, copies: [copy] }),
    by: actorOf(store, message.fromAlias, writer),
    addressesParent: Boolean(copy.addressed),
    holderName: machine.name,
  };
}

function mailItem(
  store: Store,
  machine: Machine,
  { id, room, readers, skipped = [] }: RoomOutboxItem & { type: "room_mail" },
): RoomItem | null {
  const message = messageById(store, id);
  if (!message || isVoid(message)) return null;
  const everyone = copiesOf(store, message).map((copy) => ({ copy, peer: peerById(store, copy.peerId) }));
  const copies = everyone.filter(({ peer }) => peer.machineId === machine.id).map(({ copy }) => copy);
  const writer = message.senderId === null ? undefined : peerById(store, message.senderId);
  const isEcho = writer?.machineId === machine.id;
  if (!isEcho && !hasGrant(store, machine, "rooms")) {
    store.write(() => returnPosts(store, copies));
    return null;
  }
  // Only this machine's own user is vouched for.
  const content = contentOf(store, message, { room, copies: writer?.machineId === null ? copies : [] });
  return {
    type: "room_mail",
    ...content,
    body: isEcho ? "" : content.body,
    ts: message.ts,
    from: isEcho
      ? { alias: withoutHost(message.fromAlias), isYours: true }
      : partyFor(store, machine, { alias: message.fromAlias, peer: writer }),
    client: writer?.client ?? null,
    readers,
    others: isEcho ? everyone.map(({ copy, peer }) => partyFor(store, machine, { alias: copy.toAlias, peer })) : [],
    skipped: skipped.map((alias) => partyFor(store, machine, { alias })),
  };
}

function contentOf(store: Store, message: Message, { room, copies }: { room: string; copies: Copy[] }): PostContent {
  const { messageId: id, tag, replyTo, conversationId, hop } = message, body = bodyOf(store, message.messageRow)!;
  const isUsersWord = copies.some((copy) => isProven(store, copy, body));
  return {
    ...{ id, room, body, tag, replyTo, conversationId, hop },
    deferred: Boolean(message.deferred),
    free: Boolean(message.free),
    isFromScript: Boolean(message.isFromScript),
    staleAt: message.staleAt ?? undefined,
    branch: message.branch ?? undefined,
    usersWord: isUsersWord ? digestOfPost(store, message, { room, body }) : undefined,
  };
}

function stateItem(store: Store, machine: Machine, room: Room): RoomItem {
  const people = (["member", "invited", "knocking"] as const).flatMap((standing) =>
    peopleIn(store, room, standing).map(({ alias, since }) => {
      const peer = standing === "member" ? memberNamed(store, room, alias) : undefined;
      return { ...partyFor(store, machine, { alias, peer }), standing, since };
    })
  );
  return { type: "room_state", room: room.sharedId!, visibility: room.visibility, yourName: machine.name, people };
}
