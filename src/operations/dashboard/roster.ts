import { pendingApprovals } from "../../delivery/approvals.ts";
import { isDoNotDisturb } from "../../delivery/policy/due.ts";
import { obstacleTo } from "../../delivery/status/connector_status.ts";
import { type Activity, type AgentStatus, agentStatus, type Hold } from "../../delivery/status/status.ts";
import { GRACE_SECONDS, livenessOf } from "../../identity/liveness.ts";
import type { Broker } from "../../store/brokers.ts";
import { jobOfPeer } from "../../store/jobs.ts";
import { pairedMachines } from "../../store/machines.ts";
import { isEnded, lastEnded, type Peer, unendedSessions } from "../../store/peers.ts";
import { settingsFor } from "../../store/settings.ts";
import { now, type Store } from "../../store/store.ts";
import { basename } from "../../util/paths.ts";
import * as v from "../../util/schema.ts";
import { present } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { presenceReader } from "../peers/presence.ts";
import { agentRows, type RemoteRow } from "../relay/remote_agents.ts";
import type { Agent, PairedMachine, Place, Status } from "./views.ts";

type PresenceReader = ReturnType<typeof presenceReader>;

const STATUSES: Record<Exclude<Activity, "idle"> | Hold, Status> = {
  busy: "busy",
  waiting_for_approval: "approval",
  failing: "failing",
  do_not_disturb: "dnd",
  paused: "paused",
  budget_spent: "spent",
};
const SECONDS_AN_END_IS_NEWS = 3600;
const SECONDS_TO_KEEP_A_READER = 15;

const readers = new WeakMap<Store, { at: number; presenceOf: PresenceReader }>();

/** The running sessions of every broker, and those that ended last. It does not end dead sessions. */
export function roster(call: Call, endedShown: number): { agents: Agent[]; more_ended: number } {
  const { store } = call;
  const presenceOf = recentReader(call);
  const approvals = new Map<string | undefined, string>(
    pendingApprovals(store).map(({ token, action }) => [token, action]),
  );
  const { peers: retired, more } = lastEnded(store, endedShown);
  const sessions = [...unendedSessions(store), ...retired].map((peer) => ({ peer, liveness: livenessOf(call, peer) }));
  const ended = sessions.filter(({ liveness }) => liveness === "dead")
    .sort((a, b) => lastSeenAt(b.peer) - lastSeenAt(a.peer));
  const shown = [...sessions.filter(({ liveness }) => liveness !== "dead"), ...ended.slice(0, endedShown)];

  const agents = shown.map(({ peer, liveness }): Agent => {
    const isRunning = liveness !== "dead";
    const { waits: _, ...presence } = presenceOf(peer, isRunning);
    const agent = agentStatus(call, peer, { liveness }), [status, ...also] = statusesOf(agent);
    const approval = agent.activity === "waiting_for_approval" ? approvals.get(peer.turn.dialog?.token) : undefined;
    return {
      id: peer.id,
      alias: peer.alias,
      broker_id: peer.brokerId,
      status: status!,
      also: !isRunning && hasJustEnded(store, peer) ? ["gone"] : also,
      wake: agent.wake,
      ...present({ client: titleOf(call, peer.client), approval, ended_at: isEnded(peer) ? peer.turn.since : null }),
      ...presence,
      dnd: isDoNotDisturb(peer),
      wakes_spent: peer.wakesSpent,
      wake_budget: settingsFor(store, peer.id).wakeBudget,
      last_active_at: peer.lastActiveAt,
    };
  });
  return { agents, more_ended: more + sessions.length - shown.length };
}

/** The agents of paired machines. */
export const machines = operation({
  name: "machines",
  description: "The paired machines, with the agents that each last said were running.",
  input: v.object({}),
  run: (call): PairedMachine[] =>
    pairedMachines(call.store).map((machine) => {
      const problem = obstacleTo(call.store, machine);
      const agents = agentRows(machine, !problem).map((row) => ({
        alias: row.alias,
        statuses: problem ? [] : remoteStatusesOf(row),
        wake: row.wake,
        ...present({ client: titleOf(call, row.client_type ?? null), task: row.task }),
      }));
      return { name: machine.name, problem, agents };
    }),
});

/** A broker, under the name by which a person knows it. */
export function placeOf({ id, kind, root, repoPath, paused }: Broker): Place {
  const nameless = kind === "repo" ? "Outside any repository" : kind === "sessions" ? "Machine-wide" : basename(root);
  return {
    id,
    name: repoPath ? basename(repoPath) : nameless,
    ...present({ path: repoPath }),
    paused: Boolean(paused),
  };
}

function statusesOf({ liveness, activity, holds, obstacle }: AgentStatus): Status[] {
  if (liveness === "dead") return ["ended"];
  const statuses: Status[] = [
    ...activity && activity !== "idle" ? [STATUSES[activity]] : [],
    ...holds.map((hold) => STATUSES[hold]),
    ...obstacle ? ["deaf" as const] : [],
  ];
  return statuses.length > 0 ? statuses : [activity ? "idle" : "running"];
}

function remoteStatusesOf({ activity, holds = [], wake }: RemoteRow): Status[] {
  const statuses = Object.entries(STATUSES).filter(([word]) => word === activity || holds.includes(word))
    .map(([, status]) => status);
  return statuses.length > 0 ? statuses : [wake.expected === false ? "deaf" : activity ? "idle" : "running"];
}

function lastSeenAt(peer: Peer): number {
  return isEnded(peer) ? peer.turn.since : peer.lastActiveAt;
}

/**
 * Whether the person may not know of an agent's end. A crash cannot be told from an exit, since a receiver ends its
 * session after both. A job is meant to end, and an end that nothing has recorded may have been a moment ago.
 */
function hasJustEnded(store: Store, peer: Peer): boolean {
  const seconds = isEnded(peer) ? SECONDS_AN_END_IS_NEWS : GRACE_SECONDS;
  return now() - lastSeenAt(peer) < seconds && !jobOfPeer(store, peer.id);
}

function titleOf(call: Call, client: string | null): string | null {
  return call.client(client)?.title ?? client;
}

/** A presence reader that is reused for a while, since asking git for every branch at each change is too slow. */
function recentReader(call: Call): PresenceReader {
  const last = readers.get(call.store);
  if (last && now() - last.at < SECONDS_TO_KEEP_A_READER) return last.presenceOf;
  const presenceOf = presenceReader(call);
  readers.set(call.store, { at: now(), presenceOf });
  return presenceOf;
}
