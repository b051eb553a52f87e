import type { KnownClient } from "../../operations/operation.ts";

/** pi. */
export const pi: KnownClient = {
  name: "pi",
  title: "pi",
  processNames: ["pi"],
  sharesItsPrefix: true,
  isShellOf: (env) => env("PI_SESSION_ID") !== undefined,
  sessionId: ({ env }) => env("PI_SESSION_ID") && `pi-${env("PI_SESSION_ID")}`,
  shellOutputLimit: 10_000,
  hasPollingPlugin: true,
};
