import type { KnownClient } from "../../operations/operation.ts";

/** Hermes. Its plugin names the session in `C2C_MCP_SESSION_ID`. */
export const hermes: KnownClient = {
  name: "hermes",
  title: "Hermes",
  processNames: ["hermes"],
  isShellOf: () => false,
  sessionId: () => undefined,
  shellOutputLimit: 10_000,
  hasPollingPlugin: true,
};
