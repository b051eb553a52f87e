import type { Env } from "../platform/env.ts";
import { selfCommand } from "../platform/self.ts";
import { UserError } from "../util/errors.ts";
import { lines } from "../util/lines.ts";

/** Something that the demo saw happen. */
export interface DemoStep {
  /** Since the question was stored. */
  ms: number;
  what: string;
}

interface Mail {
  message_id: string;
  ts: number;
  content: string;
  monitor_ts: string;
}

const TIMEOUT_MS = 60_000;

/** A peer whose process is a `c2c monitor`: asleep until its doorbell rings. */
class DemoPeer implements AsyncDisposable {
  readonly #process: Deno.ChildProcess;
  readonly #lines: AsyncIterator<string>;

  constructor(readonly alias: string, readonly place: { cwd: string; env: Record<string, string> }) {
    this.#process = this.#command(["monitor", "--wake", "--drain", "--json"]).spawn();
    this.#lines = lines(this.#process.stdout);
  }

  get pid(): number {
    return this.#process.pid;
  }

  /** Runs a command as this peer. */
  async c2c<Result>(...args: string[]): Promise<Result> {
    const { success, stdout } = await this.#command([...args, "--json"], { C2C_MCP_CLIENT_PID: `${this.pid}` })
      .output();
    if (!success) throw new UserError(`The demo stopped, since \`c2c ${args[0]}\` failed as shown above`);
    return JSON.parse(new TextDecoder().decode(stdout));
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

  #command(args: string[], extra: Record<string, string> = {}): Deno.Command {
    const [program, ...first] = selfCommand();
    return new Deno.Command(program!, {
      args: [...first, ...args],
      cwd: this.place.cwd,
      clearEnv: true,
      env: { ...this.place.env, ...extra, C2C_MCP_SESSION_ID: `demo-${this.alias}` },
      stdin: "null",
      stdout: "piped",
      stderr: "inherit",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
  }
}

/** Has two real peer processes exchange a question and its answer, telling each step as it happens. */
export async function runDemo(env: Env, tell: (line: string) => void): Promise<DemoStep[]> {
  await using cleanup = new AsyncDisposableStack();
  const home = Deno.makeTempDirSync({ prefix: "c2c-demo-" });
  cleanup.defer(() => Deno.remove(home, { recursive: true }));
  // Only c2c's state moves: run from source, Deno must still find its packages in the real home.
  const inherited = ["PATH", "HOME", "DENO_DIR", "XDG_CACHE_HOME", "NPM_CONFIG_REGISTRY"]
    .flatMap((name) => env(name) ? [[name, env(name)!]] : []);
  const place = {
    cwd: home,
    env: { ...Object.fromEntries(inherited), C2C_STATE_HOME: home, C2C_SESSIONS_BROKER_ROOT: `${home}/sessions` },
  };
  const [ann, bob] = ["ann", "bob"].map((alias) => cleanup.use(new DemoPeer(alias, place))) as [DemoPeer, DemoPeer];
  tell(`Two peers start in a throwaway home, ${home}`);
  for (const peer of [ann, bob]) {
    await peer.next();
    await peer.c2c("register", "--alias", peer.alias);
    tell(`  ${peer.alias} is idle, as process ${peer.pid}`);
  }
  tell("");

  const question = await ann.c2c<Mail>("send", "bob", "Is the release branch green?");
  const steps: DemoStep[] = [];
  const step = (seconds: number, what: string): void => {
    const ms = Math.round((seconds - question.ts) * 1000);
    steps.push({ ms, what });
    tell(`${String(ms).padStart(5)} ms  ${what}`);
  };
  step(question.ts, `ann's message is stored: "${question.content}"`);
  const received = await bob.next();
  step(Number(received.monitor_ts), "bob wakes and reads it");
  const answer = await bob.c2c<Mail>("send", "ann", "--reply-to", received.message_id, "Yes, ship it.");
  step(answer.ts, `bob's answer is stored: "${answer.content}"`);
  step(Number((await ann.next()).monitor_ts), "ann wakes and reads it");
  const { copies } = await ann.c2c<{ copies: { state: string }[] }>("trace", question.message_id);
  tell(`\n\`c2c trace ${question.message_id.slice(0, 8)}\` now says of ann's message: ${copies[0]!.state}`);
  return steps;
}
