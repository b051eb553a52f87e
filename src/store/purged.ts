import { sleep } from "../util/wait.ts";
import { emptyLog } from "./database.ts";
import { rewriteTable, tablesOf, zeroFreePages } from "./scrub.ts";
import type { Store } from "./store.ts";
import { StoreOutage } from "./store_errors.ts";

// Other writers get their turn between steps, and between tries: a hook waits less than a second for the store.
const PAUSE_MS = 20;
const LOG_TRIES = 15;
const LOG_TRY_MS = 150;

/** Leaves nothing in the store's file of any row that was ever deleted or changed, once its log has been emptied. */
export async function scrubStore(store: Store): Promise<void> {
  // Free pages come first, or a table that is written anew could take one and leave part of it as it was.
  store.write(() => store.withDatabase(zeroFreePages));
  for (const table of store.withDatabase(tablesOf)) {
    await sleep(PAUSE_MS);
    store.write(() => store.withDatabase((database) => rewriteTable(database, table)));
  }
}

/** Empties the store's log, which holds earlier versions of pages. It throws if a reader keeps the log in use. */
export async function emptyStoreLog(store: Store): Promise<void> {
  for (let tries = 0; tries < LOG_TRIES; tries++) {
    if (store.withDatabase((database) => emptyLog(database, { waitMs: LOG_TRY_MS }))) return;
    await sleep(LOG_TRY_MS);
  }
  throw new StoreOutage(`Another program is in the middle of using "${store.path}". Close it, or let it finish`);
}
