import type { McpPush } from "../../client_api/mcp_push.ts";
import { isOn } from "../../platform/env.ts";
import { processField } from "../../platform/processes.ts";

const LAUNCH_FLAG = /\s--(dangerously-load-development-)?channels[ =].*\bc2c\b/;

/** Claude Code's channels. */
export const channel: McpPush = {
  capability: "claude/channel",
  isChosen({ env }) {
    const choice = env("C2C_MCP_CHANNEL_DELIVERY");
    if (choice !== undefined) return isOn(choice);
    return LAUNCH_FLAG.test(processField(Deno.ppid, "command"));
  },
  notification: (content, meta) => ({ method: "notifications/claude/channel", params: { content, meta } }),
};
