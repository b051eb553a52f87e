import { openPrivate } from "../platform/files.ts";
import { unlessMissing } from "../util/errors.ts";

// SQLite silently drops a damaged write-ahead log, and the mail in it. A count kept outside the database reveals the
// loss.

/** The file beside a store that says how many copies it has ever held. */
export function highWaterFile(storePath: string): string {
  return `${storePath}-mark`;
}

/** Records a count that has been committed. A late or lost record only makes the check less strict. */
export function recordHighWater(storePath: string, count: number): void {
  using file = openPrivate(highWaterFile(storePath));
  file.writeSync(new Uint8Array(Uint32Array.of(count).buffer));
}

/** The recorded count. Read it before the database, which may grow meanwhile but never shrinks. */
export function readHighWater(storePath: string): number {
  using file = unlessMissing(() => Deno.openSync(highWaterFile(storePath)));
  const count = new Uint32Array(1);
  file?.readSync(new Uint8Array(count.buffer));
  return count[0]!;
}
