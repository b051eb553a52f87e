import type { ItemsEdit, Json } from "./plan.ts";

/** Adds to a list of what may run unasked: the rules for c2c's commands and, if it has them, for its MCP tools. */
export function allowEdit(at: string[], { commands, tools = [] }: { commands: Json[]; tools?: Json[] }): ItemsEdit {
  return { type: "items", at, items: [...commands, ...tools], isPermission: true, signature: commands };
}
