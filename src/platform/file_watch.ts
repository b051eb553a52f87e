import { makePrivateFolder } from "./files.ts";

/** Which files to watch in some folders. */
export interface Watched {
  /** Whether a change of this file matters. */
  isDoorbell: (path: string) => boolean;
  /** The one that does, if there is just one. Watched by itself, it spares this process everyone else's rings. */
  only?: string;
}

// Deno gives up a closed watch a moment later, and with it any new one on the same path.
const REARM_MS = 20;

/** Hears changes in folders, or in one file of theirs for as long as that exists. */
export class FileWatch implements Disposable {
  /** The system had no watch left to give, so nothing may be heard. */
  isDeaf = false;
  #watchers: Deno.FsWatcher[] = [];
  /** The inode of `only`, or 0 for the folders; `undefined` if the watch must be made anew. */
  #target?: number;
  #rearming?: ReturnType<typeof setTimeout>;

  constructor(readonly folders: readonly string[], readonly options: Watched & { onChange(): void }) {}

  /** Arms the watch, or moves it if the file has come, gone or been replaced. Gives whether it did, so: look now. */
  renew(): boolean {
    const { only } = this.options;
    const target = only ? inodeOf(only) : 0;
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
    for (const path of paths) {
      try {
        if (!target) makePrivateFolder(path);
        const watcher = Deno.watchFs(path, { recursive: false });
        this.#watchers.push(watcher);
        this.#listen(watcher).catch(() => {}); // The caller's timer carries on without it.
      } catch {
        // It is counted below.
      }
    }
    this.isDeaf = this.#watchers.length < paths.length;
    return true;
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#rearming);
    for (const watcher of this.#watchers.splice(0)) watcher.close();
  }

  async #listen(watcher: Deno.FsWatcher): Promise<void> {
    for await (const { kind, paths } of watcher) {
      // Reading a doorbell is an event too, and must not count, or looking would be a reason to look.
      if (kind === "access" || !paths.some(this.options.isDoorbell)) continue;
      // The file that takes its place may get the same inode.
      if (this.#target && (kind === "remove" || kind === "rename")) this.#target = undefined;
      this.options.onChange();
    }
  }
}

function inodeOf(path: string): number {
  try {
    return Deno.statSync(path).ino ?? 0;
  } catch {
    return 0; // Missing or out of reach, it cannot be watched by itself.
  }
}
