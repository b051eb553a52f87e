// The one place that names the MCP library.
export { Server } from "@modelcontextprotocol/sdk/server";
// @ts-types="@modelcontextprotocol/sdk/types"
export {
  CallToolRequestSchema,
  ErrorCode,
  JSONRPCMessageSchema,
  ListToolsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
export type { CallToolResult, JSONRPCMessage, ToolAnnotations } from "@modelcontextprotocol/sdk/types";
export type { Transport } from "@modelcontextprotocol/sdk/shared/transport";
