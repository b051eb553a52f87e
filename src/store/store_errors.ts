import { messageOf, UserError } from "../util/errors.ts";
import { highWaterFile } from "./high_water.ts";

/** The store could not be read or written. Whatever was being done has not been done. */
export class StoreError extends UserError {}

/** The store is locked or its disk is full, either of which may pass. */
export class StoreOutage extends StoreError {}

/** The store cannot be trusted until it is restored. */
export class DamagedStore extends StoreError {
  constructor(message: string, readonly detail: string) {
    super(message);
  }
}

/** Says that the store is damaged, which must never pass for an empty inbox. */
export function damagedStore(path: string, detail: string): StoreError {
  return new DamagedStore(
    `The store "${path}" is damaged (${detail}). c2c left it as it is: run \`c2c restore FILE\` with a backup, or ` +
      `try sqlite3's ".recover", or move it and its -wal and -shm files aside to start afresh`,
    detail,
  );
}

/** Says that mail which was committed is no longer in the store. */
export function lostMail(path: string, count: number): StoreError {
  const detail = `its newest ${count} message(s) are gone`;
  return new DamagedStore(
    `The store "${path}" is damaged: ${detail}, as when its -wal file is lost or an older copy is put back. ` +
      `Run \`c2c restore FILE\` with a backup, or delete "${highWaterFile(path)}" to go on without them`,
    detail,
  );
}

/** Turns a failure of SQLite or of the disk under it into its cause and the next step. */
export function explainStoreError(error: unknown, path: string): unknown {
  if (error instanceof UserError) return error;
  const detail = messageOf(error);
  const explain = (problem: string, Kind: typeof StoreError = StoreOutage): StoreError =>
    new Kind(`Cannot use the store "${path}" (${detail}): ${problem}`, { cause: error });
  if (/not a database|malformed|no such (table|column)/i.test(detail)) return damagedStore(path, detail);
  if (/disk is full|no space left|quota/i.test(detail)) return explain("the disk is full. Free some space, then retry");
  if (/disk I\/O error/i.test(detail)) return explain("the disk is full or failing. Free some space, then retry");
  if (/database is (locked|busy)/i.test(detail)) return explain("another program holds it. Close that, then retry");
  if (/read-?only|unable to open|permission denied|not a directory|file exists/i.test(detail)) {
    return explain(
      "it is read-only or out of reach. Make its folder writable; in an agent's sandbox, `c2c install` allows that",
      StoreError,
    );
  }
  return error;
}

/** Does `work`, unless the store is locked or full. For work that will be tried again. */
export function unlessOutage(work: () => void): void {
  try {
    work();
  } catch (error) {
    if (!(error instanceof StoreOutage)) throw error;
  }
}
