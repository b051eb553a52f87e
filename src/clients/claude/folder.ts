import type { Env } from "../../platform/env.ts";

/** Claude Code's own folder. */
export function claudeFolder(env: Env): string {
  return env("CLAUDE_CONFIG_DIR") ?? `${env("HOME") ?? ""}/.claude`;
}
