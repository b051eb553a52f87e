import type { DatabaseSync } from "node:sqlite";
import { exists, openPrivate } from "../platform/files.ts";
import { messageOf } from "../util/errors.ts";
import { openDatabase } from "./database.ts";
import type { Store } from "./store.ts";
import { explainStoreError, StoreError } from "./store_errors.ts";

/** A SQLite file beside the store, for data that is not mail and must not slow down the commands that carry mail. */
export interface SideFile {
  name: string;
  /** Makes its tables if they are not there. */
  schema: string;
  timeoutMs: number;
}

/** A side file that SQLite cannot read. */
export class DamagedSideFile extends StoreError {}

/** Where a side file is. */
export function pathOfSideFile(store: Store, { name }: SideFile): string {
  return `${store.folder}/${name}`;
}

/** Does `work` in one transaction on a side file, creating the file if need be. What it deletes is overwritten. */
export function inSideFile<T>(store: Store, file: SideFile, work: (database: DatabaseSync) => T): T {
  const path = pathOfSideFile(store, file);
  try {
    if (!exists(path)) openPrivate(path).close();
    // It has no write-ahead log, where deleted text would linger.
    const database = openDatabase(path, { isDurable: false, timeoutMs: file.timeoutMs });
    try {
      database.exec("BEGIN IMMEDIATE");
      database.exec(file.schema);
      const result = work(database);
      database.exec("COMMIT");
      return result;
    } finally {
      database.close();
    }
  } catch (error) {
    if (error instanceof StoreError || !/not a database|malformed|corrupt/i.test(messageOf(error))) {
      throw explainStoreError(error, path);
    }
    throw new DamagedSideFile(`The file "${path}" is damaged (${messageOf(error)}). It holds no mail: delete it`);
  }
}
