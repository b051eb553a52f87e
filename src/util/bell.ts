/** Lets one loop sleep until there is something to look at. Rings while it is awake count as one. */
export class Bell {
  #hasRung = false;
  #wake?: () => void;

  ring(): void {
    this.#hasRung = true;
    this.#wake?.();
  }

  /** Returns at the next ring, after `ms`, or on an abort. Gives whether the bell rang. */
  async wait(ms: number, signal: AbortSignal): Promise<boolean> {
    if (!this.#hasRung && !signal.aborted) {
      const { promise, resolve } = Promise.withResolvers<void>();
      const wake = this.#wake = (): void => resolve();
      const timer = setTimeout(wake, ms);
      signal.addEventListener("abort", wake);
      await promise;
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
    }
    const hasRung = this.#hasRung;
    this.#hasRung = false;
    return hasRung;
  }
}
