import { lines } from "./lines.ts";
import type { Json, Peer } from "./peer.ts";
import { until } from "./world.ts";

/** A running `c2c monitor` and what it has printed. */
export class Monitor {
  readonly lines: string[] = [];
  /** The exit code, once all output has been read. */
  readonly ended: Promise<number>;
  #stderr = "";
  readonly #child: Deno.ChildProcess;

  constructor(child: Deno.ChildProcess) {
    this.#child = child;
    const read = async () => {
      for await (const line of lines(child.stdout)) this.lines.push(line);
    };
    const readErrors = async () => {
      for await (const line of lines(child.stderr)) this.#stderr += `${line}\n`;
    };
    this.ended = Promise.all([child.status, read(), readErrors()]).then(([{ code }]) => code);
  }

  /** Starts `monitor --json` and waits until its watch is armed. */
  static async start(peer: Peer, ...flags: string[]): Promise<Monitor> {
    const monitor = new Monitor(peer.spawn(["monitor", "--json", ...flags]));
    await monitor.event("monitor.ready");
    return monitor;
  }

  /** The events of one type so far. */
  events(type = "message"): Json[] {
    return this.lines.map((line) => JSON.parse(line)).filter((event) => event.event_type === type);
  }

  /** Waits for the first event of one type. */
  event(type: string): Promise<Json> {
    return until(`a ${type} event`, () => this.events(type)[0], 20_000);
  }

  /** Waits for a message with this body, and gives all bodies so far. */
  async bodiesUpTo(body: string): Promise<string[]> {
    const bodies = () => this.events().map((event) => event.content);
    await until(`the message "${body}"`, () => bodies().includes(body), 20_000).catch((cause) => {
      throw new Error(`The monitor printed:\n${this.lines.join("\n")}\n${this.#stderr}`, { cause });
    });
    return bodies();
  }

  /** Waits for a line of text that holds `text`. */
  async line(text: string): Promise<string> {
    return (await until(`a line with "${text}"`, () => this.lines.find((line) => line.includes(text)), 20_000))!;
  }

  async stop(signal: Deno.Signal = "SIGTERM"): Promise<void> {
    this.#child.kill(signal);
    await this.ended;
  }
}
