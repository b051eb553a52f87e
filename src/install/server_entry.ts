import { basename } from "../util/paths.ts";
import { isTable, valueAt } from "./_values.ts";
import { startsC2c } from "./commands.ts";
import type { Json, SetEdit } from "./plan.ts";

const UPSTREAMS_SERVER = /^c2c[-_]mcp([-_]server)?(\.exe|\.py)?$/;
const UPSTREAMS_WRAPPERS = ["", "opam exec --", "python3"];
// The variables that upstream or any version of c2c sets in an entry. Others, such as C2C_MCP_DISABLED, are the user's.
const VARIABLES = new RegExp(
  "^C2C_(MCP_(BROKER_ROOT|SESSION_ID|CLIENT_TYPE|AUTO_REGISTER_ALIAS(_FROM_AUTO_GEN)?|AUTO_JOIN_ROOMS|" +
    "AUTO_DRAIN_CHANNEL|CHANNEL_DELIVERY)|AUTO_JOIN_ROLE_ROOM|CLI_COMMAND)$",
);

/** The edit that adds c2c's MCP server. It keeps fields that the user added, and a user's own server of that name. */
export function serverEdit(at: string[], value: Record<string, Json>): SetEdit {
  return { type: "set", at, value, ifAbsent: true, ours: isOurServer, ownPart };
}

/** Whether an entry starts c2c's MCP server as upstream or any version of c2c does, and not through a wrapper. */
export function isOurServer(entry: unknown): boolean {
  const words = ["command", "args"].flatMap((key) => valueAt(entry, [key]) ?? []).map(String);
  const last = words.pop() ?? "";
  if (last === "mcp") return startsC2c(words);
  return UPSTREAMS_SERVER.test(basename(last)) && UPSTREAMS_WRAPPERS.includes(words.join(" "));
}

function ownPart(entry: unknown, recorded: unknown): unknown {
  const { type, command, args, env, environment, tools } = entry as Record<string, unknown>;
  if (recorded !== undefined) return { ...recorded as object, command, args };
  const isVariable = (name: string): boolean => VARIABLES.test(name);
  const isApproval = (_: string, tool: unknown): boolean =>
    ["auto", "approve"].includes(valueAt(tool, ["approval_mode"]) as string) && Object.keys(tool!).length === 1;
  return {
    type,
    command,
    args,
    env: pick(env, isVariable),
    environment: pick(environment, isVariable),
    tools: pick(tools, isApproval),
  };
}

function pick(table: unknown, isWanted: (key: string, value: unknown) => boolean): object | undefined {
  return isTable(table) ? Object.fromEntries(Object.entries(table).filter((pair) => isWanted(...pair))) : undefined;
}
