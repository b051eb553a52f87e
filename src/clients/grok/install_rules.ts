import { allowEdit } from "../../install/allow_list.ts";
import type { Edit, InstallOptions } from "../../install/plan.ts";
import { PRE_APPROVED_COMMANDS } from "../../install/pre_approved.ts";
import { MONITOR_COMMAND } from "./state.ts";

/** A permission rule in Grok's long form. */
export type Rule = { action: "allow"; tool: "bash" | "mcp"; pattern: string };

/** The rules that let messaging run unasked. */
export function rulesFor({ withMcp, tools }: InstallOptions): Rule[] {
  const commands = PRE_APPROVED_COMMANDS.map((command) => `c2c ${command}`);
  const patterns = [...commands.flatMap((command) => [exactly(command), `${command} *`]), exactly(MONITOR_COMMAND)];
  return [
    ...patterns.map((pattern): Rule => ({ action: "allow", tool: "bash", pattern })),
    ...tools.filter(({ isPreApproved }) => withMcp && isPreApproved)
      .map(({ name }): Rule => ({ action: "allow", tool: "mcp", pattern: `c2c__${name}` })),
  ];
}

/**
 * Adds rules in the form that the config uses. Once it has a list in the short form, Grok drops all of `rules`, denials
 * too, so c2c never starts such a list.
 */
export function rulesEdit(config: Record<string, unknown>, rules: Rule[]): Edit {
  const [commands, tools] = [rules.filter(({ tool }) => tool === "bash"), rules.filter(({ tool }) => tool === "mcp")];
  const short = ({ tool, pattern }: Rule): string => `${tool === "bash" ? "Bash" : "MCPTool"}(${pattern})`;
  const { allow, ask, deny, rules: long } = { ...config.permission as Record<string, unknown> };
  const isOnlyOurs = Array.isArray(allow) && allow.length > 0 && allow.every((rule) => /^\w+\(c2c[ _]/.test(rule));
  if (ask || deny || (allow && !(isOnlyOurs && long))) {
    return allowEdit(["permission", "allow"], { commands: commands.map(short), tools: tools.map(short) });
  }
  return { ...allowEdit(["permission", "rules"], { commands, tools }), isInline: true };
}

// Plain text would also match as a prefix, so that `c2c ack` let `c2c ack-inbox` through. A glob matches only whole.
function exactly(command: string): string {
  return command.replace(/.$/, "[$&]");
}
