import { seemsEnded } from "../identity/liveness.ts";
import { isInboxFull, post } from "../store/mail.ts";
import { SYSTEM } from "../store/messages.ts";
import { HUMAN, humanPeer, listedPeers, type Peer } from "../store/peers.ts";
import { appendPost, hasStanding, type Room } from "../store/rooms.ts";
import type { Store } from "../store/store.ts";
import { sameAlias } from "../util/names.ts";

/** Tells a room's other running members that someone came or went. The notice wakes nobody. */
export function announce(store: Store, room: Room, { alias, verb }: { alias: string; verb: "joined" | "left" }): void {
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
  appendPost(store, room, { ts: post(store, draft, destinations).ts, fromAlias: SYSTEM, body });
}
