import type { Context } from "../../identity/context.ts";
import { hasMonitor } from "../../identity/liveness.ts";
import { HUMAN, type Peer, type WakeRoute } from "../../store/peers.ts";
import { settingsFor } from "../../store/settings.ts";
import { now, type Store } from "../../store/store.ts";
import { type Failure, type FailureKind, isInTurn } from "../../store/turn_states.ts";
import type { Client } from "../client.ts";
import { isOverdue } from "../policy/due.ts";
import type { Decision, DecisionCode } from "../policy/policy.ts";
import { isReceiverDismissed } from "../receiver/dismissal.ts";
import { hasPhone } from "./services.ts";
import { delayAt } from "../turn/step.ts";

/** Why mail will or will not wake an agent, for programs. The wake policy has codes of its own. */
export type WakeCode =
  | DecisionCode
  | "receiver"
  | "monitor"
  | "working"
  | "interrupted"
  | "polls"
  | "failing"
  | "approval"
  | "offline"
  | "unreachable"
  | "person"
  | "no_receiver"
  | "uninstalled"
  | "obstacle"
  | "unresponsive";

/** Whether mail will wake its recipient, and if not, why and what to do. `null` is for when c2c cannot know. */
export interface Forecast {
  expected: boolean | null;
  /** A machine with an older c2c sends no code. */
  code?: WakeCode;
  reason: string;
}

const ROUTE_NAMES: Partial<Record<WakeRoute, string>> = {
  hook: "a background hook",
  plugin: "its plugin",
  pane: "a line typed into its pane",
  command: "the end of a command that it runs in the background",
};
const FAILURE_NAMES: Record<FailureKind, string> = {
  quota: "its provider's quota or rate limit is reached",
  authentication: "its provider refuses its authentication",
  network: "a network error keeps it from its provider",
  other: "its model requests end in an error",
};
// The hook that follows a wake or a prompt starts the next receiver, and takes far less than this.
const SECONDS_TO_REARM = 30;
// If no request has been tried for this long, the provider may well have recovered.
const SECONDS_UNTIL_A_FAILURE_IS_OLD = 900;
// A send must not slow down with the size of an inbox.
const MESSAGES_LOOKED_AT = 50;

/** A forecast that mail will not wake its recipient. */
export function noWake(code: WakeCode, reason: string): Forecast {
  return { expected: false, code, reason };
}

/** Joins what the policy says, what blocks the agent and how it can be woken. No cause hides another. */
export function forecast(
  { decision, route, block, isHeld }: { decision: Decision; route: Forecast; block?: Forecast; isHeld: boolean },
): Forecast {
  if (route.code === "polls") return route;
  const policy = decision.verdict === "wake" ? undefined : noWake(decision.code, decision.reason);
  if (policy && !isHeld) return policy;
  const causes = [policy, block, route.expected === false && route].filter((cause): cause is Forecast =>
    Boolean(cause)
  );
  if (causes.length === 0) return { ...route, reason: `${decision.reason}; ${route.reason}` };
  const expected = causes.every(({ expected }) => expected === null) ? null : false;
  return { expected, code: causes[0]!.code, reason: causes.map(({ reason }) => reason).join(". Besides, ") };
}

/** What a failure means, in words that follow "is failing: ". */
export function describeFailure({ kind, message }: Pick<Failure, "kind" | "message">): string {
  return `${FAILURE_NAMES[kind]}${message ? ` (${message})` : ""}`;
}

/** A wake route, in words for people. */
export function routeName(client: Client | undefined, route: WakeRoute | null): string {
  return (route && (client?.routeNames?.[route] ?? ROUTE_NAMES[route])) ?? "its receiver";
}

/** What keeps an agent from working, if anything does. */
export function blockOf({ alias, turn }: Peer, failure?: Pick<Failure, "kind" | "message">): Forecast | undefined {
  if (turn.state === "approval") {
    return noWake("approval", `${alias} is waiting for its person's approval, and gets the mail after that`);
  }
  if (!failure) return undefined;
  const expected = now() - turn.failure!.at > SECONDS_UNTIL_A_FAILURE_IS_OLD ? null : false;
  return {
    expected,
    code: "failing",
    reason: `${alias} is failing: ${describeFailure(failure)}. c2c tries again by itself`,
  };
}

/** How mail that should wake a running agent would reach it, or why it would not. */
export function routeOf(
  context: Context<Client>,
  peer: Peer,
  { isWatched, copyId = Infinity }: { isWatched: boolean; copyId?: number },
): Forecast {
  const { store } = context, { alias, turn, wakeRoute } = peer, client = context.client(peer.client);
  const wakes = (code: WakeCode, how: string): Forecast => ({ expected: true, code, reason: `${alias} ${how}` });
  const willNotWake = (code: WakeCode, why: string): Forecast => noWake(code, `${alias} will not wake: ${why}`);
  if (client?.hasPollingPlugin && !isWatched) {
    const reason = `the plugin for ${client.title} shows whatever a poll returns, when it polls`;
    return { expected: null, code: "polls", reason };
  }
  const isMonitored = !isWatched && hasMonitor(store, peer);
  if (!isWatched && !isMonitored && isReceiverDismissed(store, peer)) {
    return willNotWake("uninstalled", "c2c was uninstalled from its client");
  }
  const obstacle = client?.obstacle?.(peer) ?? (isWatched ? receiversObstacle(store, peer) : undefined);
  if (obstacle) return willNotWake("obstacle", obstacle);
  if (isWatched && isOverdue(store, peer, { oldest: MESSAGES_LOOKED_AT })) {
    return willNotWake(
      "unresponsive",
      "the wakes for its earlier mail began no turn. Close any dialog that is open there, and type a prompt",
    );
  }

  const isRearming = wakeRoute !== null && (turn.state === "waking" || isInTurn(turn)) &&
    Math.abs(now() - turn.since) < SECONDS_TO_REARM;
  if (isWatched || isRearming) {
    if (isInTurn(turn)) return wakes("working", "is working, and gets it after a tool call or as its turn ends");
    const woken = `is woken by ${routeName(client, wakeRoute)}`, delay = delayAt(turn, now());
    if (delay?.cause === "abort" && copyId <= (delay.throughCopy ?? Infinity)) {
      return wakes(
        "interrupted",
        `${woken}, but its person has just stopped it, so the mail starts no turn for a minute`,
      );
    }
    return wakes("receiver", woken);
  }
  if (isMonitored) return wakes("monitor", "has a monitor that prints it");
  if (alias === HUMAN) {
    return noWake(
      "person",
      `the person reads it ${hasPhone(store) ? "on their phone, or " : ""}with \`c2c poll-inbox\``,
    );
  }
  const remedy = client?.remedy ?? "it must run `c2c poll-inbox`, or keep `c2c monitor --wake` running";
  return noWake("no_receiver", `${alias} has no receiver to wake it: ${remedy}`);
}

/** What keeps a running receiver from waking its session. */
export function receiversObstacle(store: Store, { id, wakeRoute, turn }: Peer): string | undefined {
  if (wakeRoute === "pane" && !settingsFor(store, id).paneNudge) {
    return "only typing into its pane could wake it, and paneNudge is off";
  }
  // A turn shows that whatever stopped the last wake is gone.
  return turn.obstacle ?? (isInTurn(turn) ? undefined : turn.wakeError);
}
