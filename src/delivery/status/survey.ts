import type { Context } from "../../identity/context.ts";
import { type Liveness, livenessOf } from "../../identity/liveness.ts";
import type { Broker } from "../../store/brokers.ts";
import { importRoot } from "../../store/compat/root.ts";
import { listedPeers, type Peer } from "../../store/peers.ts";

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
    if (!states.has(peer.id)) states.set(peer.id, livenessOf(context, peer));
    return { peer, state: states.get(peer.id)! };
  });
}
