import { RelayError } from "../relay/client.ts";

const LONGEST_RETRY_AFTER_MS = 3_600_000;

/** Waits that double after each failure. They are jittered, so that a relay's clients do not all return at once. */
export class Backoff {
  #failures = 0;

  constructor(readonly bounds: { firstMs: number; longestMs: number }) {}

  /** How long to wait after this failure: never less than its `Retry-After`. */
  after(error?: unknown): number {
    const ceiling = Math.min(this.bounds.firstMs * 2 ** this.#failures++, this.bounds.longestMs);
    const asked = error instanceof RelayError ? error.failure.retryAfterMs ?? 0 : 0;
    return Math.min(asked, LONGEST_RETRY_AFTER_MS) + ceiling * (0.5 + Math.random() / 2);
  }

  /** Starts again from the shortest wait. */
  reset(): void {
    this.#failures = 0;
  }
}
