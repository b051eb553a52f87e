import type { HookCall } from "../../delivery/client.ts";
import { NO_INBOX, takesOwnMail } from "../../delivery/subagent.ts";
import { isPreApprovedScript } from "../../install/pre_approved_script.ts";
import { readText } from "../../platform/files.ts";
import { type Row, text } from "../../platform/rows.ts";
import { projectSettings, qwenFolder } from "./mod.ts";

const ASKS_ABOUT_C2C = /"ask"\s*:\s*\[[^\]]*"(Bash|Shell|run_shell_command)("|\((c2c\b|\*\)))/;

/**
 * What a hook says of a shell command, if anything. A hook approves c2c's commands, since a rule in `permissions.allow`
 * would also let through `c2c list >FILE`, `c2c list "$(COMMAND)"` and `PATH=. c2c list`.
 */
export function permissionFor({ payload, env }: HookCall): object | undefined {
  const script = payload.tool_name === "run_shell_command" && text({ ...payload.tool_input as Row }, "command") || "";
  if (payload.hook_event_name === "PreToolUse") {
    const isRefused = payload.agent_id && takesOwnMail(script);
    return isRefused ? { permissionDecision: "deny", permissionDecisionReason: NO_INBOX } : undefined;
  }
  // The person's deny rules come before this hook, but its answer would outrank their ask rules.
  const settings = [`${qwenFolder(env)}/settings.json`, projectSettings(env) ?? []].flat();
  const isAllowed = isPreApprovedScript(script) && !settings.some((path) => ASKS_ABOUT_C2C.test(readText(path) ?? ""));
  return isAllowed ? { decision: { behavior: "allow" } } : undefined;
}
