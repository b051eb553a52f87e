const ROUNDS_KEPT = 20;

/** Remembers results by their inputs, for as long as they go on being used. A failure is not remembered. */
export class Memo {
  readonly #entries = new Map<string, { result: Promise<unknown>; usedIn: number }>();
  #round = 0;
  #hasComputed = false;

  /** The result for these inputs, of which the first names the computation. */
  get<Result>(inputs: readonly (string | undefined)[], compute: () => Promise<Result>): Promise<Result> {
    const key = inputs.join(" ");
    const known = this.#entries.get(key)?.result as Promise<Result> | undefined;
    const result = known ?? compute();
    this.#entries.set(key, { result, usedIn: this.#round });
    if (known) return known;
    this.#hasComputed = true;
    result.catch(() => this.#entries.get(key)?.result === result && this.#entries.delete(key));
    return result;
  }

  /** Ends a round of use, and says whether anything had to be computed in it. Only such a round ages the results. */
  endRound(): boolean {
    if (!this.#hasComputed) return false;
    this.#hasComputed = false;
    this.#round++;
    for (const [key, { usedIn }] of this.#entries) if (usedIn < this.#round - ROUNDS_KEPT) this.#entries.delete(key);
    return true;
  }

  clear(): void {
    this.#entries.clear();
  }
}
