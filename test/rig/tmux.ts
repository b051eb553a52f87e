import { join } from "node:path";
import { until, type World } from "../support/world.ts";
import { toolPath } from "./needs.ts";

export interface PaneOptions {
  cwd?: string;
  env?: Record<string, string>;
}

/** A tmux server with a socket of its own, which ends with the world. */
export class Tmux {
  readonly socket: string;
  readonly #world: World;
  readonly #config: string;

  constructor(world: World) {
    this.#world = world;
    const dir = Deno.makeTempDirSync({ dir: world.dir, prefix: "tmux-" });
    this.socket = join(dir, "socket");
    this.#config = join(dir, "config");
    // A dead pane stays, so that a failure can show its last words.
    Deno.writeTextFileSync(this.#config, "set -g remain-on-exit on\nset -g status off\nset -s escape-time 0\n");
    world.defer(() => this.#call(["kill-server"]));
  }

  /** Runs a tmux command, which must succeed, and gives its output. */
  async run(args: string[]): Promise<string> {
    const { success, stdout, stderr } = await this.#call(args);
    if (!success) throw new Error(`tmux ${args.join(" ")}: ${new TextDecoder().decode(stderr)}`);
    return new TextDecoder().decode(stdout);
  }

  /** Starts a program, with no shell around it, in a new pane. */
  async open(command: string[], options: PaneOptions = {}): Promise<Pane> {
    const env = Object.entries({ ...this.#world.env, ...options.env }).map(([name, value]) => `${name}=${value}`);
    const layout = ["-x", "160", "-y", "50", "-c", options.cwd ?? this.#world.home];
    const report = ["-P", "-F", "#{pane_id} #{pane_pid}"];
    const [id, pid] = (await this.run(["new-session", "-d", ...layout, ...report, "env", ...env, ...command])).split(
      " ",
    );
    const pane = new Pane(this, id!, Number(pid));
    this.#world.defer(() => pane.stop());
    return pane;
  }

  // Not `world.run`, which starts nothing once the world is ending.
  #call(args: string[]) {
    const server = ["-S", this.socket, "-f", this.#config];
    return new Deno.Command(toolPath("tmux"), { args: [...server, ...args], clearEnv: true, env: this.#world.env })
      .output();
  }
}

/** A program on a terminal. */
export class Pane {
  constructor(readonly tmux: Tmux, readonly id: string, readonly pid: number) {}

  /** Types text and leaves it unsent. */
  async type(text: string) {
    // tmux reads a final ";" in an argument as the end of a command.
    await this.tmux.run(["send-keys", "-t", this.id, "-l", "--", text.replace(/;$/, "\\;")]);
  }

  /** Presses keys by their tmux names: `Enter`, `Escape`, `C-u`. */
  async press(...keys: string[]) {
    await this.tmux.run(["send-keys", "-t", this.id, ...keys]);
  }

  /** The text that is visible now. */
  capture(): Promise<string> {
    return this.tmux.run(["capture-pane", "-p", "-J", "-t", this.id]);
  }

  /** Waits until the pane shows something, and gives all that is visible then. */
  async waitFor(wanted: string | RegExp | ((screen: string) => boolean)): Promise<string> {
    let screen = "";
    try {
      await until(`the pane to show ${wanted}`, async () => {
        screen = await this.capture();
        if (typeof wanted === "function") return wanted(screen);
        return typeof wanted === "string" ? screen.includes(wanted) : wanted.test(screen);
      });
    } catch (cause) {
      throw new Error(`The pane never showed ${wanted}. It shows:\n${screen.trimEnd()}`, { cause });
    }
    return screen;
  }

  /** Waits until the program has ended. */
  async waitForExit(deadlineMs?: number) {
    await until(`process ${this.pid} to end`, () => this.#isDead(), deadlineMs);
  }

  /** Signals the program, by default as `kill -9` does, and waits until it has ended. */
  async kill(signal: Deno.Signal = "SIGKILL", deadlineMs?: number) {
    if (await this.#isDead()) return;
    try {
      Deno.kill(this.pid, signal);
    } catch (error) {
      if (!(error instanceof Deno.errors.NotFound)) throw error;
    }
    await this.waitForExit(deadlineMs);
  }

  /** Ends the program, first giving it the chance to end its own children. */
  async stop() {
    await this.kill("SIGTERM", 10_000).catch(() => this.kill());
  }

  async #isDead() {
    return (await this.tmux.run(["display-message", "-p", "-t", this.id, "#{pane_dead}"])).trim() === "1";
  }
}
