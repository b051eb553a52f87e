import { isInSeatbelt } from "./env.ts";
import { makePrivateFolder, namesIn, stampOf, statOf } from "./files.ts";

/** Which files to watch in some folders. */
export interface Watched {
  /** Whether a change of this file matters. */
  isDoorbell: (path: string) => boolean;
  /** The only file that matters, if there is just one. Watching it alone avoids waking for other peers' doorbells. */
  only?: string;
}

// Deno releases a closed watch a moment later, and would also drop a new watch made on that path in the meantime.
const REARM_MS = 20;

/** Watches folders for changes, or just the file `only` while that file exists. */
export class FileWatch implements Disposable {
  /** A watch could not be created, as when the system's limit is reached, so changes may be missed. */
  hasFailed = false;
  #watchers: Deno.FsWatcher[] = [];
  /** The inode of `only`, or 0 for the folders; `undefined` if the watch must be made anew. */
  #target?: number;
  #rearming?: ReturnType<typeof setTimeout>;
  #stamps?: string;

  constructor(readonly folders: readonly string[], readonly options: Watched & { onChange(): void }) {}

  /**
   * Starts the watch, or moves it if the file has appeared, gone or been replaced. Returns true if it did, in which
   * case the caller should check for changes that were missed.
   */
  renew(): boolean {
    const { only } = this.options;
    const target = only ? statOf(only)?.ino ?? 0 : 0;
    if (target === this.#target || this.#rearming !== undefined) return false;
    if (this.#watchers.length > 0) {
      this[Symbol.dispose]();
      this.#target = undefined;
      this.#rearming = setTimeout(() => {
        this.#rearming = undefined;
        this.options.onChange();
      }, REARM_MS);
      return true;
    }
    this.#target = target;
    const paths = target ? [only!] : this.folders;
    // Seatbelt refuses the service behind a watch, and closing such a watch may never end.
    for (const path of isInSeatbelt() ? [] : paths) {
      try {
        if (!target) makePrivateFolder(path);
        const watcher = Deno.watchFs(path, { recursive: false });
        this.#watchers.push(watcher);
        this.#listen(watcher).catch(() => {}); // The caller's timer carries on without it.
      } catch {
        // The failure is recorded in `hasFailed` below.
      }
    }
    this.hasFailed = this.#watchers.length < paths.length;
    return true;
  }

  /**
   * Whether a doorbell looks different from the last time that this was asked. A watch can fail in silence, as on a
   * Mac or a shared folder, so this is asked at intervals.
   */
  hasUnheardChange(): boolean {
    const { only, isDoorbell } = this.options, earlier = this.#stamps;
    const listed = (): string[] => this.folders.flatMap((folder) => namesIn(folder).map((name) => `${folder}/${name}`));
    try {
      this.#stamps = (only ? [only] : listed().filter(isDoorbell)).map(stampOf).join();
    } catch {
      return false; // A folder that is out of reach is left to the slow check.
    }
    return earlier !== undefined && earlier !== this.#stamps;
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#rearming);
    for (const watcher of this.#watchers.splice(0)) watcher.close();
  }

  async #listen(watcher: Deno.FsWatcher): Promise<void> {
    for await (const { kind, paths } of watcher) {
      // Reading a doorbell raises an `access` event, which is ignored, or every check would trigger another.
      if (kind === "access" || !paths.some(this.options.isDoorbell)) continue;
      // A replacement file may reuse the inode, so the watch is renewed without comparing inodes.
      if (this.#target && (kind === "remove" || kind === "rename")) this.#target = undefined;
      this.options.onChange();
    }
  }
}
