import { sleep } from "./sleep.ts";

/** Asks `probe` until it gives something, or the time runs out. */
export async function waitUntil<T>(
  probe: () => T,
  { timeoutMs, everyMs = 20 }: { timeoutMs: number; everyMs?: number },
): Promise<T> {
  for (const deadline = performance.now() + timeoutMs;; await sleep(everyMs)) {
    const found = probe();
    if (found || performance.now() >= deadline) return found;
  }
}
