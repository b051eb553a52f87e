import { resolveIn } from "../platform/current_folder.ts";
import type { Env } from "../platform/env.ts";
import { namesIn } from "../platform/files.ts";
import type { BrokerPlace } from "../store/brokers.ts";
import { dirname, isWithin } from "../util/paths.ts";

/** The name of {@link Roots.protected} in the home folder. */
export const PROTECTED_FOLDER = ".c2c-protected";

/** What a command line says about which broker to use. */
export interface BrokerChoice {
  root?: string;
  crossRepo?: boolean;
}

/** Where c2c keeps things, as the environment has it. */
export class Roots {
  /** The folder of the user's one store. */
  readonly stateHome: string;
  /** The root of the machine-wide broker. A plugin computes this too, so `C2C_STATE_HOME` does not move it. */
  readonly sessions: string;
  /** The folder that no client's sandbox is given to write. There is none without a home, or inside a broker's root. */
  readonly protected?: string;
  /** The root that a flag or a variable names, in place of the repository's. */
  readonly named?: string;
  /** A `C2C_MCP_BROKER_ROOT` that was passed over for being in upstream's first layout. */
  readonly obsolete?: string;

  constructor(env: Env, cwd: string | undefined, choice: BrokerChoice = {}) {
    const home = env("HOME");
    const usual = resolveIn(cwd, home ? `${home}/.c2c` : `${env("XDG_STATE_HOME") ?? "/tmp"}/c2c`);
    const moved = env("C2C_STATE_HOME");
    this.stateHome = moved ? resolveIn(cwd, `${moved}/c2c`) : usual;
    this.sessions = resolveIn(cwd, env("C2C_SESSIONS_BROKER_ROOT") ?? `${usual}/sessions/broker`);
    const variable = env("C2C_MCP_BROKER_ROOT");
    const chosen = choice.root?.trim() || (choice.crossRepo ? this.sessions : undefined);
    if (!chosen && variable?.includes(".git/c2c/mcp")) this.obsolete = variable;
    const named = chosen ?? (this.obsolete ? undefined : variable);
    this.named = named && resolveIn(cwd, named);
    const guarded = home && resolveIn(cwd, `${home}/${PROTECTED_FOLDER}`);
    const isExposed = [this.stateHome, this.sessions, this.named].some((root) =>
      root && guarded && isWithin(guarded, root)
    );
    this.protected = isExposed ? undefined : guarded;
  }

  /** The folder of the store in use. A broker root outside the usual layout (an `island`) has a store of its own. */
  get storeFolder(): string {
    return this.named && this.placeOf(this.named).kind === "island" ? this.named : this.stateHome;
  }

  /** The root of the repository with this fingerprint. */
  ofRepository(fingerprint: string): string {
    return `${this.stateHome}/repos/${fingerprint}/broker`;
  }

  /** What kind of broker a root is. */
  placeOf(root: string): BrokerPlace {
    if (root === this.sessions) return { root, kind: "sessions" };
    const isRepository = root.endsWith("/broker") && dirname(dirname(root)) === `${this.stateHome}/repos`;
    return { root, kind: isRepository ? "repo" : "island" };
  }

  /** Every root on the disk whose broker belongs in the store in use. */
  all(): BrokerPlace[] {
    if (this.storeFolder !== this.stateHome) return [this.placeOf(this.storeFolder)];
    const repositories = namesIn(`${this.stateHome}/repos`).filter((name) => !name.startsWith("."));
    return [...repositories.map((name) => this.ofRepository(name)), this.sessions].map((root) => this.placeOf(root));
  }
}
