// Hands each ready to-do to one agent that it will wake.
import { giveTodo } from "../coordination/todos.ts";
import { membersIn, nextFor, type Taker, takerOf, whyOccupied } from "../coordination/todos_fit.ts";
import { checkHolders } from "../coordination/todos_holders.ts";
import { listedIn } from "../coordination/todos_holding.ts";
import { hasMonitor, hasReceiver, seemsEnded } from "../identity/liveness.ts";
import { now, type Store } from "../store/store.ts";
import { readyQueues } from "../store/todos.ts";
import { isFailing } from "../store/turn_states.ts";
import { conditionsOf, firstDue } from "./policy/due.ts";
import { decide, type DecisionCode, DIRECT_MESSAGE } from "./policy/policy.ts";
import { receiversObstacle } from "./status/forecast.ts";
import { delayAt } from "./turn/step.ts";

const HOLDS: Partial<Record<DecisionCode, string>> = {
  do_not_disturb: "is in do-not-disturb",
  paused: "is paused",
  budget_spent: "has spent its wake budget",
};

/** The timers' work on to-dos. */
export async function advanceTodos(store: Store): Promise<void> {
  await checkHolders(store);
  handOutTodos(store);
}

/** Gives every free agent the oldest ready to-do that is for it. If there is none, it takes no write lock. */
export function handOutTodos(store: Store): void {
  if (!freeTakers(store).some(({ brokerId, taker }) => nextFor(store, taker, { brokerId, isOffer: true }))) return;
  store.write(() => {
    for (const { brokerId, taker } of freeTakers(store)) {
      const todo = !whyOccupied(store, brokerId, taker) && nextFor(store, taker, { brokerId, isOffer: true });
      if (todo) giveTodo(store, todo, { holder: taker.peer });
    }
  });
}

/** Why an agent is not woken for a to-do now, in words that follow its alias. */
export function whyPassedOver(store: Store, brokerId: number, taker: Taker): string | undefined {
  const { peer } = taker, { turn } = peer;
  if (seemsEnded(store, peer)) return "has ended";
  const occupation = whyOccupied(store, brokerId, taker);
  if (occupation) return occupation;
  if (turn.state === "approval") return "is waiting for approval";
  if (turn.state === "failing" || isFailing(turn)) return "is failing";
  if (turn.state !== "idle") return "is busy";
  const { verdict, code, reason } = decide(DIRECT_MESSAGE, conditionsOf(store, peer));
  if (verdict !== "wake") return HOLDS[code] ?? `does not wake for mail (${reason})`;
  if (!hasReceiver(store, peer) && !hasMonitor(store, peer)) return "is not running, or has no receiver to wake it";
  if (peer.wakeRoute?.startsWith("awaiting") || receiversObstacle(store, peer)) return "cannot be woken now";
  if (delayAt(turn, now())) return "has just been stopped";
  return firstDue(store, peer, "idle") && "has mail to read first";
}

/** Those who could be woken for a ready to-do now. Whoever has been idle for longest comes first. */
function freeTakers(store: Store): { brokerId: number; taker: Taker }[] {
  return readyQueues(store).flatMap(({ brokerId, targetId }) => {
    const named = targetId === null ? undefined : listedIn(store, brokerId, targetId);
    const takers = targetId === null ? membersIn(store, brokerId) : named ? [takerOf(store, brokerId, named)] : [];
    return takers.filter((taker) => !whyPassedOver(store, brokerId, taker)).map((taker) => ({ brokerId, taker }));
  }).sort((a, b) => a.taker.peer.turn.since - b.taker.peer.turn.since);
}
