import type { DatabaseSync } from "node:sqlite";
import {
  exists,
  makePrivateFolder,
  namesIn,
  openPrivate,
  removeFile,
  syncPath,
  writeDurably,
} from "../../platform/files.ts";
import { unlessMissing, UserError } from "../../util/errors.ts";
import { emptyLog, openDatabase } from "../database.ts";
import { ring } from "../doorbell.ts";
import { isAwaited } from "../ephemeral.ts";
import { readHighWater } from "../high_water.ts";
import { pairedMachines } from "../machines.ts";
import { tablesOf } from "../scrub.ts";
import { emptyIndex } from "../search_index.ts";
import { restoreLockIn, Store, storeFileIn, type StoreOptions } from "../store.ts";
import { DamagedStore, explainStoreError, StoreError } from "../store_errors.ts";
import { type Added, Merge } from "./_merge.ts";
import { columnsOf, type Row } from "./_rows.ts";
import { endReserved, reserveCopyIds, reservePeerIds, salvage, unlessUnreadable } from "./_salvage.ts";

/** What a restore did. */
export interface Restored {
  added: { messages: number; sessions: number; rooms: number };
  /** The machines that are paired only because the backup says so. */
  paired_machines: string[];
  /** The folder that holds the files of a damaged store. */
  kept: string | null;
  /** How many running sessions are in neither the backup nor the readable part of the store. */
  unknown_sessions: number;
}

interface Job extends StoreOptions {
  folder: string;
  /** A folder for the files that are needed only during the restore. */
  scratch: string;
  backup: DatabaseSync;
}

type Outcome = { added: Added } & Pick<Restored, "kept" | "unknown_sessions">;

const KEPT_PREFIX = "damaged-";
const WAIT_MS = 10_000;
const CLOCK_SLACK_SECONDS = 60;

/** Brings back what the backup in `file` has and the store in `folder` lacks. A damaged or missing store is rebuilt. */
export function restore(folder: string, { file, warn }: { file: string } & StoreOptions): Restored {
  using lock = openPrivate(restoreLockIn(folder));
  if (!lock.tryLockSync(true)) throw new UserError("Another `c2c restore` is running: wait for it to end");
  const scratch = `${folder}/restore.tmp`;
  const clear = (): void => unlessMissing(() => Deno.removeSync(scratch, { recursive: true }));
  // A restore that was killed in the middle of the swap has left the only store that holds the salvaged rows.
  const isResumed = exists(rebuiltFileIn(folder)) && swap(folder);
  clear();
  try {
    using backup = openCopy(file, { scratch, warn });
    const job = { folder, scratch, warn, backup: backup.withDatabase((database) => database) };
    let outcome: Outcome | undefined;
    while (!outcome) {
      const sound = openIfSound(job);
      outcome = sound ? mergeInto(sound, job) : rebuild(job);
    }
    const keptBefore = isResumed && namesIn(folder).findLast((name) => name.startsWith(KEPT_PREFIX));
    if (keptBefore) outcome.kept ??= `${folder}/${keptBefore}`;
    return { ...outcome, ...announce(new Store(folder, { warn }), outcome.added) };
  } catch (error) {
    throw explainStoreError(error, storeFileIn(folder));
  } finally {
    clear();
  }
}

/** Opens a copy of a backup, so that checking and upgrading it leave the file as it is. */
function openCopy(file: string, { scratch, warn }: Pick<Job, "scratch" | "warn">): Store {
  const copy = storeFileIn(`${scratch}/backup`);
  makePrivateFolder(`${scratch}/backup`);
  for (const suffix of exists(`${file}-wal`) ? ["", "-wal"] : [""]) {
    Deno.copyFileSync(file + suffix, copy + suffix);
    Deno.chmodSync(copy + suffix, 0o600);
  }
  const refuse = (detail: string): UserError =>
    new UserError(`Cannot restore "${file}": it is damaged, or is no c2c store (${detail}). Give another backup`);
  try {
    const backup = new Store(`${scratch}/backup`, { warn });
    backup.checkIntegrity();
    using model = new Store(`${scratch}/model`, { warn });
    const columns = (store: Store, table: string): string => store.withDatabase((db) => columnsOf(db, table)).join();
    const odd = model.withDatabase(tablesOf).find((table) => columns(model, table) !== columns(backup, table));
    if (odd) throw refuse(`its table ${odd} is missing or has other columns`);
    return backup;
  } catch (error) {
    if (error instanceof DamagedStore) throw refuse(error.detail);
    throw error instanceof StoreError ? new UserError(error.message.replaceAll(copy, file)) : error;
  }
}

function openIfSound({ folder, warn }: Job): Store | undefined {
  if (!Store.existsIn(folder)) return undefined;
  try {
    const store = new Store(folder, { warn });
    store.checkIntegrity({ withIndexes: true });
    return store;
  } catch (error) {
    // The connection stays open, since closing it would write the log into the damaged file.
    if (!(error instanceof DamagedStore)) throw error;
  }
}

