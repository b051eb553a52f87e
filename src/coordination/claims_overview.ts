import { type Claim, claimsIn } from "../store/claims.ts";
import { type Peer, peerById } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { blockersOf, dependenciesAmong } from "./claims_queue.ts";

/** A claim with its agent and, if it is queued, the agents that its request waits for. */
export interface ListedClaim extends Claim {
  peer: Peer;
  ahead: Peer[];
}

/** The claims of some brokers. One that the whole machine shares is given once. */
export function listClaims(store: Store, brokerIds: readonly number[]): ListedClaim[] {
  const claims = [
    ...new Map(brokerIds.flatMap((id) => claimsIn(store, id)).map((claim) => [claim.id, claim])).values(),
  ];
  const dependencies = dependenciesAmong(claims);
  return claims.map((claim) => {
    const ahead = new Set(blockersOf(claim.requestId, dependencies).map(({ peerId }) => peerId));
    return { ...claim, peer: peerById(store, claim.peerId), ahead: [...ahead].map((id) => peerById(store, id)) };
  });
}
