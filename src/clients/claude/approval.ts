import type { HookCall } from "../../delivery/client.ts";
import { PRE_APPROVED_COMMANDS } from "../../install/pre_approved.ts";
import { isPreApprovedScript } from "../../install/pre_approved_script.ts";
import { readText } from "../../platform/files.ts";
import { isRow, text } from "../../platform/rows.ts";
import { claudeFolder } from "./folder.ts";

/** The permission rule that lets one of c2c's commands run unasked. */
export function allowRule(command: string): string {
  return `Bash(c2c ${command} *)`;
}

/**
 * Whether a tool call is nothing but a c2c command that a rule allows. Claude Code asks in spite of the rule if a quoted
 * here-document holds `{"`, a backslash before a space or the like, though no shell reads it.
 */
export function isAllowedByRule({ payload, env }: HookCall): boolean {
  const input = payload.tool_input;
  if (payload.tool_name !== "Bash" || !isRow(input) || input.dangerouslyDisableSandbox) return false;
  // The person may have taken rules out.
  const rules = JSON.parse(readText(`${claudeFolder(env)}/settings.json`) ?? "{}").permissions?.allow;
  const allowed = PRE_APPROVED_COMMANDS.filter((command) => Array.isArray(rules) && rules.includes(allowRule(command)));
  return isPreApprovedScript(text(input, "command") ?? "", allowed);
}
