/** How long, and how often, to ask. */
export interface WaitOptions {
  timeoutMs: number;
  everyMs?: number;
  signal?: AbortSignal;
}

/** Resolves after `ms` milliseconds, or as soon as `signal` is aborted. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const finish = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const timer = setTimeout(finish, ms);
    signal?.addEventListener("abort", finish);
  });
}

/** Asks `probe` until it gives something, the time runs out or `signal` is aborted. Gives its last answer. */
export async function waitUntil<T>(probe: () => T, { timeoutMs, everyMs = 20, signal }: WaitOptions): Promise<T> {
  for (const deadline = performance.now() + timeoutMs;; await sleep(everyMs, signal)) {
    const found = probe();
    if (found || signal?.aborted || performance.now() >= deadline) return found;
  }
}

/** A signal that is aborted after `ms` milliseconds, or when `signal` is. */
export function timeoutSignal(ms: number, signal?: AbortSignal): AbortSignal {
  const timeout = AbortSignal.timeout(Math.min(Math.ceil(ms), 2 ** 31 - 1));
  return signal ? AbortSignal.any([signal, timeout]) : timeout;
}
