// What a store that is rebuilt takes over from the damaged one, and from the processes that were using it.
import type { DatabaseSync } from "node:sqlite";
import { namesIn } from "../../platform/files.ts";
import { pidExists } from "../../platform/processes.ts";
import { unlessMissing } from "../../util/errors.ts";
import { ensureBroker } from "../brokers.ts";
import { FORMAT } from "../migrations.ts";
import { tablesOf } from "../scrub.ts";
import { now, type Store } from "../store.ts";
import { inserter, NUMBERED, REFERENCES, type Row, rowsOf } from "./_rows.ts";

// The high-water mark may lag a little behind the ids that monitors have seen.
const COPY_ID_MARGIN = 1000;

// A damaged page can also yield a row that breaks a constraint, or a number that JavaScript cannot hold.
const DAMAGE = /not a database|malformed|corrupt|no such (table|column)|constraint|mismatch|too large/i;

/** Runs `action` on a damaged database, and gives `undefined` if the damage is in its way. */
export function unlessUnreadable<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (DAMAGE.test(String(error))) return undefined;
    throw error;
  }
}

/** Copies each table as far as it can be read, with the same ids, but no row that refers to a lost one. */
export function salvage(store: Store, damaged: DatabaseSync): void {
  if (unlessUnreadable(() => damaged.prepare("PRAGMA user_version").get()!.user_version) !== FORMAT) return;
  const isWhole = (table: string, row: Row): boolean =>
    Object.entries(row).every(([column, id]) => {
      const target = REFERENCES[column];
      return !id || !target || target === table || target === "copies" ||
        store.get(`SELECT 1 FROM ${target} WHERE id = ?`, id);
    });
  const first = ["brokers", "machines", "peers", "registrations"];
  for (const table of new Set([...first, ...NUMBERED, ...store.withDatabase(tablesOf)])) {
    const insert = store.withDatabase((database) => inserter(database, table));
    unlessUnreadable(() => {
      for (const row of rowsOf(damaged, table)) if (isWhole(table, row)) insert(row);
    });
    if (table === "registrations") store.run("DELETE FROM peers WHERE id NOT IN (SELECT peerId FROM registrations)");
  }
}

/** Makes new copies come after the cursors of running monitors, with a row that belongs to no message. */
export function reserveCopyIds(store: Store, highWater: number): void {
  if (highWater <= store.latestCopyId()) return;
  const nobody = { messageRow: 0, peerId: 0, brokerId: 0, toAlias: "", reach: "repo", addressed: false };
  store.insert("copies", { id: highWater + COPY_ID_MARGIN, ...nobody, ending: "expired", endedAt: now() });
}

/**
 * Keeps the peer ids that name lock files in `folder`, and whose sessions are unknown, from being given out again. It
 * gives those that a running process holds. Call it before the merge, and {@link endReserved} after.
 */
export function reservePeerIds(store: Store, { folder, backup }: { folder: string; backup: DatabaseSync }): number[] {
  const isHeld = (name: string): boolean => {
    using file = unlessMissing(() => Deno.openSync(`${folder}/locks/${name}`));
    return file !== undefined && !file.tryLockSync(true);
  };
  const isSalvaged = (id: number): boolean => store.get("SELECT 1 FROM peers WHERE id = ?", id) !== undefined;
  const inBackup = (id: number): Row | undefined => backup.prepare("SELECT pid FROM peers WHERE id = ?").get(id) as Row;
  // The backup may be of another store, so its peer is believed to be the lock's only while that peer's process runs.
  const isRunning = (peer?: Row): boolean => typeof peer?.pid === "number" && pidExists(peer.pid);
  const locks = namesIn(`${folder}/locks`).filter((name) => /^\d+\./.test(name) && !isSalvaged(parseInt(name)));
  const held = new Set(locks.filter(isHeld).map((name) => parseInt(name)).filter((id) => !isRunning(inBackup(id))));
  const stale = locks.map((name) => parseInt(name)).filter((id) => !inBackup(id));
  for (const id of held.union(new Set(stale))) {
    store.insert("peers", { id, sessionId: `lost-${crypto.randomUUID()}`, lastActiveAt: now() });
  }
  return [...held];
}

/** Makes an ended session, with no name and no mail, of each reserved peer id. */
export function endReserved(store: Store): void {
  const reserved = "SELECT id, sessionId FROM peers WHERE id NOT IN (SELECT peerId FROM registrations)";
  for (const { id: peerId, sessionId } of store.all<{ id: number; sessionId: string }>(reserved)) {
    const brokerId = ensureBroker(store, { root: store.folder, kind: "person" }).id;
    store.insert("registrations", { peerId, brokerId, alias: sessionId, listed: false, listedAt: now() });
    store.insert("turn_states", { peerId, state: "ended", since: now(), details: "{}" }, { replace: true });
  }
}
