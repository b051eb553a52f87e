import type { Context } from "../../identity/context.ts";
import { hasReceiver, type Liveness, livenessOf } from "../../identity/liveness.ts";
import { machineById, rosterEntryOf, withoutHost } from "../../store/machines.ts";
import { HUMAN, type Peer, peerById } from "../../store/peers.ts";
import { DEFAULT_SETTINGS } from "../../store/settings.ts";
import type { Store } from "../../store/store.ts";
import { blockedSince, type FailureKind, isFailing, type Turn } from "../../store/turn_states.ts";
import { sameAlias } from "../../util/names.ts";
import type { Client } from "../client.ts";
import { conditionsOf } from "../policy/due.ts";
import { type Conditions, decide, type Decision, DIRECT_MESSAGE, isBudgetSpent } from "../policy/policy.ts";
import { currentTurn } from "../turn/observe.ts";
import { obstacleTo } from "./connector_status.ts";
import { blockOf, type Forecast, forecast, noWake, routeOf } from "./forecast.ts";

/** What a running agent is doing. JSON has these words, so they stay as they were released. */
export type Activity = "idle" | "busy" | "waiting_for_approval" | "failing";

/** What holds an agent's mail back on purpose. */
export type Hold = "do_not_disturb" | "paused" | "budget_spent";

/** All that is known of an agent. The parts are independent: an agent that is paused may also be unable to wake. */
export interface AgentStatus {
  liveness: Liveness;
  /** Left out for an agent that has ended, or whose turns nothing reports. */
  activity?: Activity;
  /** Since when it has been failing or waiting for approval. */
  blockedSince?: number;
  failure?: { kind: FailureKind; message?: string };
  holds: Hold[];
  /** Why nothing could wake it, whatever the policy said. */
  obstacle?: Forecast;
  wake: Forecast;
}

/** What {@link statusFields} gives. */
export type StatusFields = Pick<AgentStatus, "activity" | "failure" | "wake"> & { holds?: Hold[] };

/** What a status is asked for. */
export interface StatusQuery {
  /** The agent's liveness, if known. Otherwise it is checked, which may run `ps`. */
  liveness?: Liveness;
  /** The message that `wake` is about. By default that is an ordinary one from the agent's own repository. */
  mail?: { decision: Decision; hop?: number; copyId?: number };
  /** The status is for another machine, so it omits the provider's error text, which may name hosts and accounts. */
  isForRemote?: boolean;
}

/** The one truth about an agent, which every view shows. It changes nothing. */
export function agentStatus(context: Context<Client>, known: Peer, query: StatusQuery = {}): AgentStatus {
  const { store } = context;
  if (known.machineId !== null) return remoteStatus(store, known, query.mail);
  const liveness = query.liveness ?? livenessOf(context, known);
  // The lock is checked before the state is read: a receiver that wakes by exiting stores `waking` before its lock is
  // freed.
  const isWatched = liveness !== "dead" && hasReceiver(store, known);
  const stored = liveness === "dead" ? known : peerById(store, known.id, known.brokerRoot);
  const turn = liveness === "dead" ? stored.turn : currentTurn(context, stored);
  const peer = { ...stored, alias: known.alias, turn };

  const conditions = conditionsOf(store, peer), holds = holdsOf(conditions);
  const decision = query.mail?.decision ?? decide(DIRECT_MESSAGE, conditions);
  if (liveness === "dead") {
    const offline = noWake("offline", `${peer.alias} is offline; the mail waits until it starts again`);
    return { liveness, holds, wake: decision.verdict === "wake" ? offline : noWake(decision.code, decision.reason) };
  }
  const failure = isFailing(turn)
    ? { kind: turn.failure!.kind, message: query.isForRemote ? undefined : turn.failure!.message }
    : undefined;
  const route = routeOf(context, peer, { isWatched, copyId: query.mail?.copyId });
  const obstacle = route.expected === false ? route : undefined;
  return {
    liveness,
    activity: peer.nativeId === null && !turn.dialog ? undefined : activityOf(turn),
    blockedSince: blockedSince(turn),
    failure,
    holds,
    obstacle,
    wake: forecast({ decision, route, block: blockOf(peer, failure), isHeld: holds.length > 0 }),
  };
}

/** A status as the keys that every JSON row about an agent has. Those that would say nothing are left out. */
export function statusFields({ activity, failure, holds, wake }: AgentStatus): StatusFields {
  return { ...activity && { activity }, ...failure && { failure }, ...holds.length > 0 && { holds }, wake };
}

/** Whether an agent gets no further until its provider or its person does something. */
export function isBlocked(activity: string | undefined): boolean {
  return activity === "failing" || activity === "waiting_for_approval";
}

function activityOf(turn: Turn): Activity {
  if (turn.state === "approval") return "waiting_for_approval";
  return isFailing(turn) ? "failing" : turn.state === "working" ? "busy" : "idle";
}

function holdsOf(conditions: Conditions): Hold[] {
  return [
    ...conditions.doNotDisturb ? ["do_not_disturb" as const] : [],
    ...conditions.paused ? ["paused" as const] : [],
    ...isBudgetSpent(conditions) ? ["budget_spent" as const] : [],
  ];
}

/** The status of a remote agent. Its own machine's policy decides, so this repeats what that machine last reported. */
function remoteStatus(store: Store, peer: Peer, mail: StatusQuery["mail"]): AgentStatus {
  const machine = machineById(store, peer.machineId!), entry = rosterEntryOf(store, peer);
  const status = (wake: Forecast): AgentStatus => ({ liveness: entry?.state ?? "unknown", holds: [], wake });
  const obstacle = obstacleTo(store, machine);
  if (obstacle) return status(noWake("unreachable", `it waits in the outbox. ${obstacle}`));
  if (sameAlias(withoutHost(peer.alias), HUMAN)) {
    return status(noWake("person", `the person reads it on ${machine.name}`));
  }
  if (!entry) {
    const reason = `${peer.alias} was not running when ${machine.name} last reported; ` +
      "the mail waits there for it, or comes back if nobody has that alias";
    return status(noWake("offline", reason));
  }
  const conditions = { ...DEFAULT_SETTINGS, maxHops: entry.max_hops ?? DEFAULT_SETTINGS.maxHops };
  const decision = decide({ ...DIRECT_MESSAGE, hop: mail?.hop ?? 0 }, {
    ...conditions,
    alias: peer.alias,
    doNotDisturb: false,
    wakesSpent: 0,
  });
  const wake = decision.verdict === "wake" ? entry.wake : noWake(decision.code, decision.reason);
  return status({ ...wake, code: wake.code as Forecast["code"], reason: `on ${machine.name}, ${wake.reason}` });
}
