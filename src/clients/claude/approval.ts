import type { HookCall } from "../../delivery/client.ts";
import { PRE_APPROVED_COMMANDS } from "../../install/pre_approved.ts";
import { readText } from "../../platform/files.ts";
import { isRow, text } from "../../platform/rows.ts";
import { claudeFolder } from "./folder.ts";

const FIRST_LINE = /^c2c((?: [\w@%+:,./-]+)+) <<'(\w+)'$/;
// A shell drops some control characters, and could then find the delimiter in a line that does not hold it.
// deno-lint-ignore no-control-regex
const CONTROL = /[\0-\x08\x0b-\x1f\x7f]/;

/** The permission rule that lets one of c2c's commands run unasked. */
export function allowRule(command: string): string {
  return `Bash(c2c ${command} *)`;
}

/**
 * Whether a tool call is nothing but an allowed c2c command and its quoted here-document. Claude Code
 * asks in spite of the rule if the text holds `{"`, a backslash before a space or the like, though no shell reads it.
 */
export function isAllowedHereDocument({ payload, env }: HookCall): boolean {
  const input = payload.tool_input;
  if (payload.tool_name !== "Bash" || !isRow(input) || input.dangerouslyDisableSandbox) return false;
  const script = text(input, "command") ?? "";
  const [first = "", ...rest] = script.replace(/\n$/, "").split("\n");
  const [, words = "", delimiter] = FIRST_LINE.exec(first) ?? [];
  const command = PRE_APPROVED_COMMANDS.find((command) => `${words} `.startsWith(` ${command} `));
  if (!command || CONTROL.test(script) || rest.pop() !== delimiter || rest.includes(delimiter!)) return false;
  // The person may have taken the rule out.
  const { permissions } = JSON.parse(readText(`${claudeFolder(env)}/settings.json`) ?? "{}");
  return Array.isArray(permissions?.allow) && permissions.allow.includes(allowRule(command));
}
