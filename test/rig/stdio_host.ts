import { lines } from "../support/lines.ts";
import type { Json } from "../support/peer.ts";
import { type RunOptions, until, type World } from "../support/world.ts";

/** Holds a client open over lines of JSON, as an editor's extension or a desktop app does. */
export class StdioHost {
  readonly heard: Json[] = [];
  readonly child: Deno.ChildProcess;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;

  constructor(world: World, command: string[], options: RunOptions) {
    this.child = world.spawn(command, options);
    this.#input = this.child.stdin.getWriter();
    this.child.stderr.pipeTo(new WritableStream());
    (async () => {
      for await (const line of lines(this.child.stdout)) this.heard.push(JSON.parse(line));
    })();
  }

  write(value: Json) {
    return this.#input.write(new TextEncoder().encode(`${JSON.stringify(value)}\n`));
  }

  /** Waits for a line that fits, and gives it. */
  waitFor(what: string, fits: (line: Json) => unknown): Promise<Json> {
    return until(what, () => this.heard.find(fits));
  }

  /** Closes the client's input, and waits for it to exit. */
  async close() {
    await this.#input.close();
    return await this.child.status;
  }
}
