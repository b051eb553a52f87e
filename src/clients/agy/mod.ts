import type { KnownClient } from "../../operations/operation.ts";

/** Antigravity's command line. */
export const agy: KnownClient = {
  name: "agy",
  title: "agy",
  processNames: ["agy"],
  isShellOf: (env) => ["CONVERSATION_ID", "HOOK_EVENT", "LS_ADDRESS"].some((name) => env(`ANTIGRAVITY_${name}`)),
  sessionId: ({ env }) => env("ANTIGRAVITY_CONVERSATION_ID"),
  shellOutputLimit: 10_000,
};
