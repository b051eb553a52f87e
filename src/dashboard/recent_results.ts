import { sha256Hex } from "../util/hash.ts";

const RESULTS_KEPT = 1000;

/**
 * The results of the latest actions that came with a key. A page whose response was lost repeats its request, and gets
 * the first result. Mail also keeps its key in the store, but a schedule or a closed ask has no place for one.
 */
export class RecentResults {
  readonly #results = new Map<string, Promise<unknown>>();

  /** Runs an action, unless the same request is under way or has succeeded. */
  once(request: string, action: () => Promise<unknown>): Promise<unknown> {
    const digest = sha256Hex(request), earlier = this.#results.get(digest);
    if (earlier) return earlier;
    const result = action();
    this.#results.set(digest, result);
    result.catch(() => this.#results.delete(digest));
    if (this.#results.size > RESULTS_KEPT) this.#results.delete(this.#results.keys().next().value!);
    return result;
  }
}
