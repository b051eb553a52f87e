import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { lines } from "./lines.ts";
import { Caller } from "./peer.ts";
import { C2C, type Result, type RunOptions, type World } from "./world.ts";

const PROGRAM = fileURLToPath(new URL("./host_process.ts", import.meta.url));

type HostOptions = Omit<RunOptions, "stdin">;

/**
 * A long-lived process with a chosen name that runs c2c as its own child, one call at a time, as pi does. The shell
 * that starts it exits at once, so a search among c2c's ancestors cannot reach whatever runs the tests.
 */
export class Host extends Caller {
  pid = 0;
  readonly #world: World;
  readonly #options: HostOptions;
  readonly #requests: WritableStreamDefaultWriter<Uint8Array>;
  readonly #replies: AsyncGenerator<string>;

  private constructor(world: World, shell: Deno.ChildProcess, options: HostOptions) {
    super();
    this.#world = world;
    this.#options = options;
    this.#requests = shell.stdin.getWriter();
    this.#replies = lines(shell.stdout);
  }

  /** Starts a process called `name`. The options hold for every call that it makes. */
  static async start(world: World, name: string, options: HostOptions = {}): Promise<Host> {
    const link = join(Deno.makeTempDirSync({ dir: world.dir }), name);
    Deno.symlinkSync(Deno.execPath(), link);
    // A background job gets input only by way of another descriptor. The subshell stays, to reap the process.
    const orphan = 'exec 3<&0; ("$0" run -A --no-config "$1"; :) <&3 &';
    const shell = world.spawn(["sh", "-c", orphan, link, PROGRAM], {
      env: { DENO_DIR: `${link}.cache`, DENO_NO_UPDATE_CHECK: "1" },
    });
    const host = new Host(world, shell, options);
    world.defer(() => Promise.all([host.quit(), shell.stderr.cancel()]));
    await shell.status;
    host.pid = JSON.parse((await host.#replies.next()).value);
    return host;
  }

  override c2c(args: string[], options?: HostOptions): Promise<Result> {
    return this.run([C2C, ...args], options);
  }

  /** Runs any program as this process's child. */
  async run(command: string[], options: HostOptions = {}): Promise<Result> {
    const cwd = options.cwd ?? this.#options.cwd ?? this.#world.home;
    const env = { ...this.#world.env, ...this.#options.env, ...options.env };
    await this.#requests.write(new TextEncoder().encode(JSON.stringify({ command, cwd, env }) + "\n"));
    return JSON.parse((await this.#replies.next()).value);
  }

  /** Ends the process, and waits until its pid is gone. */
  async quit(): Promise<void> {
    await this.#requests.close().catch(() => {});
    await Array.fromAsync(this.#replies);
  }
}
