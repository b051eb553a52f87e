import assert from "node:assert/strict";
import { lines } from "../support/lines.ts";
import type { Json } from "../support/peer.ts";
import { C2C, type RunOptions, until, type World } from "../support/world.ts";

/** A stand-in for a plugin: one `c2c attach`, whose parent is a shell of its own. */
export class Harness {
  readonly events: Json[] = [];
  /** Resolves once c2c has closed its output. */
  readonly ended: Promise<void>;
  readonly stderr: Promise<string>;
  readonly parent: Deno.ChildProcess;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  readonly #waiting: { id: unknown; resolve(answer: Json): void }[] = [];
  #lastId = 0;

  constructor(world: World, options: RunOptions & { client?: string; program?: string } = {}) {
    this.parent = world.spawn([
      "sh",
      "-c",
      '"$0" attach "$1"; exit $?',
      options.program ?? C2C,
      options.client ?? "rig",
    ], options);
    this.#input = this.parent.stdin.getWriter();
    this.stderr = new Response(this.parent.stderr).text();
    this.ended = this.#read();
    world.defer(() => this.close());
  }

  /** Attaches and starts a session whose id is `<alias>-session`. */
  static async start(world: World, alias: string, params: object = {}): Promise<Harness> {
    const harness = new Harness(world);
    await harness.ask("start", { session_id: `${alias}-session`, alias, ...params });
    return harness;
  }

  /** Writes any line, and gives the whole answer. */
  async exchange(line: string): Promise<Json> {
    const [, id = "null"] = /^\{"id":("\w+"|\d+),/.exec(line) ?? [];
    const answer = new Promise((resolve) => this.#waiting.push({ id: JSON.parse(id), resolve }));
    await this.#input.write(new TextEncoder().encode(`${line}\n`));
    return await answer;
  }

  /** Makes a request, and gives the whole answer. */
  request(method: string, params?: object): Promise<Json> {
    return this.exchange(JSON.stringify({ id: ++this.#lastId, method, params }));
  }

  /** Makes a request, which must succeed, and gives its result. */
  async ask(method: string, params?: object): Promise<Json> {
    const { result, error } = await this.request(method, params);
    assert.equal(error, undefined);
    return result;
  }

  /** Waits for the next event of one kind. */
  async event(name: string): Promise<Json> {
    await until(`the event ${name}`, () => this.events.some(({ event }) => event === name), 20_000);
    return this.events.splice(0).find(({ event }) => event === name);
  }

  /** Waits to be woken, begins the turn, and gives its parcel. */
  async wake(): Promise<Json> {
    await this.event("wake");
    const parcel = await this.ask("turn", { origin: "wake" });
    this.events.length = 0;
    return parcel;
  }

  /** Ends the input, and waits until c2c has gone. */
  async close(): Promise<void> {
    await this.#input.close().catch(() => {});
    await Promise.all([this.ended, this.stderr]);
  }

  async #read(): Promise<void> {
    for await (const line of lines(this.parent.stdout)) {
      const message = JSON.parse(line);
      if (message.event) this.events.push(message);
      // One that was sent with no id that can be read is answered in its turn.
      else {this.#waiting.splice(Math.max(0, this.#waiting.findIndex(({ id }) => id === message.id)), 1)[0].resolve(
          message,
        );}
    }
    for (const { resolve } of this.#waiting.splice(0)) resolve({ error: { message: await this.stderr } });
  }
}
