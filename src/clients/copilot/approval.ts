import type { HookCall } from "../../delivery/client.ts";
import { NO_INBOX, takesOwnMail } from "../../delivery/subagent.ts";
import { isPreApprovedScript } from "../../install/pre_approved_script.ts";
import { parsePid, processField } from "../../platform/processes.ts";
import { type Row, text } from "../../platform/rows.ts";

const DENIES_C2C = /(^|[=,])shell($|,|\((c2c\b|\*|\)))/;

/**
 * The answer to a `permissionRequest` hook, if c2c has one. Copilot CLI's own rules can allow only all of c2c's
 * commands or none.
 */
export function permissionFor({ payload, env }: HookCall): object | undefined {
  const script = payload.toolName === "bash" ? text({ ...payload.toolInput as Row }, "command") ?? "" : "";
  if (payload.agentId && takesOwnMail(script)) return { behavior: "deny", message: NO_INBOX };
  return isPreApprovedScript(script) && !isDenied(parsePid(env("C2C_MCP_CLIENT_PID")))
    ? { behavior: "allow" }
    : undefined;
}

/** Whether the person's `--deny-tool` may cover c2c. A hook's answer would outrank it. */
function isDenied(pid: number | undefined): boolean {
  // A table of processes has only the start of a command line, and a long prompt may come first.
  const words = pid ? processField(pid, "command").split(/\s+/) : [];
  let option = "";
  return words.some((word) => {
    if (word.startsWith("-")) option = word.split("=")[0]!;
    return option === "--deny-tool" && DENIES_C2C.test(word);
  });
}
