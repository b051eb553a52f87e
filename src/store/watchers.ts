// The files by which a repository's conflict watcher is found.
import { unlessMissing } from "../util/errors.ts";
import type { Store } from "./store.ts";

/** The lock that a broker's watcher holds for as long as it runs. */
export function watcherLockFile({ folder }: Store, brokerId: number): string {
  return `${folder}/watchers/${brokerId}.lock`;
}

/** The file in which a broker's watcher keeps its latest findings. */
export function watcherReportFile({ folder }: Store, brokerId: number): string {
  return `${folder}/watchers/${brokerId}.json`;
}

/** Whether a broker's watcher is running. */
export function hasWatcher(store: Store, brokerId: number): boolean {
  using lock = unlessMissing(() => Deno.openSync(watcherLockFile(store, brokerId)));
  return lock !== undefined && !lock.tryLockSync(false);
}
