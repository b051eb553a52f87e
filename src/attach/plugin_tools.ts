import { catalogOf, coreOf, MORE } from "../client_api/core_tools.ts";
import type { Tool } from "../install/tool.ts";
import type { Call } from "../operations/operation.ts";
import type { Toolbox, ToolResult } from "../operations/tools.ts";
import { settingsFor } from "../store/settings.ts";
import { StoreError } from "../store/store_errors.ts";
import { escapeUntrusted } from "../util/escape.ts";
import * as v from "../util/schema.ts";

/** A model's call of a tool. */
export interface ToolCall {
  name: string;
  arguments: Record<string, unknown>;
}

const ARGUMENTS = v.record(v.string(), v.unknown());
// Models also give the arguments as JSON text, or beside the name.
const INNER_CALL = v.looseObject({
  name: v.nullish(v.string(), ""),
  arguments: v.nullish(v.union([ARGUMENTS, v.pipe(v.string(), v.parseJson(), ARGUMENTS)]), {}),
});

/** The tools that a plugin is to offer: the core, unless the user has chosen all of them. */
export function offeredTools(call: Call, { tools }: Toolbox): readonly Tool[] {
  try {
    if (settingsFor(call.store).tools === "all") return tools;
  } catch (error) {
    // A plugin asks only once, so it gets tools even while the store cannot be read.
    if (!(error instanceof StoreError)) throw error;
  }
  return coreOf(tools);
}

/** Runs a tool for a plugin's model. A harness never asks before `more`, so that runs only what needs no approval. */
export function runPluginTool(call: Call, toolbox: Toolbox, asked: ToolCall): ToolResult | Promise<ToolResult> {
  if (asked.name !== MORE) return toolbox.run(call, asked.name, { args: asked.arguments, isBrief: true });
  const inner = v.safeParse(INNER_CALL, asked.arguments);
  if (!inner.success) return refusal("Give name as text, and arguments as an object");
  const { name: typed, arguments: args, ...beside } = inner.output, name = typed.replace(/^c2c_/, "");
  if (!name && Object.keys({ ...beside, ...args }).length > 0) return refusal("Give the name of the tool to run");
  if (!name) return { text: catalogOf(toolbox.tools.filter((tool) => tool.isPreApproved)), isError: false };
  if (toolbox.tools.some((tool) => tool.name === name && !tool.isPreApproved)) {
    return refusal(`${name} needs your user's approval, so c2c_more does not run it: \`c2c help\` shows its command`);
  }
  return toolbox.run(call, name, { args: { ...beside, ...args }, isBrief: true });
}

function refusal(text: string): ToolResult {
  return { text: escapeUntrusted(text), isError: true };
}
