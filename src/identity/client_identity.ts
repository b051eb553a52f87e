import type { Env } from "../platform/env.ts";
import type { Process } from "../platform/processes.ts";

/** What a client may look at to tell which of its sessions is calling. */
export interface Environment {
  env: Env;
  cwd: string;
  /** The processes above this one, nearest first. Costs a run of `ps`. */
  ancestors(): Process[];
}

/** How to recognise a client and its sessions. Every start of c2c loads this, so it must stay small. */
export interface ClientIdentity {
  /** Its word on the command line, in `C2C_MCP_CLIENT_TYPE` and at the start of a generated alias. */
  name: string;
  /** Its name for people. */
  title: string;
  /** What its long-lived process is called. */
  processNames: readonly string[];
  /** Users may choose aliases that start with its name. */
  sharesItsPrefix?: boolean;
  /** Whether this environment is that of one of its shells. It must rest on positive evidence. */
  isShellOf(env: Env): boolean;
  /** For a client whose shells name no session: whether to look for the caller's session among ancestor processes. */
  mayBeShellOf?(env: Env): boolean;
  /** The session that one of its shells belongs to. */
  sessionId(environment: Environment): string | undefined;
  /** The client's pid, if the client passes it to its children in the environment. */
  agentPid?(env: Env): number | undefined;
  /** The ids of its sessions that may be running, as far as its files show. Every `list` asks, so it must be quick. */
  runningSessions?(env: Env): string[];
  /** The project's settings file, if its hooks must read that. */
  projectSettings?(env: Env): string | undefined;
  /** The local socket or file through which a receiver may wake it, and which that may then write. */
  wakeFile?(env: Env): string | undefined;
  /** Its own folder, which c2c may then read. */
  folder?(env: Env): string;
}
