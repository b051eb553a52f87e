import { welcomeBack } from "../coordination/comeback.ts";
import { announce } from "../coordination/room_notices.ts";
import { hasReceiver, isKnownOnlyByCalls } from "../identity/liveness.ts";
import { isContainer } from "../platform/pid_space.ts";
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

/** Keeps a session whose process cannot be seen from counting as ended, or starts it again if its silence has ended it. */
export function noteSignOfLife(store: Store, peer: Peer): void {
  if (!peer.listed || !needsSignOfLife(store, peer)) return;
  unlessOutage(() =>
    store.write(() => {
      updatePeer(store, peer.id, { lastActiveAt: now() });
      if (!isEnded(peer) || !isKnownOnlyByCalls(peer)) return;
      reportEvent(store, peer.id, { type: "start" });
      welcomeBack(store, peer.id);
    })
  );
}

function needsSignOfLife(store: Store, peer: Peer): boolean {
  const silence = now() - peer.lastActiveAt;
  if (isKnownOnlyByCalls(peer)) return silence >= SECONDS_BETWEEN_SIGNS_OF_LIFE;
  // A container that has started since the last sign would take this session for one of its own earlier runs.
  return silence > 1 && isContainer(peer.pidSpace) && !hasReceiver(store, peer);
}
