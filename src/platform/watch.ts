import { FileWatch, type Watched } from "./file_watch.ts";

/** Why it is time to look. `slow` comes at intervals, and covers for a ring that was missed. */
export type WatchEvent = "ring" | "slow" | "tick";

/** What to watch. */
export interface WatchOptions extends Watched {
  signal?: AbortSignal;
  /** How often to give a `tick`, for checks that need no store. */
  tickMs?: number;
}

const SLOW_MS = 10_000;

/** Cues to look for mail: one as soon as the watch is armed, then one for each burst of rings in `folders`. */
export async function* watchEvents(folders: readonly string[], options: WatchOptions): AsyncGenerator<WatchEvent> {
  const { signal, tickMs = 1000 } = options;
  let pending: WatchEvent | undefined;
  let resume = (): void => {};
  const give = (trigger: WatchEvent): void => {
    if (trigger !== "tick" || !pending) pending = trigger;
    resume();
  };
  using watch = new FileWatch(folders, { ...options, onChange: () => give("ring") });
  // Without a watch, as when the system has none left to give, every tick must look.
  const ticksPerLook = (): number => watch.isDeaf ? 1 : Math.ceil(SLOW_MS / tickMs);
  let ticks = 0, quietLooks = 0;
  const timer = setInterval(() => give(++ticks % ticksPerLook() === 0 ? "slow" : "tick"), tickMs);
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

/** Left alone, V8 keeps what a burst of mail made it take. From source there is no `gc`, and no need of one. */
function giveBackMemory(): void {
  (globalThis as { gc?: (how: object) => void }).gc?.({ type: "major", execution: "sync", flavor: "last-resort" });
}
