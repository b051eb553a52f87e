import type { Env } from "../platform/env.ts";
import { selfCommand } from "../platform/self.ts";
import { dirname } from "../util/paths.ts";

/** The folder and the whole environment of the demo's processes. */
export interface Place {
  cwd: string;
  env: Record<string, string>;
}

/** Something that the demo saw happen. */
export interface DemoStep {
  /** Since the first step of its act. */
  ms: number;
  what: string;
}

/** No process of the demo runs for longer. */
export const TIMEOUT_MS = 60_000;

/** Makes a throwaway home, which `cleanup` removes. */
export function throwawayHome(env: Env, cleanup: AsyncDisposableStack): Place {
  const home = Deno.makeTempDirSync({ prefix: "c2c-demo-" });
  cleanup.defer(() => Deno.remove(home, { recursive: true }));
  // HOME itself stays: run from source, Deno must still find its packages there.
  const inherited = ["PATH", "HOME", "DENO_DIR", "XDG_CACHE_HOME", "NPM_CONFIG_REGISTRY"]
    .flatMap((name) => env(name) ? [[name, env(name)!]] : []);
  return {
    cwd: home,
    env: {
      ...Object.fromEntries(inherited),
      C2C_STATE_HOME: home,
      C2C_SESSIONS_BROKER_ROOT: `${home}/sessions`,
      // The temporary folder may be inside a repository, whose watcher is not to be started.
      GIT_CEILING_DIRECTORIES: dirname(home),
    },
  };
}

/** This c2c, to be run in a place with its output piped. */
export function c2cIn({ cwd, env }: Place, args: readonly string[], stdin: "piped" | "null"): Deno.Command {
  const [program, ...first] = selfCommand();
  return new Deno.Command(program!, {
    args: [...first, ...args],
    cwd,
    clearEnv: true,
    env,
    stdin,
    stdout: "piped",
    stderr: "inherit",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
}

/** The steps of an act, each of which is told as it is added. */
export class Steps {
  readonly all: DemoStep[] = [];
  #start?: number;

  constructor(readonly tell: (line: string) => void) {}

  /** Adds what happened at a time, in seconds since the epoch. */
  add(seconds: number, what: string): void {
    const ms = Math.round((seconds - (this.#start ??= seconds)) * 1000);
    this.all.push({ ms, what });
    this.tell(`${String(ms).padStart(5)} ms  ${what}`);
  }
}
