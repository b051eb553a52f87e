import { DatabaseSync } from "node:sqlite";
import { messageOf } from "../util/errors.ts";

/** How to open a SQLite file. */
export interface DatabaseOptions {
  /** Whether a commit must survive a power cut. */
  isDurable: boolean;
  /** How long to wait for another writer. */
  timeoutMs?: number;
}

// On macOS a plain sync leaves the data in the drive's cache. Other systems ignore the two `fullfsync` settings.
const DURABLE = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON";
const LOCK_ATTEMPT_MS = 50;

/** Opens one of c2c's own databases. Whatever is deleted from it is overwritten. */
export function openDatabase(path: string, { isDurable, timeoutMs = 0 }: DatabaseOptions): DatabaseSync {
  const database = new DatabaseSync(path);
  try {
    database.exec(`PRAGMA busy_timeout = ${timeoutMs}; PRAGMA secure_delete = ON; ${isDurable ? DURABLE : ""}`);
  } catch (error) {
    database.close();
    throw error;
  }
  return database;
}

/**
 * Runs a statement that takes the write lock. SQLite tries less and less often the longer it has waited, so among many
 * writers the newcomers would win until the oldest timed out. Starting its wait afresh gives all the same chance.
 */
export function competeForLock<T>(database: DatabaseSync, statement: () => T, { timeoutMs }: { timeoutMs: number }): T {
  const deadline = performance.now() + timeoutMs;
  database.exec(`PRAGMA busy_timeout = ${Math.min(timeoutMs, LOCK_ATTEMPT_MS)}`);
  try {
    for (;;) {
      const isLastAttempt = performance.now() + LOCK_ATTEMPT_MS >= deadline;
      try {
        return statement();
      } catch (error) {
        if (isLastAttempt || !messageOf(error).includes("database is locked")) throw error;
      }
    }
  } finally {
    database.exec(`PRAGMA busy_timeout = ${timeoutMs}`);
  }
}

/** Moves the write-ahead log into the database and empties it. It gives false if another process is in the way. */
export function emptyLog(database: DatabaseSync, { waitMs }: { waitMs: number }): boolean {
  const { timeout } = database.prepare("PRAGMA busy_timeout").get()!;
  database.exec(`PRAGMA busy_timeout = ${waitMs}`);
  try {
    return database.prepare("PRAGMA wal_checkpoint(TRUNCATE)").get()!.busy === 0;
  } finally {
    database.exec(`PRAGMA busy_timeout = ${timeout}`);
  }
}
