import { nextDueAt } from "../store/schedules.ts";
import { now, type Store } from "../store/store.ts";
import { StoreError } from "../store/store_errors.ts";

/**
 * Fires the schedules and expires the asks whose time has come. There is no daemon: whoever looks for mail does it,
 * for everyone. Gives the time at which to call it again.
 */
export async function runTimers(store: Store): Promise<number> {
  const dueAt = nextDueAt(store);
  if (dueAt > now()) return dueAt;
  const { fireDue } = await import("../coordination/firing.ts");
  try {
    fireDue(store);
  } catch (error) {
    if (!(error instanceof StoreError)) throw error; // A caller that cannot write may still look; it stays due.
  }
  return nextDueAt(store);
}
