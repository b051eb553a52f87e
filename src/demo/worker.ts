import { UserError } from "../util/errors.ts";
import { lines } from "../util/lines.ts";
import { c2cIn, type Place } from "./stage.ts";

/** The mail that a plugin would hand to its model. */
export interface Batch {
  ids: string[];
  display: string;
}

/** A peer that reports its turns and tool calls through `c2c attach`, as an agent's plugin does. */
export class DemoWorker implements AsyncDisposable {
  readonly #process: Deno.ChildProcess;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  readonly #lines: AsyncIterator<string>;

  constructor(readonly alias: string, readonly place: Place) {
    this.#process = c2cIn(place, ["attach", "demo"], "piped").spawn();
    this.#input = this.#process.stdin.getWriter();
    this.#lines = lines(this.#process.stdout);
  }

  /** Makes a request, and gives its result. */
  async ask<Result>(method: string, params: object = {}): Promise<Result> {
    const request = new TextEncoder().encode(`${JSON.stringify({ id: 1, method, params })}\n`);
    await this.#input.write(request).catch(() => {}); // If it has ended, so has its output.
    for (;;) {
      const { value, done } = await this.#lines.next();
      if (done) throw new UserError(`The demo stopped, since ${this.alias}'s process ended early`);
      const { event, result, error } = JSON.parse(value);
      if (error) throw new UserError(`The demo stopped, since ${this.alias}'s ${method} failed: ${error.message}`);
      if (!event) return result;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#input.close().catch(() => {});
    await this.#process.status;
  }
}
