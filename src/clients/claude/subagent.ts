import type { HookCall } from "../../delivery/client.ts";
import { isRow, text } from "../../platform/rows.ts";

/** The MCP tools that take the caller's mail. */
export const INBOX_TOOLS: readonly string[] = ["mcp__c2c__poll_inbox", "mcp__c2c__ack_inbox"];

/** What a subagent is told in place of its parent's mail. */
export const NO_INBOX = "A subagent has no inbox: that mail is for the session that started you";

const QUOTED_TEXT = /'[^']*'|"[^"]*"/g;
const INBOX_COMMAND = /\bc2c +(?:poll|wait|ack)-inbox\b([^;&|\n]*)/g;
const PEEKS_OR_NAMES_AN_INBOX = / (--peek|--alias|--session-id|-[pas])\b/;

/**
 * Whether a subagent's tool call would take its parent's mail. A subagent's shell has its parent's variables, so only
 * the hook before the call can tell. This catches a model's mistake, and is no defence against a disguised command.
 */
export function takesParentsMail({ payload }: HookCall): boolean {
  if (!text(payload, "agent_id")) return false;
  if (payload.tool_name !== "Bash") return INBOX_TOOLS.includes(text(payload, "tool_name") ?? "");
  const script = (isRow(payload.tool_input) && text(payload.tool_input, "command")) || "";
  // A message's text may mention these commands.
  const commands = script.split("<<", 1)[0]!.replace(QUOTED_TEXT, "");
  return !commands.includes("C2C_MCP_SESSION_ID=") &&
    commands.matchAll(INBOX_COMMAND).some(([, flags]) => !PEEKS_OR_NAMES_AN_INBOX.test(flags!));
}
