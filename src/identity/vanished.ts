import { compareNamespaces, ownSpace } from "../platform/pid_space.ts";
import { isPidFreeWithoutSignal } from "../platform/processes.ts";
import type { Peer } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { hasReceiver } from "./liveness.ts";

/** Whether a session's pid is free. It needs neither `ps` nor a signal, so a receiver may ask. */
export async function hasVanished(store: Store, peer: Peer): Promise<boolean> {
  return peer.pid !== null && !hasReceiver(store, peer) && compareNamespaces(peer.pidSpace, ownSpace()) === "same" &&
    await isPidFreeWithoutSignal(peer.pid);
}
