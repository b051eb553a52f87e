import type { Context } from "../../identity/context.ts";
import { type Liveness, livenessOf } from "../../identity/liveness.ts";
import type { Broker } from "../../store/brokers.ts";
import { importRoot } from "../../store/compat/root.ts";
import { isEnded, listedPeers, type Peer, type Scope, unendedSessions } from "../../store/peers.ts";
import { unlessOutage } from "../../store/store_errors.ts";
import { reapIfDead } from "../turn/reaper.ts";

/** A registration, and whether its session runs. */
export interface Surveyed {
  peer: Peer;
  state: Liveness;
}

/** The agents of one broker, or of all. A session in several brokers is checked once. */
export function survey(context: Context, scope: Scope, broker?: Broker): Surveyed[] {
  const { store } = context;
  if (broker) importRoot(store, broker);
  else context.importUpstream();
  const peers = listedPeers(store, scope, broker?.id);
  const sessions = [...new Map(peers.map((peer) => [peer.id, peer])).values()];
  const states = new Map(sessions.map((peer) => [peer.id, livenessOf(context, peer)]));
  const dead = sessions.filter((peer) => states.get(peer.id) === "dead" && !isEnded(peer) && peer.pid !== null);
  // One write serves them all, since each would wait for the disk.
  if (dead.length > 0) unlessOutage(() => store.write(() => dead.forEach((peer) => reapIfDead(context, peer))));
  return peers.map((peer) => ({ peer, state: states.get(peer.id)! }));
}

/** Each running session of this machine, as its home broker knows it. It does not end dead sessions. */
export function runningPeers(context: Context): { peer: Peer; liveness: Liveness }[] {
  return unendedSessions(context.store).map((peer) => ({ peer, liveness: livenessOf(context, peer) }))
    .filter(({ liveness }) => liveness !== "dead");
}
