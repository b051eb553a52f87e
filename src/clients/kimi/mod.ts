import { forEachRow, text } from "../../broker/upstream/rows.ts";
import type { Env } from "../../env.ts";
import type { Surroundings } from "../../identity/client_identity.ts";
import type { KnownClient } from "../../operations/operation.ts";

function folder(env: Env): string {
  return env("KIMI_CODE_HOME") ?? `${env("HOME") ?? ""}/.kimi-code`;
}

function newestSessionHere({ env, cwd }: Surroundings): string | undefined {
  let newest: string | undefined;
  forEachRow(`${folder(env)}/session_index.jsonl`, (row) => {
    if (row.workDir === cwd) newest = text(row, "sessionId") ?? newest;
    return true;
  });
  return newest;
}

/** Kimi Code. It marks its shells in no way, so only `C2C_MCP_CLIENT_TYPE` selects it. */
export const kimi: KnownClient = {
  name: "kimi",
  title: "Kimi",
  processNames: ["kimi"],
  isShellOf: () => false,
  sessionId: (surroundings) => surroundings.env("KIMI_SESSION_ID") ?? newestSessionHere(surroundings),
  folder,
  shellOutputLimit: 10_000,
};
