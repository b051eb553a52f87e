import { removeFile } from "../../platform/files.ts";
import { tablesOf } from "../scrub.ts";
import { type Store, writeStoreFile } from "../store.ts";
import { explainStoreError } from "../store_errors.ts";
import { inserter, rowsOf } from "./_rows.ts";

/** The file in which this process builds a backup. */
export function draftOf(file: string): string {
  return `${file}.${Deno.pid}.tmp`;
}

/**
 * Writes the store as it is at one moment to `file`, and counts its messages. No writer has to wait. Rows are copied
 * and not pages, so nothing that was deleted comes along. The caller syncs the file's folder.
 */
export function writeSnapshot(store: Store, file: string): { messages: number } {
  store.checkIntegrity();
  const draft = draftOf(file);
  let messages = 0;
  try {
    store.withDatabase((source) => source.exec("BEGIN"));
    messages = store.get<{ total: number }>("SELECT count(*) AS total FROM messages")!.total;
    writeStoreFile(draft, (target) => {
      const source = store.withDatabase((database) => database);
      for (const table of tablesOf(target)) {
        const insert = inserter(target, table);
        for (const row of rowsOf(source, table)) insert(row);
      }
    });
    Deno.renameSync(draft, file);
  } catch (error) {
    removeFile(draft);
    throw explainStoreError(error, file);
  } finally {
    store.withDatabase((source) => source.isTransaction && source.exec("ROLLBACK"));
  }
  return { messages };
}
