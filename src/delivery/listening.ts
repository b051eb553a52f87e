import { announce } from "../coordination/room_notices.ts";
import { type Peer, peerById, registrationsOf, updatePeer } from "../store/peers.ts";
import { roomsOf } from "../store/rooms.ts";
import type { Store } from "../store/store.ts";

/** Notes that a peer has begun to take mail. Only now are its joins announced, so short-lived scripts make no noise. */
export function startListening(store: Store, peer: Peer): void {
  if (peer.listening) return;
  store.write(() => {
    if (peerById(store, peer.id).listening) return;
    updatePeer(store, peer.id, { listening: true });
    for (const member of registrationsOf(store, peer.id).filter(({ listed }) => listed)) {
      for (const room of roomsOf(store, member)) announce(store, room, { alias: member.alias, verb: "joined" });
    }
  });
}
