import { isFileLocked, takeFileLock } from "../platform/file_lock.ts";
import { namesIn, openPrivate, readText, removeFile } from "../platform/files.ts";
import { unlessMissing } from "../util/errors.ts";
import type { Store } from "./store.ts";

/**
 * A kernel lock that a process holds for a peer. It is released however the process ends, and it is visible from
 * sandboxes that hide pids.
 */
export interface PeerLock {
  peerId: number;
  role: typeof ROLES[number];
}

const ROLES = ["receiver", "monitor", "reader", "job", "handover"] as const;
const MONITOR_LEAVES_MS = 1000;

function pathOf(store: Store, { peerId, role }: PeerLock): string {
  return `${store.folder}/locks/${peerId}.${role}`;
}

/** Takes a lock that only one process may hold. Gives `undefined` if another has it. */
export function takeLock(store: Store, lock: PeerLock): Promise<Deno.FsFile | undefined> {
  return takeFileLock(pathOf(store, lock));
}

/** Whether a live process holds a lock from {@link takeLock}. */
export function isLocked(store: Store, lock: PeerLock): boolean {
  return isFileLocked(pathOf(store, lock));
}

/**
 * Blocks until the running monitors have left for the new program, which each does within half a second, or until a
 * second has passed. One that met a migrated store would take it for damaged, and exit.
 */
export function waitForMonitorsToLeave({ folder }: Pick<Store, "folder">): void {
  const pause = new Int32Array(new SharedArrayBuffer(4)), deadline = performance.now() + MONITOR_LEAVES_MS;
  let running = namesIn(`${folder}/locks`).filter((name) => name.endsWith(".monitor"));
  while ((running = running.filter((name) => isFileLocked(`${folder}/locks/${name}`))).length > 0) {
    if (performance.now() > deadline) return;
    Atomics.wait(pause, 0, 0, 50);
  }
}

/** Asks a lock's holder to exit, by giving the lock's file a size above zero. */
export function askHolderToLeave(store: Store, lock: PeerLock): void {
  using file = openPrivate(pathOf(store, lock));
  file.truncateSync(1);
}

/** Writes into a lock's file, in place, so that whoever holds the lock keeps it. */
export function writeNoteOnLock(store: Store, lock: PeerLock, note: string): void {
  using file = openPrivate(pathOf(store, lock));
  file.truncateSync();
  file.writeSync(new TextEncoder().encode(note));
}

/** What {@link writeNoteOnLock} wrote. */
export function noteOnLock(store: Store, lock: PeerLock): string {
  return readText(pathOf(store, lock)) ?? "";
}

/** Joins the commands that are reading a peer's mail. */
export function joinReaders(store: Store, peerId: number): Deno.FsFile {
  const file = openPrivate(pathOf(store, { peerId, role: "reader" }));
  file.lockSync(false);
  return file;
}

/** Whether any command is still reading a peer's mail. */
export function hasReaders(store: Store, peerId: number): boolean {
  using file = unlessMissing(() => Deno.openSync(pathOf(store, { peerId, role: "reader" })));
  return file !== undefined && !file.tryLockSync(true);
}

/** Marks that this hook is handing mail to a peer's agent, and gives the function that says it has finished. */
export function beginHandover(store: Store, peerId: number): () => void {
  const path = pathOf(store, { peerId, role: "handover" });
  openPrivate(path).lockSync(false); // The lock is held until the process ends.
  return () => removeFile(path);
}

/** Whether a hook began a handover, and ended without finishing it. */
export function isHandoverCutShort(store: Store, peerId: number): boolean {
  using file = unlessMissing(() => Deno.openSync(pathOf(store, { peerId, role: "handover" })));
  return file !== undefined && file.tryLockSync(true);
}

/** Removes those of a peer's lock files that no process holds. Call it inside a write, for a session that has ended. */
export function removeFreeLocks(store: Store, peerId: number): void {
  for (const path of ROLES.map((role) => pathOf(store, { peerId, role }))) {
    using file = unlessMissing(() => Deno.openSync(path));
    if (file?.tryLockSync(true)) removeFile(path);
  }
}
