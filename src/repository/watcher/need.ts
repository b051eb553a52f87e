import { workersOf } from "../../coordination/workers.ts";
import { needsWatcher } from "../../delivery/conflict_watch.ts";
import type { Context } from "../../identity/context.ts";
import { clonesIn } from "../../store/clones.ts";

/** Whether a broker is that of a git repository, and has agents for whom a watcher should be running. */
export function isWatcherWanted({ store }: Context, brokerId: number): boolean {
  return clonesIn(store, brokerId).length > 0 && needsWatcher(store, brokerId, workersOf(store, brokerId));
}
