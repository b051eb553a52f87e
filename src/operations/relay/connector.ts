import { reportGuard } from "../../delivery/dispatch.ts";
import { conditionsOf, decisionOn } from "../../delivery/policy/due.ts";
import { decide, DIRECT_MESSAGE } from "../../delivery/policy/policy.ts";
import { connectorState, keepConnected } from "../../delivery/status/connector_status.ts";
import { agentStatus, statusFields } from "../../delivery/status/status.ts";
import { reapIfDead } from "../../delivery/turn/reaper.ts";
import { livenessOf } from "../../identity/liveness.ts";
import { isHosted } from "../../identity/project.ts";
import { projectIdsOf } from "../../identity/remote_agents.ts";
import { fingerprintFor, NO_REPOSITORY } from "../../identity/repository.ts";
import { watchForRemoval, watchForUpgrade } from "../../platform/upgrade.ts";
import { runConnector } from "../../relay/connector/connector.ts";
import { startConnector, stopConnector, wantConnector } from "../../relay/connector/lock.ts";
import { MAX_PROJECTS, MAX_ROSTER, ROSTER } from "../../relay/items.ts";
import { setDuplicate } from "../../relay/key_owner.ts";
import { agentIdsOf } from "../../store/agents.ts";
import { type Broker, brokerById, fingerprintOf } from "../../store/brokers.ts";
import { clonesIn } from "../../store/clones.ts";
import { type Machine, pairedMachines, type RosterEntry } from "../../store/machines.ts";
import { copyOf, type Message } from "../../store/messages.ts";
import { type Peer, peerById, peersNamed, unendedSessions } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { type Call, operation } from "../operation.ts";
import { receiveRoomItem } from "../rooms/remote/mod.ts";
import { GRANTS } from "./machines.ts";

/** What a granted machine may ask, by topic. None of these may change anything. */
const ANSWERERS: Partial<Record<typeof GRANTS[number], (call: Call, request: unknown) => Promise<unknown>>> = {
  dashboard: async (call, request) =>
    await (await import("../dashboard/source.ts")).answerRemoteDashboard(call, request),
};

/** Starts the connector in the background. */
export const connect = operation({
  name: "relay_connect",
  description: "Start the connector, and let every command start it again from now on.",
  input: v.object({}),
  run({ store }) {
    requirePairings({ store });
    setDuplicate(store, false);
    startConnector(store);
    return { ok: true };
  },
});

/** Stops the connector. */
export const disconnect = operation({
  name: "relay_disconnect",
  description: "Stop the connector until `relay connect`. Mail waits meanwhile.",
  input: v.object({}),
  async run({ store }) {
    await stopConnector(store);
    return { ok: true };
  },
});

/** Runs the connector until `stopping` aborts. With `ifWanted` it exits at once if another runs, or none is wanted. */
export async function serveAsConnector(
  call: Call,
  { stopping, ifWanted }: { stopping: AbortSignal; ifWanted: boolean },
): Promise<void> {
  const { store } = call;
  if (!ifWanted) {
    requirePairings(call);
    if (connectorState(store) === "running") await stopConnector(store);
    wantConnector(store);
  }
  const isReplaced = watchForUpgrade(), isRemoved = watchForRemoval();
  // A packet is stored in one write, so its items share one run of `ps`, however many are for agents that have died.
  let packetCall: Call | undefined;
  const forPacket = (): Call => {
    if (!packetCall) queueMicrotask(() => packetCall = undefined);
    return packetCall ??= call.fork();
  };
  await runConnector(call, {
    stopping,
    isOutdated: () => isReplaced() || isRemoved(),
    roster: () => roster(call.fork()),
    answer: (machine, question) => answer(call.fork(), { machine, ...question }),
    handlers: {
      store,
      isRunning: (peer) => isRunning(forPacket(), peer),
      onStored: (message, recipient) => followUp(call, { message, recipient }),
      onRoomItem: receiveRoomItem,
    },
  });
  if (isReplaced()) keepConnected(store);
}

function requirePairings({ store }: Pick<Call, "store">): void {
  if (pairedMachines(store).length === 0) {
    throw new UserError("No machine is paired with this one: run `c2c relay pair`");
  }
}

function isRunning(call: Call, peer: Peer): boolean {
  return livenessOf(call, peer, { quick: true }) !== "dead";
}

/** What a local send does once its message is stored. */
function followUp(call: Call, { message, recipient }: { message: Message; recipient: Peer }): void {
  const { store } = call;
  const copy = copyOf(store, message, recipient.id)!;
  reportGuard(store, peerById(store, recipient.id), decisionOn(copy, conditionsOf(store, recipient)));
}

/** Who runs here. It names no folder, branch or process. */
function roster(call: Call): RosterEntry[] {
  const { store } = call;
  return unendedSessions(store).flatMap((peer): RosterEntry[] => {
    const liveness = reapIfDead(call, peer, { quick: true });
    if (liveness === "dead") return [];
    const conditions = conditionsOf(store, peer), decision = decide({ ...DIRECT_MESSAGE, reach: "paired" }, conditions);
    const status = statusFields(agentStatus(call, peer, { liveness, mail: { decision }, isForRemote: true }));
    return [{
      alias: peer.alias,
      session_id: peer.sessionId,
      client_type: peer.client,
      state: liveness,
      task: peer.task,
      repo_fp: scopeOf(store, brokerById(store, peer.brokerId)),
      projects: projectIdsOf(store, peer.brokerId).slice(0, MAX_PROJECTS),
      agent_id: agentIdsOf(store, peer.id)[0],
      ended_namesakes: endedNamesakes(call, peer),
      activity: null,
      ...status,
      max_hops: conditions.maxHops,
    }];
  }).flatMap((entry) => v.is(ROSTER, [entry]) ? v.parse(ROSTER, [entry]) : []).slice(-MAX_ROSTER);
}

function endedNamesakes(call: Call, { id, alias }: Peer): RosterEntry["ended_namesakes"] {
  const { store } = call;
  const ended = peersNamed(store, alias).filter((peer) => peer.id !== id && !isRunning(call, peer)).flatMap((peer) => {
    const projects = projectIdsOf(store, peer.brokerId).slice(0, MAX_PROJECTS);
    return projects.length > 0 ? [{ agent_id: agentIdsOf(store, peer.id)[0]!, projects }] : [];
  });
  return ended.length > 0 ? ended.slice(-MAX_PROJECTS) : undefined;
}

/**
 * A broker's fingerprint. A broker that has no origin is marked, so that no machine can take it for a project of its
 * own.
 */
function scopeOf(store: Store, broker: Broker): string {
  const hosted = clonesIn(store, broker.id).find(({ project }) => isHosted(project));
  if (hosted) return hosted.fingerprint;
  const fingerprint = fingerprintOf(broker);
  const isLocal = [undefined, NO_REPOSITORY, broker.repoPath && fingerprintFor(broker.repoPath)].includes(fingerprint);
  return isLocal ? `local-${fingerprint ?? broker.kind}` : fingerprint!;
}

async function answer(
  call: Call,
  { machine, topic, request }: { machine: Machine; topic: string; request?: unknown },
): Promise<unknown> {
  if (topic === "roster") return roster(call);
  const known = GRANTS.find((name) => name === topic);
  const answerer = known && ANSWERERS[known];
  if (!answerer) throw new UserError("it does not know that question: upgrade c2c there");
  if (machine.grants.split(" ").includes(topic)) return await answerer(call, request);
  throw new UserError(`it has not granted this: run \`c2c relay grant ${machine.name} ${topic}\` there`);
}
