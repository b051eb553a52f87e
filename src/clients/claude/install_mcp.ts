import type { InstallOptions, Step } from "../../install/plan.ts";
import { serverEdit } from "../../install/server_entry.ts";
import { DEFAULT_ROOM } from "../../util/names.ts";
import { resolve } from "../../util/paths.ts";

/** The file that holds the servers of every project. It lies beside Claude Code's folder, unless that has moved. */
export function userServersFile({ env, home, cwd }: Pick<InstallOptions, "env" | "home" | "cwd">): string {
  return `${resolve(cwd, env("CLAUDE_CONFIG_DIR") ?? home)}/.claude.json`;
}

/** Lists c2c's MCP server in a file. Whether it is approved or switched off is kept elsewhere, and left alone. */
export function serverEntry(path: string, { c2c: [command, ...args], alias, brokerRoot }: InstallOptions): Step {
  const env = {
    C2C_MCP_AUTO_JOIN_ROOMS: DEFAULT_ROOM,
    ...(alias && { C2C_MCP_AUTO_REGISTER_ALIAS: alias }),
    ...(brokerRoot && { C2C_MCP_BROKER_ROOT: brokerRoot }),
  };
  const value = { type: "stdio", command: command!, args: [...args, "mcp"], env };
  return { type: "json", path, edits: [serverEdit(["mcpServers", "c2c"], value)] };
}

/** The permission rules for the tools that do messaging only. */
export function toolRules({ tools }: InstallOptions): string[] {
  return tools.filter(({ isPreApproved }) => isPreApproved).map(({ name }) => `mcp__c2c__${name}`);
}
