import { UserError } from "../util/errors.ts";
import { lines } from "../util/lines.ts";
import { c2cIn, type Place } from "./stage.ts";

/** A message, as a receipt or a monitor shows it. */
export interface Mail {
  message_id: string;
  ts: number;
  content: string;
  monitor_ts: string;
}

/** A peer whose process is a `c2c monitor`: asleep until its doorbell rings. */
export class DemoPeer implements AsyncDisposable {
  readonly #process: Deno.ChildProcess;
  readonly #lines: AsyncIterator<string>;

  constructor(readonly alias: string, readonly place: Place) {
    this.#process = this.#command(["monitor", "--wake", "--drain", "--json"]).spawn();
    this.#lines = lines(this.#process.stdout);
  }

  get pid(): number {
    return this.#process.pid;
  }

  /** Runs a command as this peer. */
  async c2c<Result>(...args: string[]): Promise<Result> {
    return JSON.parse(await this.run([...args, "--json"], { env: { C2C_MCP_CLIENT_PID: `${this.pid}` } }));
  }

  /** Runs c2c in this peer's place, and gives what it prints. */
  async run(args: string[], { env, input = "" }: { env: Record<string, string>; input?: string }): Promise<string> {
    const child = this.#command(args, { env, stdin: "piped" }).spawn();
    const fed = new Blob([input]).stream().pipeTo(child.stdin).catch(() => {}); // It may not read its input.
    const [{ success, stdout }] = await Promise.all([child.output(), fed]);
    if (!success) throw new UserError(`The demo stopped, since \`c2c ${args[0]}\` failed as shown above`);
    return new TextDecoder().decode(stdout);
  }

  /** The next line that its monitor prints. */
  async next(): Promise<Mail> {
    const { value, done } = await this.#lines.next();
    if (done) throw new UserError(`The demo stopped, since ${this.alias}'s process ended early`);
    return JSON.parse(value);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    try {
      this.#process.kill();
    } catch {
      // It has ended already.
    }
    await this.#process.status;
  }

  #command(
    args: string[],
    { env, stdin = "null" }: { env?: Place["env"]; stdin?: "piped" | "null" } = {},
  ): Deno.Command {
    const own = { ...this.place.env, C2C_MCP_SESSION_ID: `demo-${this.alias}`, ...env };
    return c2cIn({ ...this.place, env: own }, args, stdin);
  }
}
