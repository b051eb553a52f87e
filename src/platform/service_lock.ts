import { unlessMissing } from "../util/errors.ts";
import { sleep, waitUntil } from "../util/wait.ts";
import { isFileLocked } from "./file_lock.ts";
import { removeFile } from "./files.ts";

const STOP_TIMEOUT_MS = 5000;

/** Stops a service until it is wanted again. `ring` makes it notice sooner. Returns whether it has exited. */
export async function stopService(lockFile: string, ring?: () => void): Promise<boolean> {
  using lock = unlessMissing(() => Deno.openSync(lockFile));
  if (!lock) return true;
  removeFile(lockFile);
  ring?.();
  return await waitUntil(() => lock.tryLockSync(false), { timeoutMs: STOP_TIMEOUT_MS });
}

/** The right to be a service's one process. */
export class ServiceLock implements Disposable {
  readonly #file: Deno.FsFile;
  readonly #inode: number | undefined;

  private constructor(readonly path: string, { file, inode }: { file: Deno.FsFile; inode: number | undefined }) {
    this.#file = file;
    this.#inode = inode;
  }

  /** Takes the lock. Gives `undefined` if another process holds it, or if the service is not wanted. */
  static async take(path: string): Promise<ServiceLock | undefined> {
    // The inode is read by path, since Deno refuses `file.stat()` behind a link. Reading it again after opening
    // confirms that it belongs to the open file.
    const inode = inodeAt(path);
    const file = unlessMissing(() => Deno.openSync(path));
    if (inodeAt(path) !== inode) {
      file?.close();
      return await ServiceLock.take(path);
    }
    while (file && !file.tryLockSync(true)) {
      if (isFileLocked(path)) return void file.close();
      await sleep(1); // Another process held the lock briefly, only to test it.
    }
    return file && new ServiceLock(path, { file, inode });
  }

  /** Whether the service has been told to leave, or its folder has been removed. */
  isWithdrawn(): boolean {
    return inodeAt(this.path) !== this.#inode;
  }

  [Symbol.dispose](): void {
    this.#file.close();
  }
}

function inodeAt(path: string): number | undefined {
  return unlessMissing(() => Deno.statSync(path).ino) ?? undefined;
}
