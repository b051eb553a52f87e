// Ends the claims of agents that died without a word.
import type { Context } from "../identity/context.ts";
import { checkProcess, livenessOf } from "../identity/liveness.ts";
import { hasVanished } from "../identity/vanished.ts";
import { claimants, endClaimsOf } from "../store/claims.ts";
import { isEnded, type Peer, peerById } from "../store/peers.ts";
import type { Store } from "../store/store.ts";

/** Ends the claims of every agent that is dead. If there are claims, it may run `ps`. */
export function endClaimsOfDead(context: Context): void {
  const { store } = context;
  for (const peer of agentsWithClaims(store)) {
    // A session that has ended and still has claims may be about to go on in the same process.
    if ((isEnded(peer) ? checkProcess(context, peer) : livenessOf(context, peer)) === "dead") {
      endUnlessResumed(store, peer);
    }
  }
}

/** Ends the claims of the agents whose pid is free, and says whether there were any. It works in a receiver. */
export async function endClaimsOfVanished(store: Store): Promise<boolean> {
  let hasEnded = false;
  for (const peer of agentsWithClaims(store)) {
    if (!await hasVanished(store, peer)) continue;
    endUnlessResumed(store, peer);
    hasEnded = true;
  }
  return hasEnded;
}

function agentsWithClaims(store: Store): Peer[] {
  return claimants(store).map((id) => peerById(store, id)).filter(({ brokerKind }) => brokerKind !== "person");
}

function endUnlessResumed(store: Store, peer: Peer): void {
  store.write(() => {
    if (peerById(store, peer.id).pid === peer.pid) endClaimsOf(store, peer.id);
  });
}
