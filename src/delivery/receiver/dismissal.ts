// A running session keeps the hooks or the plugin that it has loaded, so after an uninstall those would start another
// receiver. The pid of a dismissed session is written into its receiver's lock: a later run of the session has another
// pid, and is not affected.
import { ring } from "../../store/doorbell.ts";
import { noteOnLock, writeNoteOnLock } from "../../store/locks.ts";
import type { Peer } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";

/** Makes a session's receiver exit, and keeps another from starting. No process is signalled. */
export function dismissReceiver(store: Store, peer: Peer): void {
  writeNoteOnLock(store, { peerId: peer.id, role: "receiver" }, `${peer.pid}`);
  ring(store, peer.id);
}

/** Lets a session have a receiver again. */
export function allowReceiver(store: Store, peer: Peer): void {
  if (isReceiverDismissed(store, peer)) writeNoteOnLock(store, { peerId: peer.id, role: "receiver" }, "");
}

/** Whether this run of a session is to have no receiver. */
export function isReceiverDismissed(store: Store, peer: Peer): boolean {
  return noteOnLock(store, { peerId: peer.id, role: "receiver" }) === `${peer.pid}`;
}
