import { pendingApprovals } from "../../delivery/approvals.ts";
import { conditionsOf } from "../../delivery/policy/due.ts";
import type { Conditions } from "../../delivery/policy/policy.ts";
import { forecast } from "../../delivery/status/forecast.ts";
import { livenessOf } from "../../identity/liveness.ts";
import type { Broker } from "../../store/brokers.ts";
import { listedPeers, type Peer, peerById } from "../../store/peers.ts";
import { now, type Store } from "../../store/store.ts";
import { basename } from "../../util/paths.ts";
import { present } from "../fields.ts";
import type { Call } from "../operation.ts";
import { type Presence, presenceReader } from "../peers/presence.ts";
import type { Agent, Place, Status } from "./views.ts";

type PresenceReader = ReturnType<typeof presenceReader>;

const ENDED_SHOWN = 50;
const SECONDS_TO_KEEP_A_READER = 15;

const readers = new WeakMap<Store, { at: number; presenceOf: PresenceReader }>();

/** The running sessions of every broker, and those that ended last. Looking retires none of them. */
export function roster(call: Call): { agents: Agent[]; more_ended: number } {
  const { store } = call;
  const presenceOf = recentReader(call);
  const approvals = new Map(pendingApprovals(store).map(({ alias, action }) => [alias, action]));
  const sessions = [...new Set(listedPeers(store).map(({ id }) => id))].map((id) => peerById(store, id))
    .map((peer) => ({ peer, liveness: livenessOf(call, peer, { readOnly: true }) }));
  const ended = sessions.filter(({ liveness }) => liveness === "dead")
    .sort((a, b) => b.peer.lastActiveAt - a.peer.lastActiveAt);
  const shown = [...sessions.filter(({ liveness }) => liveness !== "dead"), ...ended.slice(0, ENDED_SHOWN)];

  const agents = shown.map(({ peer, liveness }): Agent => {
    const isRunning = liveness !== "dead";
    const { activity, waits: _, ...presence } = presenceOf(peer, isRunning);
    const conditions = conditionsOf(store, peer), wake = forecast(call, peer, { liveness });
    const approval = isRunning ? approvals.get(peer.alias) : undefined;
    return {
      id: peer.id,
      alias: peer.alias,
      broker_id: peer.brokerId,
      status: isRunning ? statusOf(approval ? "waiting_for_approval" : activity, { conditions, wake }) : "ended",
      wake,
      ...present({ client: titleOf(call, peer), approval }),
      ...presence,
      dnd: conditions.doNotDisturb,
      wakes_spent: peer.wakesSpent,
      wake_budget: conditions.wakeBudget,
      last_active_at: peer.lastActiveAt,
    };
  });
  return { agents, more_ended: sessions.length - shown.length };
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

function statusOf(
  activity: Presence["activity"],
  { conditions, wake }: { conditions: Conditions; wake: Agent["wake"] },
): Status {
  if (activity === "waiting_for_approval") return "approval";
  if (activity === "busy") return "busy";
  if (conditions.doNotDisturb) return "dnd";
  if (conditions.paused) return "paused";
  if (conditions.wakeBudget > 0 && conditions.wakesSpent >= conditions.wakeBudget) return "spent";
  return wake.expected === false ? "deaf" : activity ?? "running";
}

function titleOf(call: Call, { client }: Peer): string | null {
  return call.client(client)?.title ?? client;
}

/** A reader asks git for each branch once, which is too slow to do anew at every change. */
function recentReader(call: Call): PresenceReader {
  const last = readers.get(call.store);
  if (last && now() - last.at < SECONDS_TO_KEEP_A_READER) return last.presenceOf;
  const presenceOf = presenceReader(call);
  readers.set(call.store, { at: now(), presenceOf });
  return presenceOf;
}
