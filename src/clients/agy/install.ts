import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { allowEdit } from "../../install/allow_list.ts";
import { isHookOf } from "../../install/commands.ts";
import type { Edit, Installer, InstallOptions, Plan, Step } from "../../install/plan.ts";
import { PRE_APPROVED_COMMANDS } from "../../install/pre_approved.ts";
import { serverEdit } from "../../install/server_entry.ts";
import { skillFile } from "../../install/skill_file.ts";
import { DEFAULT_ROOM } from "../../util/names.ts";
import { shellCommand } from "../../util/shell.ts";
import { geminiFolder } from "./mod.ts";

const GROUP = "c2c";
const EVENTS = ["SessionStart", "PreInvocation", "Stop"];
const HOOK_SECONDS = 15;

/** Sets agy up, for every project. */
export const installer: Installer = { plan };

/** The file of every tool's hooks. */
export function hooksFile({ env }: Pick<InstallOptions, "env">): string {
  return `${geminiFolder(env)}/config/hooks.json`;
}

function plan(options: InstallOptions): Plan {
  const folder = geminiFolder(options.env), path = hooksFile(options);
  const commands = PRE_APPROVED_COMMANDS.map((command) => `command(c2c ${command})`);
  return {
    steps: [
      { type: "json", path, edits: hookEdits(options) },
      (planned) => {
        const { [GROUP]: own, ...others } = planned.parse(path, "json");
        const former = [
          ...Object.entries(others).map(([key, group]) => ({ at: [key], value: group })),
          ...Object.entries(own as object).filter(([event]) => !EVENTS.includes(event))
            .map(([event, value]) => ({ at: [GROUP, event], value })),
        ].filter(({ value }) => isOurs(value));
        return [{ type: "json", path, edits: former.map(({ at }): Edit => ({ type: "unset", at, ours: isOurs })) }];
      },
      {
        type: "json",
        path: `${folder}/antigravity-cli/settings.json`,
        edits: [allowEdit(["permissions", "allow"], { commands })],
      },
      skillFile(`${folder}/config/skills/c2c`, skill),
      ...options.withMcp ? [serverStep(`${folder}/config/mcp_config.json`, options)] : [],
    ],
    notes: [
      "Start agy with `c2c start agy`. A plain `agy` joins at its first prompt, and wakes once it has run a c2c command.",
      "Until then, in tmux or herdr, c2c types one fixed line into its pane; " +
      "`c2c config set paneNudge false --global` stops that.",
      "c2c has been tested against a stand-in for agy, and not against agy itself.",
    ],
  };
}

function hookEdits({ c2c, brokerRoot }: InstallOptions): Edit[] {
  const start = [...brokerRoot ? ["env", `C2C_MCP_BROKER_ROOT=${brokerRoot}`] : [], ...c2c, "hook", "agy"];
  return EVENTS.map((event) => ({
    type: "items",
    at: [GROUP, event],
    items: [{ type: "command", command: `exec ${shellCommand([...start, event])}`, timeout: HOOK_SECONDS }],
    ours: isOurs,
  }));
}

/** Whether a group, or a part of one, runs c2c's hooks and nothing else. */
function isOurs(part: unknown): boolean {
  const handlers = handlersIn(part);
  return handlers.length > 0 && handlers.every(isHookOf("agy"));
}

function handlersIn(part: unknown): unknown[] {
  if (typeof part !== "object" || part === null) return [];
  return "command" in part || "type" in part ? [part] : Object.values(part).flatMap(handlersIn);
}

function serverStep(path: string, { c2c: [command, ...args], brokerRoot }: InstallOptions): Step {
  const env = {
    C2C_MCP_CLIENT_TYPE: "agy",
    C2C_MCP_AUTO_JOIN_ROOMS: DEFAULT_ROOM,
    ...(brokerRoot && { C2C_MCP_BROKER_ROOT: brokerRoot }),
  };
  const value = { command: command!, args: [...args, "mcp"], env };
  return { type: "json", path, edits: [serverEdit(["mcpServers", "c2c"], value)] };
}
