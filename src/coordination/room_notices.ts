import { seemsEnded } from "../identity/liveness.ts";
import { partyFor } from "../identity/room_parties.ts";
import { machineById } from "../store/machines.ts";
import { isInboxFull, post } from "../store/mail.ts";
import { type Message, SYSTEM, uniqueShortId } from "../store/messages.ts";
import { notify } from "../store/notices.ts";
import { HUMAN, humanPeer, listedPeers, type Peer } from "../store/peers.ts";
import { machinesIn, tellMachine } from "../store/room_outbox.ts";
import { appendPost, hasStanding, type Room } from "../store/rooms.ts";
import type { Store } from "../store/store.ts";
import { firstOf } from "../util/lists.ts";
import { sameAlias } from "../util/names.ts";

/** Why a post skips a member. */
export const INBOX_MISSING_OR_FULL = "no inbox, or a full one";

/**
 * Tells a room's other running members that someone came or went. The notice wakes nobody. In a mirror it is given
 * only at the holder's word, which comes with its `ts`.
 */
export function announce(
  store: Store,
  room: Room,
  { alias, verb, ts: given }: { alias: string; verb: "joined" | "left"; ts?: number },
): void {
  if (room.machineId !== null && given === undefined) return;
  const body = `${alias} ${verb} room ${room.name}`;
  const isTold = (peer: Peer): boolean =>
    !sameAlias(peer.alias, alias) && hasStanding(store, room, { standing: "member", alias: peer.alias }) &&
    !seemsEnded(store, peer) && !isInboxFull(store, peer.id);
  const person = hasStanding(store, room, { standing: "member", alias: HUMAN }) ? [humanPeer(store)] : [];
  const destinations = [...person, ...listedPeers(store, "unended", room.brokerId)].filter(isTold)
    .map((
      peer,
    ) => ({ peerId: peer.id, brokerId: room.brokerId, toAlias: peer.alias, reach: "repo", addressed: false } as const));
  const draft = { fromAlias: SYSTEM, kind: "room", room: room.name, topic: `room ${room.id}`, body } as const;
  const { ts } = post(store, { ...draft, ts: given }, destinations);
  appendPost(store, room, { ts, fromAlias: SYSTEM, body });
  for (const id of machinesIn(store, room)) {
    const who = partyFor(store, machineById(store, id), { alias });
    tellMachine(store, id, { type: "room_notice", room: room.sharedId!, ts, who, verb });
  }
}

/** Tells a post's writer of members that it has missed, where that was not yet known when the receipt was given. */
export function reportSkipped(
  store: Store,
  post: Message,
  { aliases, reason = INBOX_MISSING_OR_FULL }: { aliases: readonly string[]; reason?: string },
): void {
  if (post.senderId === null || aliases.length === 0) return;
  const body = `Your post ${uniqueShortId(store, post.messageId)} in ${post.room} skipped ${
    firstOf(aliases)
  }: ${reason}.`;
  notify(store, post.senderId, { body, addressed: false });
}

/** The mail that tells of an invitation to a room, or of a knock on it. */
export function callText(event: "invite" | "knock", { alias, room }: { alias: string; room: string }): string {
  const line = event === "invite"
    ? `${alias} invites you to the room ${room}. To accept, run: c2c rooms join ${room}`
    : `${alias} asks to join the room ${room}. To answer, run: c2c rooms approve-knock ${room} ${alias} (or deny-knock)`;
  return `<c2c event="room-${event}" from="${alias}" room="${room}">${line}</c2c>`;
}
