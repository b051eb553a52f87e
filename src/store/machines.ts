import { UserError } from "../util/errors.ts";
import { quoted, sameAlias } from "../util/names.ts";
import { ensureBroker } from "./brokers.ts";
import { continuationOf, ensureInbox, type Peer, peerById, peerBySession } from "./peers.ts";
import { now, type Parameter, type Store } from "./store.ts";

/** Another machine that this one is, or was, paired with. */
export interface Machine {
  id: number;
  /** The public key with which it signs. */
  key: string;
  /** The public key to which its mail is sealed. */
  sealKey: string;
  name: string;
  hostId: string;
  /** This machine's key when the two paired. The other machine knows no newer key. */
  ownKey: string;
  pairedAt: number;
  revokedAt: number | null;
  /** The sequence number of the last item from that machine that is stored here. */
  received: number;
  /** The sequence number of the last outbox item for that machine that the relay has taken. */
  relayed: number;
  /** The sequence number of the last outbox item that the other machine has stored. */
  acked: number;
  heardAt: number | null;
  /** JSON: its running agents, as it last told them. */
  roster: string | null;
  /** When it sent its roster, by its own clock. */
  rosterAt: number;
  /** What it may ask this machine, separated by blanks. */
  grants: string;
  /** Why the connector cannot send to it just now. */
  problem: string | null;
}

/** A running agent, as its machine describes it to another. */
export interface RosterEntry {
  alias: string;
  session_id: string;
  client_type: string | null;
  state: "alive" | "unknown";
  activity: string | null;
  task: string | null;
  /** Its repository's fingerprint, which clones of one origin share. Without an origin it starts `local-`. */
  repo_fp: string;
  wake: { expected: boolean | null; code?: string; reason: string };
  /** This field and those below come only from a machine whose c2c is new enough to send them. */
  failure?: { kind: string };
  holds?: string[];
  max_hops?: number;
  agent_id?: string;
  /** The fingerprints of the projects that its repository is a clone of, however their URLs are spelt. */
  projects?: string[];
  /** The agents of other projects that have its alias and are not running. To those projects, the name means them. */
  ended_namesakes?: { agent_id: string; projects: string[] }[];
}

/** What two machines learn of each other when they pair. */
export type Pairing = Pick<Machine, "key" | "sealKey" | "name" | "hostId" | "ownKey">;

/** The folder, beside a store, of the connector's lock and doorbells. */
export function relayFolder({ folder }: Pick<Store, "folder">): string {
  return `${folder}/relay`;
}

/** Every machine, the revoked ones last. */
export function allMachines(store: Store): Machine[] {
  return store.all<Machine>("SELECT * FROM machines ORDER BY revokedAt NOTNULL, id");
}

/** The machines that are paired now. */
export function pairedMachines(store: Store): Machine[] {
  return allMachines(store).filter(({ revokedAt }) => revokedAt === null);
}

/** The machine with this name or, failing that, this host id. */
export function findMachine(store: Store, host: string): Machine | undefined {
  const machines = allMachines(store);
  const named = machines.find(({ name }) => sameAlias(name, host));
  const [first, second] = machines.filter(({ hostId }) => hostId === host);
  if (named || !second || second.revokedAt !== null) return named ?? first;
  throw new UserError(`Both ${first!.name} and ${second.name} have the host id ${host}: use the name of one`);
}

/** The paired machine with this name or host id. */
export function requirePaired(store: Store, host: string): Machine {
  const machine = findMachine(store, host);
  if (machine?.revokedAt === null) return machine;
  if (machine) throw new UserError(`${machine.name} has been unpaired: \`c2c relay pair\` pairs it again`);
  const names = pairedMachines(store).map(({ name }) => name).join(", ");
  const remedy = names ? `use one of ${names}, or add it with` : "add it with";
  throw new UserError(`No paired machine is called ${quoted(host)}: ${remedy} \`c2c relay pair\``);
}

/** The machine with this id. */
export function machineById(store: Store, id: number): Machine {
  return store.get<Machine>("SELECT * FROM machines WHERE id = ?", id)!;
}

/** The agents that a machine last said were running. */
export function rosterOf({ roster }: Machine): RosterEntry[] {
  return JSON.parse(roster ?? "[]");
}

