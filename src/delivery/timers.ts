import { GRACE_SECONDS } from "../identity/liveness.ts";
import { earliestUntidiedEnd } from "../store/dormancy.ts";
import { activeQueues } from "../store/queues.ts";
import { nextDueAt } from "../store/schedules.ts";
import { now, Store } from "../store/store.ts";
import { StoreError } from "../store/store_errors.ts";
import { blockedSessions } from "../store/turn_states.ts";

/** For how long a session may fail, or wait for approval, before those who wait for it are told. */
export const SECONDS_UNTIL_STUCK = 60;

// A killed holder rings no doorbell, so it is looked for while somebody waits for a claim, or a to-do is under way.
const SECONDS_BETWEEN_LOOKS_AT_HOLDERS = 2;

/**
 * Fires the schedules, expires the asks and claims, hands out to-dos, reports the stuck sessions whose time has come,
 * and takes a step of housekeeping. There is no daemon: whoever looks for mail does it, for everyone. Gives the time at
 * which to call it again.
 */
export async function runTimers(store: Store): Promise<number> {
  const time = now(), blocked = blockedSessions(store);
  const checks = blocked.map(({ peerId, blockedSince }) => ({ peerId, at: blockedSince + SECONDS_UNTIL_STUCK }));
  const { hasClaims, hasTodos } = activeQueues(store);
  let dueAt = nextDueAt(store);
  try {
    if (hasClaims && await (await import("../coordination/claims_holders.ts")).endClaimsOfVanished(store)) dueAt = time;
    if (dueAt <= time) {
      (await import("../coordination/firing.ts")).fireDue(store);
      dueAt = nextDueAt(store);
    }
    if (hasTodos) await (await import("./todo_offers.ts")).advanceTodos(store);
    if (earliestUntidiedEnd(store) + GRACE_SECONDS <= time) {
      (await import("../coordination/housekeeping.ts")).tidyUp(store);
    }
    for (const { peerId, at } of checks) {
      if (at <= time) (await import("./status/stuck.ts")).reportIfStuck(store, peerId);
    }
  } catch (error) {
    if (!(error instanceof StoreError)) throw error; // A caller that cannot write may still look; the work stays due.
  }
  if (hasClaims || hasTodos) dueAt = Math.min(dueAt, time + SECONDS_BETWEEN_LOOKS_AT_HOLDERS);
  return checks.reduce((soonest, { at }) => at > time ? Math.min(soonest, at) : soonest, dueAt);
}
