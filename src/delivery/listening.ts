import { welcomeBack } from "../coordination/comeback.ts";
import { announce } from "../coordination/room_notices.ts";
import { isKnownOnlyByCalls } from "../identity/liveness.ts";
import { isEnded, type Peer, peerById, registrationsOf, updatePeer } from "../store/peers.ts";
import { roomsOf } from "../store/rooms.ts";
import { now, type Store } from "../store/store.ts";
import { unlessOutage } from "../store/store_errors.ts";
import { reportEvent } from "./turn/runner.ts";

const SECONDS_BETWEEN_SIGNS_OF_LIFE = 3600;

/** Notes that a peer has begun to take mail. Only now are its joins announced, so short-lived scripts make no noise. */
export function startListening(store: Store, peer: Peer): void {
  noteSignOfLife(store, peer);
  if (peer.listening) return;
  store.write(() => {
    if (peerById(store, peer.id).listening) return;
    updatePeer(store, peer.id, { listening: true });
    for (const member of registrationsOf(store, peer.id).filter(({ listed }) => listed)) {
      for (const room of roomsOf(store, member)) announce(store, room, { alias: member.alias, verb: "joined" });
    }
  });
}

/** Keeps a session that has no process from counting as ended, or starts it again if its silence has ended it. */
export function noteSignOfLife(store: Store, peer: Peer): void {
  if (!isKnownOnlyByCalls(peer) || !peer.listed || now() - peer.lastActiveAt < SECONDS_BETWEEN_SIGNS_OF_LIFE) return;
  unlessOutage(() =>
    store.write(() => {
      updatePeer(store, peer.id, { lastActiveAt: now() });
      if (!isEnded(peer)) return;
      reportEvent(store, peer.id, { type: "start" });
      welcomeBack(store, peer.id);
    })
  );
}
