import { FileWatch, type Watched } from "./file_watch.ts";

/**
 * Why to check for mail. `ring` means that a doorbell changed; `slow` comes at intervals, in case a ring was missed.
 */
export type WatchEvent = "ring" | "slow" | "tick";

/** What to watch. */
export interface WatchOptions extends Watched {
  signal?: AbortSignal;
  /** How often to give a `tick`, for checks that need no store. */
  tickMs?: number;
}

const SLOW_MS = 10_000;

/** Yields triggers to check for mail: one once the watch is set up, then one for each burst of rings in `folders`. */
export async function* watchEvents(folders: readonly string[], options: WatchOptions): AsyncGenerator<WatchEvent> {
  const { signal, tickMs = 1000 } = options;
  let pending: WatchEvent | undefined;
  let resume = (): void => {};
  const give = (trigger: WatchEvent): void => {
    if (trigger !== "tick" || !pending) pending = trigger;
    resume();
  };
  using watch = new FileWatch(folders, { ...options, onChange: () => give("ring") });
  // Without a working watch, as when the system's limit on watches is reached, every tick becomes a `slow` check.
  const ticksPerLook = (): number => watch.hasFailed ? 1 : Math.ceil(SLOW_MS / tickMs);
  let ticks = 0, quietLooks = 0;
  watch.hasUnheardChange();
  const timer = setInterval(() => {
    const isSlow = ++ticks % ticksPerLook() === 0, isUnheard = watch.hasUnheardChange();
    give(isSlow ? "slow" : isUnheard ? "ring" : "tick");
  }, tickMs);
  const stop = (): void => resume();
  signal?.addEventListener("abort", stop);
  try {
    while (!signal?.aborted) {
      const trigger: WatchEvent | undefined = watch.renew() ? "ring" : pending;
      pending = undefined;
      if (trigger === "ring") quietLooks = 0;
      else if (trigger === "slow" && ++quietLooks === 1) giveBackMemory();
      if (trigger) yield trigger;
      else await new Promise<void>((resolve) => resume = resolve);
    }
  } finally {
    signal?.removeEventListener("abort", stop);
    clearInterval(timer);
  }
}

/**
 * Forces a garbage collection, since V8 otherwise keeps the memory that a burst of mail needed. It does nothing where
 * `gc` is not exposed.
 */
function giveBackMemory(): void {
  (globalThis as { gc?: (how: object) => void }).gc?.({ type: "major", execution: "sync", flavor: "last-resort" });
}
