// Passes a room's posts, and their retractions, on to other machines.
import { withoutHost } from "../store/machines.ts";
import { copiesOf, type Copy, type Message } from "../store/messages.ts";
import { type Peer, peerById } from "../store/peers.ts";
import { machinesIn, tellMachine } from "../store/room_outbox.ts";
import type { Room } from "../store/rooms.ts";
import { roomsWithPost } from "../store/shared_rooms.ts";
import type { Store } from "../store/store.ts";

/** Queues a post of a room that is held here, once for each machine that has members or that it came from. */
export function sharePost(
  store: Store,
  room: Room,
  post: {
    message: Message;
    recipients: readonly Peer[];
    isAddressed(peer: Peer): boolean;
    /** The machine that it came from, which is told of the members that get no copy. */
    origin?: { machineId: number; skipped: string[] };
  },
): void {
  const { message: { messageId: id }, recipients, isAddressed, origin } = post;
  for (const machineId of new Set([...machinesIn(store, room), origin?.machineId ?? []].flat())) {
    const readers = recipients.filter((peer) => peer.machineId === machineId).map((peer) => ({
      alias: withoutHost(peer.alias),
      agent: peer.remoteAgentId ?? undefined,
      addressed: isAddressed(peer),
    }));
    const skipped = machineId === origin?.machineId ? origin.skipped : undefined;
    tellMachine(store, machineId, { type: "room_mail", id, room: room.sharedId!, readers, skipped });
  }
}

/** Tells other machines that a post is taken back. Call it while the post is still in its room's history. */
export function shareRetraction(store: Store, message: Message, replacement?: string): void {
  const item = { type: "room_retraction", id: message.messageId, replacement } as const;
  const sent = holdersCopyOf(store, message);
  if (sent) return tellMachine(store, peerById(store, sent.peerId).machineId!, item);
  for (const room of roomsWithPost(store, message).filter(({ sharedId, machineId }) => sharedId && !machineId)) {
    // A machine whose members have left since may still have unread copies.
    const readers = copiesOf(store, message).flatMap(({ peerId }) => peerById(store, peerId).machineId ?? []);
    for (const id of new Set([...machinesIn(store, room, { orAway: true }), ...readers])) {
      tellMachine(store, id, { ...item, line: { room: room.sharedId!, ts: message.ts } });
    }
  }
}

/** For a post that was written here to another machine's room, the copy that is for that machine. */
export function holdersCopyOf(store: Store, message: Message): Copy | undefined {
  return message.room === null ? undefined : copiesOf(store, message).find(({ toAlias }) => toAlias.startsWith("#"));
}
