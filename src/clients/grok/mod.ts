import { forEachRow, number, text } from "../../broker/upstream/rows.ts";
import { type Env, isOn } from "../../env.ts";
import type { Surroundings } from "../../identity/client_identity.ts";
import type { KnownClient } from "../../operations/operation.ts";

function folder(env: Env): string {
  return env("GROK_HOME") ?? `${env("HOME") ?? ""}/.grok`;
}

/** The session that Grok lists for the nearest process above this one. */
function activeSession(surroundings: Surroundings): string | undefined {
  const sessions = new Map<number | undefined, string | undefined>();
  forEachRow(`${folder(surroundings.env)}/active_sessions.json`, (row) => {
    return Boolean(sessions.set(number(row, "pid"), text(row, "session_id")));
  });
  return sessions.size > 0 ? surroundings.ancestors().map(({ pid }) => sessions.get(pid)).find(Boolean) : undefined;
}

/** Grok Build. */
export const grok: KnownClient = {
  name: "grok",
  title: "Grok",
  processNames: ["grok"],
  isShellOf: (env) => env("GROK_SESSION_ID") !== undefined || isOn(env("GROK_AGENT")),
  sessionId: (surroundings) => surroundings.env("GROK_SESSION_ID") ?? activeSession(surroundings),
  folder,
  shellOutputLimit: 10_000,
};
