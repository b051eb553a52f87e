import { HttpError } from "./http_error.ts";

const BURST_SECONDS = 2;
const BYTES_PER_REQUEST = 16 * 1024;
const SWEEP_MS = 60_000;

/** Token buckets, one for each caller of one gateway. */
export class RateLimiter {
  /** When each caller's bucket will be full again. */
  readonly #fullAt = new Map<string, number>();
  #sweptAt = 0;

  constructor(readonly perSecond: number) {}

  /** Counts a request, a large one as several, or refuses it with the time to wait. */
  admit(caller: string, { bytes = 0, nowMs = performance.now() } = {}): void {
    if (nowMs - this.#sweptAt > SWEEP_MS) {
      for (const [name, time] of this.#fullAt) if (time < nowMs) this.#fullAt.delete(name);
      this.#sweptAt = nowMs;
    }
    const fullAt = Math.max(this.#fullAt.get(caller) ?? 0, nowMs);
    const waitMs = fullAt - nowMs - BURST_SECONDS * 1000;
    if (waitMs >= 0) {
      const retryAfterSeconds = Math.floor(waitMs / 1000) + 1;
      const message = `That is over the limit of ${this.perSecond} requests a second: retry in ${retryAfterSeconds} s`;
      throw new HttpError(429, { code: "rate_limited", message, retryAfterSeconds });
    }
    this.#fullAt.set(caller, fullAt + (1 + Math.floor(bytes / BYTES_PER_REQUEST)) * 1000 / this.perSecond);
  }
}
