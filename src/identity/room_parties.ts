// How the members of a room are named between its holder and another machine.
import { addressHere, addressThere, type Machine, machineById, remotePeer, withoutHost } from "../store/machines.ts";
import type { Peer } from "../store/peers.ts";
import type { Party } from "../store/room_outbox.ts";
import type { Store } from "../store/store.ts";
import { sha256Hex } from "../util/hash.ts";
import { sameAlias } from "../util/names.ts";
import { travellingIdsOf } from "./remote_agents.ts";

/** An address of this machine's, and the peer that it means if that is known, as a room's holder tells `machine` of it. */
export function partyFor(store: Store, machine: Machine, { alias, peer }: { alias: string; peer?: Peer }): Party {
  if (sameAlias(alias, `${withoutHost(alias)}@${machine.name}`)) return { alias: withoutHost(alias), isYours: true };
  if (!peer) return { alias };
  if (peer.machineId === null) return { alias, agent: travellingIdsOf(store, peer)[0] };
  // A machine chooses its agents' ids. Passed on as they are, they would let it pose as another machine's agent.
  const origin = [machineById(store, peer.machineId).key, peer.remoteAgentId ?? alias];
  return { alias, agent: sha256Hex(JSON.stringify(origin)) };
}

/** An address of this machine's, as `holder` is told of it. There, `isYours` means the holder's own. */
export function partyAt(holder: Machine, address: string): Party {
  if (!address.includes("@")) return { alias: address };
  const alias = addressThere(holder, address);
  return { alias, isYours: !alias.includes("@") };
}

/** The address here of somebody whom `machine` has named. */
export function addressOfParty(store: Store, machine: Machine, { alias, isYours }: Party): string {
  return isYours ? withoutHost(alias) : addressHere(store, machine, alias);
}

/** The peer that stands here for a member who is not of this machine. It is reached only through `holder`. */
export function peerOfParty(store: Store, holder: Machine, { alias, agent }: Party): Peer {
  return remotePeer(store, holder, { alias, agentId: agent });
}
