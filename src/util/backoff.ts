/** The first and the longest of a series of waits. */
export interface BackoffBounds {
  firstMs: number;
  longestMs: number;
}

/** The wait that follows a failure, which doubles with each of the `earlierFailures` in a row. */
export function backoffMs(earlierFailures: number, { firstMs, longestMs }: BackoffBounds): number {
  return Math.min(firstMs * 2 ** earlierFailures, longestMs);
}

/** Counts failures in a row, for a loop that retries. */
export class Backoff {
  #failures = 0;

  constructor(readonly bounds: BackoffBounds) {}

  /** Counts one more failure, and says how long to wait after it. */
  next(): number {
    return backoffMs(this.#failures++, this.bounds);
  }

  /** Starts again from the shortest wait. */
  reset(): void {
    this.#failures = 0;
  }
}
