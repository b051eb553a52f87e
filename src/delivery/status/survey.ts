import type { Context } from "../../identity/context.ts";
import { type Liveness, livenessOf } from "../../identity/liveness.ts";
import type { Broker } from "../../store/brokers.ts";
import { importRoot } from "../../store/compat/root.ts";
import { isEnded, listedPeers, type Peer, peerById } from "../../store/peers.ts";
import { reapIfDead } from "../turn/reaper.ts";

/** A registration, and whether its session runs. */
export interface Surveyed {
  peer: Peer;
  state: Liveness;
}

/** The agents of one broker, or of all. A session in several brokers is checked once. */
export function survey(context: Context, broker?: Broker): Surveyed[] {
  if (broker) importRoot(context.store, broker);
  else context.importUpstream();
  const states = new Map<number, Liveness>();
  return listedPeers(context.store, broker?.id).map((peer) => {
    if (!states.has(peer.id)) states.set(peer.id, reapIfDead(context, peer));
    return { peer, state: states.get(peer.id)! };
  });
}

/** Each running session of this machine, as its home broker knows it. It does not end dead sessions. */
export function runningPeers(context: Context): { peer: Peer; liveness: Liveness }[] {
  const { store } = context;
  const ids = new Set(listedPeers(store).filter((peer) => !isEnded(peer)).map(({ id }) => id));
  return [...ids].map((id) => peerById(store, id)).map((peer) => ({ peer, liveness: livenessOf(context, peer) }))
    .filter(({ liveness }) => liveness !== "dead");
}
