import type { Context } from "../identity/context.ts";

/** A client's way of letting an MCP server start a turn. It is never proof of delivery. */
export interface McpPush {
  /** What the server declares under `capabilities.experimental`. */
  capability: string;
  /** Whether this session was started with it switched on. */
  isChosen(call: Context): boolean;
  notification(text: string, meta: Record<string, string>): { method: string; params: Record<string, unknown> };
}
