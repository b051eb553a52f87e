import { messageOf, UserError } from "../util/errors.ts";

// This script makes the client and the supervisor behave as one job in the user's shell. The supervisor writes it a
// line on each SIGCHLD: if the client has suspended itself, the script suspends the supervisor too. The end of input
// means that the supervisor is gone, and the script then ends the client. It is a separate process because running `ps`
// from the supervisor would raise another SIGCHLD. Ctrl-Z suspends both and `fg` may come at any moment, so the script
// acts only if the client stays stopped while the supervisor runs.
const TETHER = `born() { ps -o lstart= -p "$1"; }
client=$(born "$1"); supervisor=$(born "$2")
same() { [ -n "$2" ] && [ "$(born "$1")" = "$2" ]; }
stopped() { case $(ps -o stat= -p "$1") in T*) ;; *) return 1 ;; esac; }
while read -r _; do
  stopped "$1" && same "$2" "$supervisor" && ! stopped "$2" && stopped "$1" && kill -STOP "$2"
done
same "$1" "$client" && kill -TERM "$1" && kill -CONT "$1"
tries=50; while [ $tries -gt 0 ] && same "$1" "$client"; do sleep 0.1; tries=$((tries - 1)); done
same "$1" "$client" && kill -KILL "$1"`;

/** A client on the supervisor's own terminal, in its process group, as if the person had started it. */
export class Foreground {
  /** Its exit code, which for a death by signal is 128 plus that signal's number. */
  readonly exited: Promise<number>;
  readonly #child: Deno.ChildProcess;

  constructor([program, ...args]: readonly string[], options: { cwd: string; env: Record<string, string> }) {
    const streams = { stdin: "inherit", stdout: "inherit", stderr: "inherit" } as const;
    try {
      this.#child = new Deno.Command(program!, { args, ...options, clearEnv: true, ...streams }).spawn();
    } catch (cause) {
      throw new UserError(`Cannot start "${program}": ${messageOf(cause)}. Check that it runs by itself`, { cause });
    }
    this.exited = this.#tetherUntilExit();
  }

  get pid(): number {
    return this.#child.pid;
  }

  /** Signals the client, unless it has ended. Until a child is reaped, no other process can have its pid. */
  signal(name: Deno.Signal): void {
    try {
      this.#child.kill(name);
    } catch (error) {
      if (!(error instanceof TypeError || error instanceof Deno.errors.NotFound)) throw error;
    }
  }

  /** Asks the client to exit, and kills it after `graceMs`. */
  async end(graceMs: number): Promise<void> {
    this.signal("SIGTERM");
    this.signal("SIGCONT");
    const timer = setTimeout(() => this.signal("SIGKILL"), graceMs);
    await this.exited.finally(() => clearTimeout(timer));
  }

  async #tetherUntilExit(): Promise<number> {
    const args = ["-c", TETHER, "c2c-tether", `${this.pid}`, `${Deno.pid}`];
    const tether = new Deno.Command("/bin/sh", { args, detached: true, stdin: "piped", stdout: "null", stderr: "null" })
      .spawn();
    const input = tether.stdin.getWriter();
    const onChange = (): void => void input.write(new Uint8Array([10])).catch(() => {});
    Deno.addSignalListener("SIGCHLD", onChange);
    onChange();
    const { code } = await this.#child.status;
    Deno.removeSignalListener("SIGCHLD", onChange);
    await input.close().catch(() => {}); // Somebody may have killed it.
    await tether.status;
    return code;
  }
}
