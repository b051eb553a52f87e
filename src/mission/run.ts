import type { Env } from "../platform/env.ts";
import { UserError } from "../util/errors.ts";
import type { AdapterEnvironment } from "./adapter.ts";
import { unlessAborted } from "./harness_process.ts";

/** How long a run lasts by default. */
export const DEFAULT_SECONDS = 60;
/** The longest that a run may last. */
export const MAX_SECONDS = 900;
/** The most messages that one run may deliver. */
export const MAX_DELIVERIES = 20;

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const STOPS = { deadline: "The time ran out", interrupted: "c2c was interrupted", closed: "The connection closed" };

/** An ordinary end of a run. */
export class Stop extends UserError {
  constructor(readonly reason: keyof typeof STOPS) {
    super(STOPS[reason]);
  }
}

/** A limited time in which a harness may be called. A signal to the process ends it early. */
export class Run implements Disposable {
  readonly environment: AdapterEnvironment;
  readonly #ended = new AbortController();
  readonly #timer: ReturnType<typeof setTimeout>;
  readonly #interrupt = (): void => this.end(new Stop("interrupted"));

  constructor(seconds: number, { env, variables }: { env: Env; variables: Record<string, string> }) {
    this.environment = { env, variables, signal: this.signal, deadline: Date.now() + seconds * 1000 };
    this.#timer = setTimeout(() => this.end(new Stop("deadline")), seconds * 1000);
    for (const signal of SIGNALS) Deno.addSignalListener(signal, this.#interrupt);
  }

  /** Aborts when the run ends. The reason is a {@link Stop} or an error. */
  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  /** Ends the run, unless it has already ended. */
  end(reason: unknown): void {
    this.#ended.abort(reason);
  }

  /** Calls `check`, and ends the run with the error if it throws. */
  endIfFails(check: () => void): void {
    try {
      check();
    } catch (error) {
      this.end(error);
    }
  }

  /** Waits, and throws if the run ends meanwhile. */
  async pause(ms: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, ms);
    await unlessAborted(promise, this.signal).finally(() => clearTimeout(timer));
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    for (const signal of SIGNALS) Deno.removeSignalListener(signal, this.#interrupt);
  }
}
