import { shellCommand } from "../util/shell.ts";
import { ensureSigchldHandler } from "./children.ts";
import { exists, stampOf } from "./files.ts";
import { selfCommand } from "./self.ts";

/** What a process leaves to the one that takes its place. */
export interface HandoffState {
  /** The value that `takeHandoffState` returns in the new process. */
  state?: unknown;
  /** The new process's standard input. */
  input?: Iterable<string> | AsyncIterable<string>;
}

/** How a process is bound to whoever started it. */
export interface ParentOptions {
  /** Nobody waits for this process, so it need not wait for its successor. */
  detached?: boolean;
  /** It goes on when its parent has gone, as under `nohup`. */
  outlivesParent?: boolean;
}

const STATE_VARIABLE = "C2C_INHERITANCE";
const PIDS_VARIABLE = "C2C_SUCCESSION";
// The command is in a variable, so that `ps` does not show a second c2c. The shell ends with the process it serves.
const STAND_BY = `IFS= read -r ${STATE_VARIABLE} && export ${STATE_VARIABLE} ${PIDS_VARIABLE}="$1 $$" && ` +
  'eval "exec $C2C_SUCCESSOR"';
const FORWARDED_SIGNALS = ["SIGTERM", "SIGINT", "SIGHUP"] as const;
const PARENT_CHECK_MS = 500;
// A package manager may remove the old program a moment before it writes the new one.
const REMOVAL_GRACE_MS = 5000;
const REMOVAL_CHECK_MS = 1000;

/** Gives a check, which costs one `stat`, of whether another c2c has since been put in this one's place. */
export function watchForUpgrade(): () => boolean {
  const path = selfCommand().at(-1)!;
  const first = stampOf(path);
  let isReplaced = false;
  return () => isReplaced ||= (stampOf(path) ?? first) !== first; // A missing program is not an upgrade.
}

/** Gives a check, which costs one `stat`, of whether this c2c has been deleted, and no other put in its place. */
export function watchForRemoval(): () => boolean {
  const path = selfCommand().at(-1)!;
  let missingSince = Infinity;
  return () => {
    missingSince = isMissing(path) ? Math.min(missingSince, performance.now()) : Infinity;
    return performance.now() - missingSince > REMOVAL_GRACE_MS;
  };
}

/** {@link watchForRemoval} as an abort signal, for a process that has no timer loop of its own. */
export function removalSignal(): AbortSignal {
  const removed = new AbortController(), isRemoved = watchForRemoval();
  Deno.unrefTimer(Number(setInterval(() => isRemoved() && removed.abort(), REMOVAL_CHECK_MS)));
  return removed.signal;
}

function isMissing(path: string): boolean {
  try {
    return !exists(path);
  } catch {
    return false; // A sandbox that hides the program does not show that it has gone.
  }
}

/** The state that this process's predecessor left it, if it has one. It is given once. */
export function takeHandoffState<State>(): State | undefined {
  const text = Deno.env.get(STATE_VARIABLE);
  Deno.env.delete(STATE_VARIABLE);
  return text ? JSON.parse(text) ?? undefined : undefined;
}

/** Whether this process is a successor whose predecessor should have stayed as its parent, but has exited. */
export function hasLostPredecessor(): boolean {
  // The variable includes the successor's pid, since the programs that a successor starts inherit it too.
  const [predecessor, successor] = Deno.env.get(PIDS_VARIABLE)?.split(" ").map(Number) ?? [];
  return successor === Deno.pid && Boolean(predecessor) && Deno.ppid !== predecessor;
}

/** Gives a check of whether the process that started this one has gone. */
export function watchParent(): () => boolean {
  const parent = Deno.ppid;
  return () => Deno.ppid !== parent || hasLostPredecessor();
}

/**
 * Runs one c2c command later, in whichever c2c is installed by then, with this process's stdout and stderr. A small
 * shell, started now, waits to run the command, so it works after the `run` permission is revoked.
 */
export class Successor {
  readonly #shell: Deno.ChildProcess;
  readonly #detached: boolean;
  readonly #shouldLeave: () => boolean;

  constructor(args: readonly string[], { detached = false, outlivesParent = false }: ParentOptions = {}) {
    this.#detached = detached;
    this.#shouldLeave = outlivesParent ? hasLostPredecessor : watchParent();
    ensureSigchldHandler();
    const env = { C2C_SUCCESSOR: shellCommand([...selfCommand(), ...args]) };
    const words = ["-c", STAND_BY, "c2c-standby", `${detached ? 0 : Deno.pid}`];
    this.#shell = new Deno.Command("/bin/sh", { args: words, env, stdin: "piped", detached }).spawn();
    if (detached) this.#shell.unref();
  }

  /**
   * Starts the successor, and returns the code that this process should exit with. Deno cannot `exec`, so unless it is
   * detached this process stays alive as the successor's parent, and forwards signals to it.
   */
  async takeOver({ state = null, input = [] }: HandoffState = {}): Promise<number> {
    // A failed write is ignored, since the successor's exit code reports the failure better.
    const fed = this.#feed(`${JSON.stringify(state)}\n`, input).catch(() => {});
    if (this.#detached) return await fed.then(() => 0);
    for (const signal of FORWARDED_SIGNALS) Deno.addSignalListener(signal, () => this.#shell.kill(signal));
    const orphaned = Promise.withResolvers<{ code: number }>();
    const timer = setInterval(() => this.#shouldLeave() && orphaned.resolve({ code: 0 }), PARENT_CHECK_MS);
    const { code } = await Promise.race([this.#shell.status, orphaned.promise]);
    clearInterval(timer);
    return code;
  }

  async #feed(firstLine: string, rest: Required<HandoffState>["input"]): Promise<void> {
    const writer = this.#shell.stdin.getWriter(), encoder = new TextEncoder();
    try {
      await writer.write(encoder.encode(firstLine));
      for await (const text of rest) await writer.write(encoder.encode(text));
    } finally {
      await writer.close();
    }
  }
}
