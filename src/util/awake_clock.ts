// Several times the pause between two readings, so that a busy machine loses no time.
const LONGEST_STEP_MS = 3000;

/**
 * Counts the time for which the machine has been awake, if it is read every second. Systems differ in which of their
 * clocks run on through sleep, so a long gap between two readings is taken for sleep on all of them.
 */
export class AwakeClock {
  #awakeMs = 0;
  #readAt: number;
  readonly #now: () => number;

  constructor(now: () => number = () => performance.now()) {
    this.#now = now;
    this.#readAt = now();
  }

  /** The seconds that have been counted so far. */
  seconds(): number {
    const time = this.#now();
    this.#awakeMs += Math.min(time - this.#readAt, LONGEST_STEP_MS);
    this.#readAt = time;
    return this.#awakeMs / 1000;
  }
}
