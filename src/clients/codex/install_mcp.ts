import type { Edit, InstallOptions } from "../../install/plan.ts";
import { isOurServer, serverEdit } from "../../install/server_entry.ts";
import { isProgram, programsOnPath } from "../../platform/programs.ts";
import { DEFAULT_ROOM } from "../../util/names.ts";

const AT = ["mcp_servers", "c2c"];

/** Lists c2c's MCP server, with the tools that do messaging only approved. */
export function approvedServerEdit(
  { c2c: [command, ...args], alias, brokerRoot, tools }: InstallOptions,
): Edit {
  const approved = tools.filter((tool) => tool.isPreApproved).map(({ name }) => [name, { approval_mode: "approve" }]);
  const value = {
    command: command!,
    args: [...args, "mcp"],
    // Codex passes a server only a few of its own variables, and it must find the same store as the hooks.
    env_vars: ["C2C_STATE_HOME", "C2C_SESSIONS_BROKER_ROOT", "C2C_MCP_BROKER_ROOT", "CODEX_HOME"],
    env: {
      C2C_MCP_CLIENT_TYPE: "codex",
      C2C_MCP_AUTO_JOIN_ROOMS: DEFAULT_ROOM,
      ...(alias && { C2C_MCP_AUTO_REGISTER_ALIAS: alias }),
      ...(brokerRoot && { C2C_MCP_BROKER_ROOT: brokerRoot }),
    },
    tools: Object.fromEntries(approved),
  };
  return serverEdit(AT, value);
}

/** Removes an entry whose program is gone, which Codex would complain of at each start. */
export function danglingServerEdits(config: Record<string, unknown>, { env }: InstallOptions): Edit[] {
  const entry = (config.mcp_servers as { c2c?: { command?: unknown } } | undefined)?.c2c, command = entry?.command;
  if (typeof command !== "string" || !isOurServer(entry)) return [];
  const isThere = command.includes("/") ? isProgram(command) : programsOnPath(command, env).length > 0;
  return isThere ? [] : [{ type: "unset", at: AT, ours: () => true }];
}
