import type { Backoff } from "../util/backoff.ts";
import { RelayError } from "./client.ts";

const LONGEST_RETRY_AFTER_MS = 3_600_000;

/**
 * How long to wait before asking a relay again: never less than the error's `Retry-After`, and jittered, so that the
 * relay's clients do not all return at once.
 */
export function retryDelayMs(backoff: Backoff, error?: unknown): number {
  const asked = error instanceof RelayError ? error.failure.retryAfterMs ?? 0 : 0;
  return Math.min(asked, LONGEST_RETRY_AFTER_MS) + backoff.next() * (0.5 + Math.random() / 2);
}
