import type { ItemsEdit, Json } from "./plan.ts";

/** Adds to a client's list of what may run without approval: rules for c2c's commands and any for its MCP tools. */
export function allowEdit(at: string[], { commands, tools = [] }: { commands: Json[]; tools?: Json[] }): ItemsEdit {
  return { type: "items", at, items: [...commands, ...tools], isPermission: true, signature: commands };
}