function mergeInto(store: Store, { backup }: Job): Outcome {
  emptyIndex(store); // In case this process is killed just after the commit.
  return { added: store.write(() => new Merge(store, backup).run(() => false)), kept: null, unknown_sessions: 0 };
}

/**
 * Builds a store from the backup and from what can be read of the present one, and puts it in that one's place. It
 * gives nothing if there was none, and an agent has started one meanwhile.
 */
function rebuild({ folder, scratch, backup, warn }: Job): Outcome | undefined {
  const path = storeFileIn(folder), size = unlessMissing(() => Deno.statSync(path).size);
  using damaged = size
    ? unlessUnreadable(() => openDatabase(path, { isDurable: true, timeoutMs: WAIT_MS }))
    : undefined;
  // A store with little damage still takes mail, which must not arrive between the salvage and the swap.
  unlessUnreadable(() => damaged?.exec("BEGIN IMMEDIATE"));
  const store = new Store(`${scratch}/rebuilt`, { warn });
  const { added, unknown_sessions } = store.write(() => {
    if (damaged) salvage(store, damaged);
    const unknown_sessions = reservePeerIds(store, { folder, backup }).length;
    const added = new Merge(store, backup).run((message) => isBodyOf(message, folder));
    endReserved(store);
    reserveCopyIds(store, readHighWater(path));
    return { added, unknown_sessions };
  });
  const strayBodies = namesIn(`${folder}/ephemeral`).filter((name) => /^\d+$/.test(name) && !isAwaited(store, +name));
  store.withDatabase((database) => emptyLog(database, { waitMs: WAIT_MS }));
  store[Symbol.dispose]();
  const kept = keep(folder, ["c2c.db", "c2c.db-wal", ...strayBodies.map((name) => `ephemeral/${name}`)]);
  Deno.renameSync(store.path, rebuiltFileIn(folder));
  if (size !== undefined) writeDurably(path, new Uint8Array());
  else if (!createEmpty(path)) return void removeFile(rebuiltFileIn(folder));
  swap(folder);
  return { added, kept, unknown_sessions };
}

function createEmpty(path: string): boolean {
  try {
    Deno.writeFileSync(path, new Uint8Array(), { createNew: true, mode: 0o600 });
    return true;
  } catch (error) {
    if (error instanceof Deno.errors.AlreadyExists) return false;
    throw error;
  }
}

/** Row numbers alone prove nothing, since the backup may be of another store than the ephemeral files are. */
function isBodyOf({ id, bytes, ts }: Row, folder: string): boolean {
  const file = unlessMissing(() => Deno.statSync(`${folder}/ephemeral/${id}`));
  return file?.size === bytes && Math.abs(file!.mtime!.getTime() / 1000 - (ts as number)) < CLOCK_SLACK_SECONDS;
}

/** Links those of the store's files that exist into a new folder, and gives that, if there are any. */
function keep(folder: string, names: readonly string[]): string | null {
  const present = names.filter((name) => exists(`${folder}/${name}`));
  if (present.length === 0) return null;
  const kept = `${folder}/${KEPT_PREFIX}${new Date().toISOString().replaceAll(":", "")}`;
  makePrivateFolder(kept);
  for (const name of present) Deno.linkSync(`${folder}/${name}`, `${kept}/${name.replace("/", "-")}`);
  syncPath(kept);
  return kept;
}

function rebuiltFileIn(folder: string): string {
  return `${storeFileIn(folder)}-rebuilt`;
}

/** Puts the rebuilt store in the place of the empty file that has kept every process from starting a log there. */
function swap(folder: string): boolean {
  const path = storeFileIn(folder), rebuilt = rebuiltFileIn(folder);
  if (unlessMissing(() => Deno.statSync(path).size)) {
    removeFile(rebuilt); // The store has been in use since it was built.
    return false;
  }
  for (const suffix of ["-wal", "-shm"]) removeFile(path + suffix);
  Deno.writeTextFileSync(restoreLockIn(folder), String(Deno.statSync(rebuilt).ino));
  syncPath(folder);
  Deno.renameSync(rebuilt, path);
  syncPath(folder);
  return true;
}

/** Has the search index and the receivers look again, and counts what was added. */
function announce(store: Store, added: Added): Pick<Restored, "added" | "paired_machines"> {
  emptyIndex(store);
  const waiting = store.all<{ peerId: number }>(
    "SELECT DISTINCT peerId FROM copies JOIN peers ON peers.id = peerId WHERE endedAt IS NULL AND machineId IS NULL",
  );
  for (const { peerId } of waiting) ring(store, peerId);
  return {
    added: { messages: added.messages.size, sessions: added.peers.size, rooms: added.rooms.size },
    paired_machines: pairedMachines(store).filter(({ id }) => added.machines.has(id)).map(({ name }) => name),
  };
}
