import { ANY_OWNER, spawnGit, withoutRepository } from "../../platform/git.ts";
import { fromBytes, toBytes } from "./_bytes.ts";
import { GIT_TIMEOUT_MS } from "./limits.ts";

/** How to run one command. Its input and its output have one character for each byte. */
export interface RunOptions {
  input?: string;
  env?: Record<string, string>;
  /** The highest exit code that is an answer, and no failure. */
  maxCode?: number;
  signal?: AbortSignal;
}

/** Runs git, in a place and with settings that are already chosen, and gives what it prints. */
export type Git = (args: readonly string[], options?: RunOptions) => Promise<string>;

/** A run of git that failed. Its message is git's own. */
export class GitFailure extends Error {}

// A partial clone fetches what it lacks, by a program that its config names. Before 2.39.4, git knows only the second.
const OFFLINE = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "", GIT_OPTIONAL_LOCKS: "0", LC_ALL: "C" };
const MAX_AT_ONCE = 4;

/** Starts the gits of one finder, a few at a time. */
export class GitRunner {
  /** Ends those of the present check. */
  signal?: AbortSignal;
  readonly #inherited: Record<string, string>;
  readonly #waiting: (() => void)[] = [];
  readonly #unfinished = new Set<Promise<string>>();
  #running = 0;

  constructor(env: Record<string, string> = Deno.env.toObject()) {
    this.#inherited = withoutRepository(env);
  }

  /** Git in the user's own repository. It is only for commands that read refs or settings, which run no program. */
  inRepository(folder: string): Git {
    return this.#git(folder, ANY_OWNER, this.#inherited);
  }

  /** Git that reads no config file of the user's, and so knows of no program to run. */
  isolated(folder: string, { settings, env }: { settings: readonly string[]; env: Record<string, string> }): Git {
    const kept = Object.entries(this.#inherited).filter(([name]) => !/^GIT_(?!EXEC_PATH$)/.test(name));
    const unconfigured = { GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null", GIT_LITERAL_PATHSPECS: "1" };
    const args = settings.flatMap((setting) => ["-c", setting]);
    return this.#git(folder, args, { ...Object.fromEntries(kept), ...unconfigured, ...env });
  }

  /** Waits for the gits that a failure has left running. */
  async settle(): Promise<void> {
    while (this.#unfinished.size > 0) await Promise.allSettled(this.#unfinished);
  }

  #git(folder: string, first: readonly string[], env: Record<string, string>): Git {
    return (args, options = {}) => {
      const run = this.#run(folder, [...first, ...args], { ...options, env: { ...env, ...OFFLINE, ...options.env } });
      this.#unfinished.add(run);
      return run.finally(() => this.#unfinished.delete(run));
    };
  }

  async #run(folder: string, args: string[], { input, env = {}, maxCode = 0, signal }: RunOptions): Promise<string> {
    const signals = [this.signal ?? [], signal ?? []].flat();
    if (this.#running < MAX_AT_ONCE) this.#running++;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    // `AbortSignal.any` would leave something behind, for every run, on a signal that lasts for days.
    const own = new AbortController(), cancel = (): void => own.abort(signals.find((each) => each.aborted)?.reason);
    const timer = setTimeout(
      () => own.abort(new GitFailure(`no answer in ${GIT_TIMEOUT_MS / 1000} s`)),
      GIT_TIMEOUT_MS,
    );
    for (const each of signals) each.addEventListener("abort", cancel);
    try {
      for (const each of signals) each.throwIfAborted();
      const bytes = input === undefined ? undefined : toBytes(input);
      const { code, stdout, stderr } = await spawnGit(folder, { args, env, input: bytes, signal: own.signal });
      // Git also exits with 1 for some failures.
      if (code > maxCode || (code > 0 && stdout.length === 0 && stderr)) throw new GitFailure(reasonIn(stderr, code));
      return fromBytes(stdout);
    } finally {
      clearTimeout(timer);
      for (const each of signals) each.removeEventListener("abort", cancel);
      const next = this.#waiting.shift();
      if (next) next();
      else this.#running--;
    }
  }
}

function reasonIn(stderr: string, code: number): string {
  const reason = /^(?:fatal|error): (.+)/m.exec(stderr)?.[1] ?? stderr.trim().split("\n")[0];
  return reason?.slice(0, 300) || `exit code ${code}`;
}
