// The kernel releases these locks however their holder ends, and shows them to sandboxes that hide pids.
import { unlessMissing } from "../util/errors.ts";
import { sleep } from "../util/wait.ts";
import { openPrivate } from "./files.ts";

/** Whether a live process holds the exclusive lock on a file, if there is such a file. */
export function probeLock(path: string): "held" | "free" | "missing" {
  using file = unlessMissing(() => Deno.openSync(path));
  return !file ? "missing" : file.tryLockSync(false) ? "free" : "held";
}

/** Whether a live process holds the exclusive lock on a file. */
export function isFileLocked(path: string): boolean {
  return probeLock(path) === "held";
}

/** Takes the exclusive lock on a file, which is made if need be. Gives `undefined` if another process has it. */
export async function takeFileLock(path: string): Promise<Deno.FsFile | undefined> {
  const file = openPrivate(path);
  while (!file.tryLockSync(true)) {
    if (isFileLocked(path)) return void file.close();
    await sleep(1); // Another process held the lock briefly, only to probe it.
  }
  return file;
}