/** What its machine last said of the agent that a peer stands for, if that was running. */
export function rosterEntryOf(store: Store, { machineId, remoteAgentId, alias }: Peer): RosterEntry | undefined {
  return rosterOf(machineById(store, machineId!)).find((entry) =>
    remoteAgentId === null ? sameAlias(entry.alias, withoutHost(alias)) : entry.agent_id === remoteAgentId
  );
}

/** Changes some fields of a machine. */
export function updateMachine(store: Store, id: number, changes: Partial<Machine>): void {
  store.update("machines", id, changes as Record<string, Parameter>);
}

/**
 * Pins a machine's keys. A machine with the name of an unpaired machine replaces it, and gets the mail that waits for
 * it. A name that is in use gets a number.
 */
export function pinMachine(store: Store, pairing: Pairing): Machine {
  return store.write(() => {
    const machines = allMachines(store);
    const namesake = (name: string): Machine | undefined => machines.find((machine) => sameAlias(machine.name, name));
    const former = machines.find(({ key }) => key === pairing.key) ??
      (namesake(pairing.name)?.revokedAt ? namesake(pairing.name) : undefined);
    const fresh = { pairedAt: now(), revokedAt: null, received: 0, relayed: 0, acked: 0, heardAt: null, rosterAt: 0 };
    if (former) {
      updateMachine(store, former.id, { ...pairing, ...fresh, name: former.name, grants: "", problem: null });
      return machineById(store, former.id);
    }
    let name = pairing.name;
    for (let number = 2; namesake(name); number++) name = `${pairing.name}-${number}`;
    return machineById(store, store.insert("machines", { ...pairing, ...fresh, name, grants: "" }));
  });
}

/**
 * The peer that stands here for an agent of another machine or, without `agentId`, for whoever has an alias there. Mail
 * to it goes into the outbox, and its copies move on as that machine's receipts come, so asks, waits and traces need
 * not know the difference.
 */
export function remotePeer(store: Store, machine: Machine, agent: { alias: string; agentId?: string }): Peer {
  return store.write(() => {
    const brokerId = ensureBroker(store, { root: relayFolder(store), kind: "relay" }).id;
    const { id, machineId } = ensureInbox(store, standInSession(machine, agent), brokerId);
    if (machineId === null) store.update("peers", id, { machineId: machine.id, remoteAgentId: agent.agentId });
    const peer = continuationOf(store, id), alias = addressHere(store, machine, agent.alias);
    if (peer.alias === alias || (peer.listed && sameAlias(peer.alias, alias))) return peer;
    store.run("UPDATE registrations SET alias = ?, listed = 1 WHERE peerId = ?", alias, peer.id);
    return peerById(store, peer.id);
  });
}

/** The {@link remotePeer} of an agent id, if there is one. */
export function knownRemotePeer(store: Store, machine: Machine, agentId: string): Peer | undefined {
  return peerBySession(store, standInSession(machine, { alias: "", agentId }));
}

// No session can have such an id, since `@` is refused in one.
function standInSession(machine: Machine, { alias, agentId }: { alias: string; agentId?: string }): string {
  return agentId === undefined ? `${alias.toLowerCase()}@${machine.id}` : `@${agentId}@${machine.id}`;
}

/**
 * The address here of somebody whom `machine` calls `address`. In its rooms that may be an agent of a third machine,
 * as in `cat@desk`. If this machine has a `desk` of its own, it is `cat@desk@laptop`, since only `laptop` vouches for it.
 */
export function addressHere(store: Store, machine: Machine, address: string): string {
  const host = address.split("@")[1];
  const isTaken = host === undefined ||
    allMachines(store).some(({ name, hostId }) => sameAlias(name, host) || hostId === host);
  return isTaken ? `${address}@${machine.name}` : address;
}

/** Undoes {@link addressHere}. */
export function addressThere({ name }: Machine, address: string): string {
  return sameAlias(address.slice(-name.length - 1), `@${name}`) ? address.slice(0, -name.length - 1) : address;
}

/** An address without its `@host`. */
export function withoutHost(address: string): string {
  return address.split("@")[0]!;
}
