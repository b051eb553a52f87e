import type { Env } from "../platform/env.ts";
import { resolve } from "../util/paths.ts";

/** Where a user's relay settings and key are. */
export interface RelayFiles {
  config: string;
  identity: string;
}

/** The paths of the relay config and identity files, which are the same as upstream's. */
export function relayFiles({ env, cwd }: { env: Env; cwd: string }): RelayFiles {
  const usual = `${env("HOME") ?? ""}/.config`;
  const config = env("C2C_RELAY_CONFIG") ?? `${env("C2C_MCP_BROKER_ROOT") ?? `${usual}/c2c`}/relay.json`;
  return {
    config: resolve(cwd, config),
    identity: resolve(cwd, `${env("XDG_CONFIG_HOME") ?? usual}/c2c/identity.json`),
  };
}
