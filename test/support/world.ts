import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { killAll, processesOf } from "./processes.ts";

/** The program under test. */
export const C2C = Deno.env.get("C2C_BIN") ?? fileURLToPath(new URL("../../dist/c2c", import.meta.url));

const LONGEST_PAUSE_MS = 500;

export interface RunOptions {
  env?: Record<string, string>;
  cwd?: string;
  stdin?: string | Uint8Array;
}

export interface Result {
  code: number;
  stdout: string;
  stderr: string;
}

/** Waits until `probe` gives something truthy. The deadline only keeps a failure from hanging. */
export async function until<T>(what: string, probe: () => T | Promise<T>, deadlineMs = 60_000) {
  const start = Date.now();
  while (Date.now() < start + deadlineMs) {
    const lookedAt = Date.now(), value = await probe();
    if (value) return value;
    // Most probes start a program, so a long wait looks less often, and leaves the cores to what it waits for.
    const pause = Math.max(50 + (Date.now() - start) / 3, 2 * (Date.now() - lookedAt));
    await new Promise((resolve) => setTimeout(resolve, Math.min(pause, LONGEST_PAUSE_MS)));
  }
  throw new Error(`Gave up waiting for ${what}`);
}

/** Kills a child. Its status settles a moment after its end, so that cannot tell whether it is still there. */
export function killIfRunning(child: Deno.ChildProcess) {
  try {
    child.kill("SIGKILL");
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  }
}

/** A throwaway HOME with a cleared environment. Disposing of it ends what it started. */
export class World {
  readonly dir = Deno.makeTempDirSync({ prefix: "c2c-" });
  readonly home = join(this.dir, "home");
  readonly env: Record<string, string> = {
    HOME: this.home,
    PATH: `${dirname(C2C)}:/usr/bin:/bin`,
    LANG: "C.UTF-8",
    GIT_CEILING_DIRECTORIES: this.dir,
  };
  readonly #cleanups = new AsyncDisposableStack();

  constructor() {
    Deno.mkdirSync(this.home);
    this.defer(async () => {
      // One that is still on its way out would write into the folder as that is removed.
      await until("this world's processes to end", () => killAll(processesOf(this)));
      await Deno.remove(this.dir, { recursive: true });
    });
  }

  /** Runs `cleanup` when the world ends, newest first. */
  defer(cleanup: () => unknown) {
    this.#cleanups.defer(async () => void await cleanup());
  }

  /** Starts a program with piped streams. The caller reads or cancels them. */
  spawn([program, ...args]: string[], options: RunOptions = {}) {
    const child = new Deno.Command(program!, {
      args,
      cwd: options.cwd ?? this.home,
      clearEnv: true,
      env: { ...this.env, ...options.env },
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    this.defer(async () => {
      killIfRunning(child);
      await child.status;
    });
    return child;
  }

  /** Runs a program to its end. */
  async run(command: string[], options: RunOptions = {}): Promise<Result> {
    const child = this.spawn(command, options);
    // A program may exit without reading its input.
    const fed = new Blob([(options.stdin ?? "") as BlobPart]).stream().pipeTo(child.stdin).catch(() => {});
    const { code, stdout, stderr } = await child.output();
    await fed;
    return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
  }

  /** Runs c2c as nobody in particular. */
  c2c(args: string[], options: RunOptions = {}) {
    return this.run([C2C, ...args], options);
  }

  /** Runs git, which must succeed. */
  async git(cwd: string, ...args: string[]) {
    const result = await this.run(["git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
      cwd,
    });
    if (result.code !== 0) throw new Error(`git ${args.join(" ")}: ${result.stderr}`);
  }

  /** Makes a repository with one commit, and gives its path. */
  async repo(name = "app", origin?: string) {
    const path = join(this.dir, name);
    await this.git(this.dir, "init", "-q", path);
    await this.git(path, "commit", "-q", "--allow-empty", "-m", "Start");
    if (origin) await this.git(path, "remote", "add", "origin", origin);
    return path;
  }

  /** Adds a worktree to a repository, and gives its path. */
  async worktree(repo: string, name: string) {
    const path = join(this.dir, name);
    await this.git(repo, "worktree", "add", "-q", path);
    return path;
  }

  async [Symbol.asyncDispose]() {
    await this.#cleanups.disposeAsync();
  }
}
