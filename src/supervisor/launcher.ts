import type { Client } from "../delivery/client.ts";
import type { Context } from "../identity/context.ts";
import type { Peer } from "../store/peers.ts";

/**
 * What a client supplies so that c2c can run it as a managed instance. That gives it `c2c start NAME`, `new NAME`,
 * `resume NAME ALIAS` and a bare `c2c NAME`.
 */
export interface Launcher {
  /** Its program, sought on the PATH unless `--bin` names another. */
  program: string;
  /** Options of `c2c start` for this client alone. */
  flags?: Record<string, LaunchFlag>;
  /** What `--trust-folder` and `--allow-edits` do on this client, each in a short phrase for a person to approve. */
  grants: { trust: string; edits: string };
  /** It gives each run c2c's plugin where that is not installed. */
  lendsPlugin?: boolean;
  /** Comes before the instance's name in its session id. */
  sessionIdPrefix?: string;
  /** Readies one run. It is called again at each restart, after all of the earlier run has ended. */
  prepare(request: LaunchRequest): Launch | Promise<Launch>;
  /** How mail reaches a running instance. By default `hooks+wake` with a receiver, else `hooks` once one has run. */
  describe?(instance: InstanceView): DeliveryMode | Promise<DeliveryMode>;
}

/** An option. With `value`, its name in the help, it takes one; without, it is a switch. */
export interface LaunchFlag {
  help: string;
  value?: string;
  /** A later start of the instance has it too. Any other counts for one command and its restarts. */
  isKept?: boolean;
}

/** What a launcher has asked to keep. It is stored in a private file, and outlasts restarts and `stop`. */
export type LaunchState = Record<string, string | undefined>;

/** One run that is about to begin. The peer is registered already, under the supervisor's pid until a hook reports. */
export interface LaunchRequest {
  /** Acts as the instance's peer, and has the scrubbed environment. */
  context: Context<Client>;
  peer: Peer;
  /** A private folder of this instance. */
  folder: string;
  /** The absolute path of the client's program. */
  program: string;
  /** What the person gave after `--`. */
  args: readonly string[];
  model?: string;
  /** The kickoff prompt. A restart has none. */
  prompt?: string;
  /** This run follows another of the same command. */
  isRestart: boolean;
  /** An earlier run had these `args`, so a conversation that they select may be out of date. */
  repeatsArgs: boolean;
  /** The client is not to ask whether its folder is trusted. */
  trustFolder: boolean;
  /** The client is to edit files in its folder without asking, and to gain nothing wider. */
  allowEdits: boolean;
  /** What was given for {@link Launcher.flags}. */
  flags: Record<string, string | boolean | undefined>;
  /** The conversation to go on with: absent for `new`, `--new-session` and a first start. */
  resume?: {
    /** The client's id for the session, as its hooks or plugin last reported it. */
    nativeId?: string;
    state: LaunchState;
  };
  /** The whole environment of the client and its helpers. It has this instance's identity, and no outer agent's. */
  env: Record<string, string>;
  /** Aborts as the run ends. */
  signal: AbortSignal;
  /** Starts a side process, away from the terminal. It ends with the run, even if the supervisor is killed. */
  startHelper(command: readonly string[], options?: { env?: Record<string, string> }): Helper;
  /** Merges `changes` into the instance's state, at any time during the run. */
  remember(changes: LaunchState): void;
  /** Tells the person something, such as a fallback. Only for `prepare`: afterwards the screen is the client's. */
  note(text: string): void;
}

/** A side process. */
export interface Helper {
  /** Resolves when it has ended. */
  ended: Promise<void>;
  /** What it has printed so far, on both streams. */
  output(): string;
  /** The first match in its output; `undefined` if it ends, or the time runs out, before there is one. */
  waitFor(pattern: RegExp, timeoutMs: number): Promise<RegExpExecArray | undefined>;
  /** Ends it and all that it started. Safe to repeat. */
  stop(): Promise<void>;
}

/** How to run the client on the terminal. */
export interface Launch {
  /** All its arguments, the person's included. */
  args: string[];
  /** Added to {@link LaunchRequest.env}. */
  env?: Record<string, string>;
  /** Runs beside the client until the request's signal aborts. A failure is logged, and does not end the run. */
  accompany?(client: { pid: number }): Promise<void>;
  /**
   * Asks the client whether a turn is running, in place of what its hooks have reported. `restart` without `--force`
   * exits 2 if so, and exits 3 if this call times out.
   */
  isBusy?(): boolean | Promise<boolean>;
}

/** A running instance, as `instances`, `status` and `doctor` see it from another process. */
export interface InstanceView {
  context: Context<Client>;
  peer: Peer;
  state: LaunchState;
}

/** What `instances --json` adds to an instance's row, such as `app_server_status`. */
export interface DeliveryMode {
  delivery_mode: string;
  [field: string]: string | undefined;
}
