import type { Env } from "../../env.ts";
import type { KnownClient } from "../../operations/operation.ts";

function sessionIdIn(env: Env): string | undefined {
  return env("C2C_OPENCODE_SESSION_ID") ?? env("OPENCODE_SESSION_ID");
}

/** OpenCode. */
export const opencode: KnownClient = {
  name: "opencode",
  title: "OpenCode",
  processNames: ["opencode"],
  isShellOf: (env) => sessionIdIn(env) !== undefined,
  sessionId: ({ env }) => sessionIdIn(env),
  shellOutputLimit: 10_000,
};
