import { pendingApprovals } from "../../delivery/approvals.ts";
import { isDoNotDisturb } from "../../delivery/policy/due.ts";
import { type Activity, type AgentStatus, agentStatus, type Hold } from "../../delivery/status/status.ts";
import { livenessOf } from "../../identity/liveness.ts";
import type { Broker } from "../../store/brokers.ts";
import { lastEnded, type Peer, unendedSessions } from "../../store/peers.ts";
import { settingsFor } from "../../store/settings.ts";
import { now, type Store } from "../../store/store.ts";
import { basename } from "../../util/paths.ts";
import { present } from "../fields.ts";
import type { Call } from "../operation.ts";
import { presenceReader } from "../peers/presence.ts";
import type { Agent, Place, Status } from "./views.ts";

type PresenceReader = ReturnType<typeof presenceReader>;

const STATUSES: Record<Exclude<Activity, "idle"> | Hold, Status> = {
  busy: "busy",
  waiting_for_approval: "approval",
  failing: "failing",
  do_not_disturb: "dnd",
  paused: "paused",
  budget_spent: "spent",
};
const ENDED_SHOWN = 50;
const SECONDS_TO_KEEP_A_READER = 15;

const readers = new WeakMap<Store, { at: number; presenceOf: PresenceReader }>();

/** The running sessions of every broker, and those that ended last. It does not end dead sessions. */
export function roster(call: Call): { agents: Agent[]; more_ended: number } {
  const { store } = call;
  const presenceOf = recentReader(call);
  const approvals = new Map<string | undefined, string>(
    pendingApprovals(store).map(({ token, action }) => [token, action]),
  );
  const { peers: retired, more } = lastEnded(store, ENDED_SHOWN);
  const sessions = [...unendedSessions(store), ...retired].map((peer) => ({ peer, liveness: livenessOf(call, peer) }));
  const ended = sessions.filter(({ liveness }) => liveness === "dead")
    .sort((a, b) => b.peer.lastActiveAt - a.peer.lastActiveAt);
  const shown = [...sessions.filter(({ liveness }) => liveness !== "dead"), ...ended.slice(0, ENDED_SHOWN)];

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
      also,
      wake: agent.wake,
      ...present({ client: titleOf(call, peer), approval }),
      ...presence,
      dnd: isDoNotDisturb(peer),
      wakes_spent: peer.wakesSpent,
      wake_budget: settingsFor(store, peer.id).wakeBudget,
      last_active_at: peer.lastActiveAt,
    };
  });
  return { agents, more_ended: more + sessions.length - shown.length };
}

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

function titleOf(call: Call, { client }: Peer): string | null {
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
