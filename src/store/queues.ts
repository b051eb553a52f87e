import type { SqlBool, Store } from "./store.ts";

/** Whether somebody is queued for a claim, and whether a to-do is under way. Hooks ask this, so it is one query. */
export function activeQueues(store: Store): { hasClaims: SqlBool; hasTodos: SqlBool } {
  return store.get(
    `SELECT EXISTS (SELECT 1 FROM claims WHERE state = 'queued') AS hasClaims,
       EXISTS (SELECT 1 FROM todos WHERE state IN ('ready', 'held', 'merging')) AS hasTodos`,
  )!;
}
