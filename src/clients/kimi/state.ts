import { type Env, isOn } from "../../platform/env.ts";
import type { Peer } from "../../store/peers.ts";

/** What each hook notes about its session. */
export interface SessionState {
  /** The folder with the logs of its agents. */
  agents?: string;
  /** The length of the main agent's log when the hook ran. The hook's output is logged after this offset. */
  loggedBytes?: number;
  /** {@link mayType} for the session's own environment, which a receiver that `doctor` starts does not have. */
  mayType?: boolean;
}

/** The notes on a peer's session. */
export function stateOf(peer: Peer): SessionState {
  return JSON.parse(peer.clientState ?? "{}");
}

/** Whether the environment lets c2c type into Kimi's pane. */
export function mayType(env: Env): boolean {
  return isOn(env("C2C_KIMI_TMUX_COMPOSER_WAKE") ?? "1");
}
