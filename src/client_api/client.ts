import type { Client } from "../delivery/client.ts";
import type { Check } from "../doctor/check.ts";
import type { Installer } from "../install/plan.ts";
import type { MissionAdapter } from "../mission/adapter.ts";
import type { HeadlessAdapter } from "../supervisor/jobs/headless.ts";
import type { Launcher } from "../supervisor/launcher.ts";
import type { McpPush } from "./mcp_push.ts";

/** All that c2c knows of a client. */
export interface KnownClient extends Client {
  installer?: () => Promise<Installer>;
  launcher?: () => Promise<Launcher>;
  mcpPush?: () => Promise<McpPush>;
  mission?: () => Promise<MissionAdapter>;
  /** How it runs a job, with no terminal. Its program has the client's name. */
  headless?: () => Promise<HeadlessAdapter>;
  checks?: () => Promise<readonly Check[]>;
  /**
   * The variables that tell its child processes about its session, which a managed agent must not inherit. A final `*`
   * stands for any ending. A variable that satisfies `isShellOf` by itself need not be named.
   */
  identityVariables?: readonly string[];
}
