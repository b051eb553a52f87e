import { importIfUnknown, requirePeerMeant } from "../../identity/addressing.ts";
import type { Sender } from "../../identity/caller.ts";
import { isOwnHostId } from "../../identity/host_id.ts";
import { livenessOf } from "../../identity/liveness.ts";
import { requireRemoteAgent } from "../../identity/remote_agents.ts";
import { ensureBroker } from "../../store/brokers.ts";
import { hasUpstreamRegistry } from "../../store/compat/root.ts";
import { findMachine, machineById, requirePaired } from "../../store/machines.ts";
import { copiesOf, requireMessage } from "../../store/messages.ts";
import { UNROUTED_SESSION_ID } from "../../store/outbox.ts";
import { continuationOf, ensureInbox, type Peer, peerById } from "../../store/peers.ts";
import { Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { bareName, parseAlias, parseSessionId, quoted, sameAlias } from "../../util/names.ts";
import type { Call } from "../operation.ts";

// Each lookup prepares what it can, and leaves the rest for inside the write: an alias may change hands.

const HOST_ID = /^[0-9a-f]{12,16}$/;
const MAX_RECIPIENTS = 100;

/** `send` is pre-approved for agents, so it must not make files in whatever folder it is pointed at. */
export function requireExistingBroker({ roots: { storeFolder, stateHome } }: Call, recipient: string): void {
  if (storeFolder === stateHome || Store.existsIn(storeFolder) || hasUpstreamRegistry(storeFolder)) return;
  throw new UserError(`alias '${recipient}' is not registered. There is no broker in "${storeFolder}"`);
}

/** The addresses in a list such as `ann,bob`. */
export function addressesIn(list: string): string[] {
  if (!list.includes(",")) return [list];
  const addresses = list.split(",", MAX_RECIPIENTS + 1).map((address) => address.trim());
  if (addresses.length > MAX_RECIPIENTS) {
    throw new UserError(`That is over the limit of ${MAX_RECIPIENTS} recipients: use \`c2c send-all\` or a room`);
  }
  if (!addresses.includes("")) return addresses;
  throw new UserError(`A name is missing in ${quoted(list)}: join the recipients with commas and no spaces, as in A,B`);
}

/** Looks up a session by its id, or the one that has continued its agent. An unknown session gets an inbox. */
export function lookUpSession(call: Call, sessionId: string): () => Peer {
  const { store, roots } = call;
  call.peer(parseSessionId(sessionId));
  const root = roots.storeFolder === roots.stateHome ? roots.sessions : roots.storeFolder;
  return () => {
    const peer = ensureInbox(store, sessionId, ensureBroker(store, roots.placeOf(root)).id);
    const hasPassedOn = peer.successorId !== null && livenessOf(call, peer) !== "alive";
    return hasPassedOn ? continuationOf(store, peer.id) : peer;
  };
}

/**
 * {@link lookUp} for a reply. The name of its parent's writer, or of a recipient of that, means the agent that it meant
 * then, whatever that is called now and whoever else has the name.
 */
export function lookUpForReply(
  call: Call,
  sender: Sender,
  reply: { address: string; parentId: string },
): () => Peer {
  const { store } = call, { parentId } = reply, address = bareName(reply.address);
  const findParty = (): Peer | undefined => {
    const parent = requireMessage(store, parentId);
    const writer = parent.senderId === null ? [] : [{ peerId: parent.senderId, toAlias: parent.fromAlias }];
    const others = [...writer, ...copiesOf(store, parent).reverse()].filter(({ peerId }) => peerId !== sender.id);
    const party = others.find(({ toAlias }) => sameAlias(toAlias, address)) ??
      others.find(({ peerId }) => sameAlias(peerById(store, peerId).alias, address));
    const peer = party && peerById(store, party.peerId);
    if (peer && peer.machineId !== null) requirePaired(store, machineById(store, peer.machineId).name);
    return peer?.sessionId === UNROUTED_SESSION_ID ? undefined : peer;
  };
  if (!findParty()) return lookUp(call, sender, address);
  return () => findParty()!;
}

/** Looks up an alias, an `alias@host`, or a kind of agent, which is a client's name. */
export function lookUp(call: Call, sender: Sender, written: string): () => Peer {
  if (written.startsWith("#")) {
    throw new UserError(
      `${quoted(written)} is a room, and only an agent will do here: \`c2c rooms send ROOM TEXT\` posts`,
    );
  }
  const address = bareName(written);
  const [, alias = address, host] = /^(.*)@([\w.-]+)$/.exec(address) ?? [];
  parseAlias(alias);
  if (host && (!HOST_ID.test(host) || findMachine(call.store, host))) {
    return () => {
      const machine = requirePaired(call.store, host);
      return requireRemoteAgent(call.store, { machine, alias, user: sender });
    };
  }
  if (host && !isOwnHostId(call.store, host)) {
    const findOutbox = lookUpSession(call, UNROUTED_SESSION_ID);
    return () => ({ ...findOutbox(), alias: address });
  }
  const brokerIds = [call.broker.id, sender.brokerId] as const;
  importIfUnknown(call, alias);
  return () => requirePeerMeant(call, alias, { brokerIds, askerId: sender.id });
}
