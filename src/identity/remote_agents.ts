// Which agent of another machine a name means.
import { agentIdsOf } from "../store/agents.ts";
import { clonesIn } from "../store/clones.ts";
import { type Machine, remotePeer, type RosterEntry, rosterOf } from "../store/machines.ts";
import { hasWritten } from "../store/messages.ts";
import type { Peer } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../util/errors.ts";
import { sameAlias } from "../util/names.ts";
import type { Sender } from "./caller.ts";
import { isHosted } from "./project.ts";
import { fingerprintFor } from "./repository.ts";

/** A name, and who uses it. */
export interface RemoteName {
  machine: Machine;
  alias: string;
  user: Pick<Sender, "id" | "brokerId">;
}

/** The projects on a server that a broker's clones are of, in a form that tells another machine nothing else. */
export function projectIdsOf(store: Store, brokerId: number): string[] {
  return [...new Set(clonesIn(store, brokerId).map(({ project }) => project).filter(isHosted).map(fingerprintFor))];
}

/** The agents that a name may mean: those in its user's project, running or not, and failing that all that run. */
export function remoteCandidates(store: Store, { machine, alias, user }: RemoteName): Pick<RosterEntry, "agent_id">[] {
  const running = rosterOf(machine).filter((entry) => sameAlias(entry.alias, alias));
  const ended = new Map(
    running.flatMap((entry) => entry.ended_namesakes ?? []).map((agent) => [agent.agent_id, agent]),
  );
  const own = running.length + ended.size > 1 ? projectIdsOf(store, user.brokerId) : [];
  const near = [...running, ...ended.values()].filter(({ projects }) =>
    projects?.some((project) => own.includes(project))
  );
  return near.length > 0 ? near : running;
}

/**
 * The peer that stands for the agent which a name means. A name that its machine has not reported with an id is left
 * for that machine to look up.
 */
export function requireRemoteAgent(store: Store, name: RemoteName): Peer {
  const { machine, alias, user } = name, candidates = remoteCandidates(store, name);
  if (!candidates[0]?.agent_id) return remotePeer(store, machine, { alias });
  const peers = candidates.map(({ agent_id }) => remotePeer(store, machine, { alias, agentId: agent_id }));
  const meant = peers.length === 1
    ? peers
    : peers.filter(({ id }) => user.id !== null && hasWritten(store, { senderId: id, peerId: user.id }));
  if (meant.length === 1) return meant[0]!;
  throw new UserError(
    `Several agents on ${machine.name} are called "${alias}". To answer one of them, add --reply-to with the id of ` +
      "its message; otherwise one of them must run `c2c rename`",
  );
}

/** The ids under which a local peer is known to other machines. The person has none, since nobody takes their alias. */
export function travellingIdsOf(store: Store, peer: Peer): string[] {
  return peer.brokerKind === "person" ? [] : agentIdsOf(store, peer.id);
}
