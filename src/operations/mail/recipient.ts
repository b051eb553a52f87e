import { importIfUnknown, requirePeerNamed, unknownAlias } from "../../identity/addressing.ts";
import { hostId } from "../../identity/host_id.ts";
import { livenessOf } from "../../identity/liveness.ts";
import { ensureBroker } from "../../store/brokers.ts";
import { hasUpstreamRegistry } from "../../store/compat/root.ts";
import { findMachine, remotePeer, requirePaired } from "../../store/machines.ts";
import { UNROUTED_SESSION_ID } from "../../store/outbox.ts";
import { ensureInbox, listedPeers, type Peer, peersNamed } from "../../store/peers.ts";
import { Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { parseAlias, parseSessionId } from "../../util/names.ts";
import type { Call } from "../operation.ts";

// Each lookup prepares what it can, and leaves the rest for inside the write: an alias may change hands.

const HOST_ID = /^[0-9a-f]{12,16}$/;

/** Whom an address means. */
export interface Addressee {
  peer: Peer;
  /** The address was the peer's alias or session id, and not just its kind of agent. */
  isByName: boolean;
}

/** `send` is pre-approved for agents, so it must not make files in whatever folder it is pointed at. */
export function requireExistingBroker({ roots: { storeFolder, stateHome } }: Call, recipient: string): void {
  if (storeFolder === stateHome || Store.existsIn(storeFolder) || hasUpstreamRegistry(storeFolder)) return;
  throw new UserError(`alias '${recipient}' is not registered. There is no broker in "${storeFolder}"`);
}

/** Looks up a session by its id. An unknown session gets an inbox. */
export function lookUpSession(call: Call, sessionId: string): () => Addressee {
  const { store, roots } = call;
  call.peer(parseSessionId(sessionId));
  const root = roots.storeFolder === roots.stateHome ? roots.sessions : roots.storeFolder;
  return () => ({ peer: ensureInbox(store, sessionId, ensureBroker(store, roots.placeOf(root)).id), isByName: true });
}

/** Looks up an alias, an `alias@host`, or a kind of agent, which is a client's name. */
export function lookUp(call: Call, sender: Peer, address: string): () => Addressee {
  const [, alias = address, host] = /^(.*)@([\w.-]+)$/.exec(address) ?? [];
  parseAlias(alias);
  if (host && (!HOST_ID.test(host) || findMachine(call.store, host))) {
    return () => ({ peer: remotePeer(call.store, requirePaired(call.store, host), alias), isByName: true });
  }
  if (host && host !== hostId().host_id) {
    const findOutbox = lookUpSession(call, UNROUTED_SESSION_ID);
    return () => ({ peer: { ...findOutbox().peer, alias: address }, isByName: true });
  }
  const brokerIds = [call.broker.id, sender.brokerId] as const;
  importIfUnknown(call, alias);
  return () => {
    const kind = call.client(alias.toLowerCase())?.name;
    const isByName = !kind || peersNamed(call.store, alias).length > 0;
    return {
      peer: isByName
        ? requirePeerNamed(call, alias, brokerIds)
        : onlyOfKind(call, { kind, sender, brokerId: brokerIds[0] }),
      isByName,
    };
  };
}

function onlyOfKind(call: Call, { kind, sender, brokerId }: { kind: string; sender: Peer; brokerId: number }): Peer {
  const running = listedPeers(call.store, brokerId)
    .filter((peer) => peer.client === kind && peer.id !== sender.id && livenessOf(call, peer) !== "dead");
  if (running.length === 0) throw unknownAlias(call, kind);
  if (running.length === 1) return running[0]!;
  throw new UserError(
    `Several ${kind} sessions are running here. Name one of: ${running.map(({ alias }) => alias).join(", ")}`,
  );
}
