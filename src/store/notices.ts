import { post } from "./mail.ts";
import { type Destination, type Draft, type Message, SYSTEM } from "./messages.ts";
import { type Peer, peerById } from "./peers.ts";
import type { Store } from "./store.ts";

/** A peer, as the destination of a message that is addressed to it. */
export function addressedTo({ id, brokerId, alias, machineId }: Peer): Destination {
  return { peerId: id, brokerId, toAlias: alias, reach: "repo", addressed: true, machineId };
}

/** Sends a peer a notice of c2c's own. A full inbox takes it too. */
export function notify(
  store: Store,
  peerId: number,
  { addressed = true, ...notice }: Pick<Draft, "body" | "intent" | "replyTo" | "deferred" | "key"> & {
    addressed?: boolean;
  },
): Message {
  return post(store, { fromAlias: SYSTEM, kind: "direct", ...notice }, [{
    ...addressedTo(peerById(store, peerId)),
    addressed,
  }]);
}
