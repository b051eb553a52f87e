import type { Env } from "../../platform/env.ts";

/** Kimi's own folder. */
export function kimiFolder(env: Env): string {
  return env("KIMI_CODE_HOME") ?? `${env("HOME") ?? ""}/.kimi-code`;
}
