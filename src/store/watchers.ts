// The files by which a repository's conflict watcher is found.
import { isFileLocked, takeFileLock } from "../platform/file_lock.ts";
import { openPrivate, removeFile, statOf } from "../platform/files.ts";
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
  return isFileLocked(watcherLockFile(store, brokerId));
}

/** Takes the lock of a broker's watcher. Gives `undefined` if another process has it. */
export async function takeWatcherLock(store: Store, brokerId: number): Promise<Deno.FsFile | undefined> {
  const lock = await takeFileLock(watcherLockFile(store, brokerId));
  if (lock) removeFile(dismissalFile(store, brokerId));
  return lock;
}

/** Asks a broker's watcher to exit. */
export function askWatcherToLeave(store: Store, brokerId: number): void {
  openPrivate(dismissalFile(store, brokerId)).close();
}

/** Whether a broker's watcher has been asked to exit, or its store's folder has been removed. */
export function isWatcherAskedToLeave(store: Store, brokerId: number): boolean {
  return !statOf(watcherLockFile(store, brokerId)) || statOf(dismissalFile(store, brokerId)) !== undefined;
}

function dismissalFile({ folder }: Store, brokerId: number): string {
  return `${folder}/watchers/${brokerId}.leave`;
}
