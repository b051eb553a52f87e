const GRACE_MS = 5000;
const KEPT_CHARACTERS = 500;

/** How to start a harness. */
export interface HarnessOptions {
  args: string[];
  cwd: string;
  env: Record<string, string>;
  /** With `piped`, the caller uses its input and output. */
  streams: "piped" | "null";
}

/** A harness in a process group of its own. Disposing of it kills the whole group. */
export class HarnessProcess implements AsyncDisposable {
  readonly child: Deno.ChildProcess;
  /** The end of what it has written to stderr. */
  stderrTail = "";

  constructor(program: string, { streams, ...options }: HarnessOptions) {
    const pipes = { stdin: streams, stdout: streams, stderr: "piped" } as const;
    this.child = new Deno.Command(program, { ...options, ...pipes, clearEnv: true, detached: true }).spawn();
    this.#listen();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#signal("SIGTERM");
    const killTimer = setTimeout(() => this.#signal("SIGKILL"), GRACE_MS);
    await this.child.status;
    clearTimeout(killTimer);
    this.#signal("SIGKILL");
  }

  async #listen(): Promise<void> {
    for await (const text of this.child.stderr.pipeThrough(new TextDecoderStream())) {
      this.stderrTail = (this.stderrTail + text).slice(-KEPT_CHARACTERS);
    }
  }

  #signal(signal: Deno.Signal): void {
    try {
      Deno.kill(-this.child.pid, signal);
    } catch (error) {
      // macOS gives PermissionDenied for a group in which only zombies are left.
      if (!(error instanceof Deno.errors.NotFound || error instanceof Deno.errors.PermissionDenied)) throw error;
    }
  }
}

/** Waits for `work`, but throws the signal's reason as soon as there is one. */
export async function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  const { promise, reject } = Promise.withResolvers<never>();
  const onAbort = (): void => reject(signal.reason);
  if (signal.aborted) onAbort();
  signal.addEventListener("abort", onAbort);
  try {
    return await Promise.race([work, promise]);
  } finally {
    signal.removeEventListener("abort", onAbort);
  }
}
