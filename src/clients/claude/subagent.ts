import type { HookCall } from "../../delivery/client.ts";
import { takesOwnMail } from "../../delivery/subagent.ts";
import { isRow, text } from "../../platform/rows.ts";

/** The MCP tools that take the caller's mail. */
export const INBOX_TOOLS: readonly string[] = ["mcp__c2c__poll_inbox", "mcp__c2c__ack_inbox"];

/**
 * Whether a subagent's tool call would take its parent's mail. A subagent's shell has its parent's variables, so only
 * the hook before the call can tell.
 */
export function takesParentsMail({ payload }: HookCall): boolean {
  if (!text(payload, "agent_id")) return false;
  if (payload.tool_name !== "Bash") return INBOX_TOOLS.includes(text(payload, "tool_name") ?? "");
  return takesOwnMail((isRow(payload.tool_input) && text(payload.tool_input, "command")) || "");
}
