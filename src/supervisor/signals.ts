const NUMBERS = { SIGHUP: 1, SIGINT: 2, SIGQUIT: 3, SIGTERM: 15 } as const;
const FROM_THE_KEYBOARD: readonly Deno.Signal[] = ["SIGINT", "SIGQUIT"];

/**
 * Keeps the supervisor alive through the signals that are meant for its client, and passes them on. They are caught
 * and never ignored, since a client would inherit the ignoring.
 */
export class SignalRelay implements Disposable {
  /** The running client, to which signals are forwarded. */
  target?: { signal(name: Deno.Signal): void };
  readonly #interruption = new AbortController();
  readonly #listeners = new DisposableStack();

  constructor() {
    // A terminal sends its keys' signals to the client itself, which must not get them twice.
    const hasTerminal = [Deno.stdin, Deno.stdout, Deno.stderr].some((stream) => stream.isTerminal());
    for (const [name, number] of Object.entries(NUMBERS) as [Deno.Signal, number][]) {
      this.#listen(name, () => {
        if (!this.target) this.#interruption.abort(128 + number);
        else if (!(hasTerminal && FROM_THE_KEYBOARD.includes(name))) this.target.signal(name);
      });
    }
    for (const name of ["SIGUSR1", "SIGUSR2", "SIGCONT"] as const) this.#listen(name, () => this.target?.signal(name));
  }

  /** Aborts, with an exit code as its reason, on a fatal signal that found no client to take it. */
  get interrupted(): AbortSignal {
    return this.#interruption.signal;
  }

  #listen(name: Deno.Signal, listener: () => void): void {
    Deno.addSignalListener(name, listener);
    this.#listeners.defer(() => Deno.removeSignalListener(name, listener));
  }

  [Symbol.dispose](): void {
    this.#listeners.dispose();
  }
}
