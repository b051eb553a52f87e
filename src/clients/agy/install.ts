import sharedSkill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import type { Edit, Installer, InstallOptions, Plan, Step } from "../../install/plan.ts";
import { PRE_APPROVED_COMMANDS } from "../../install/pre_approved.ts";
import { DEFAULT_ROOM } from "../../operations/init.ts";
import { shellCommand } from "../../shell.ts";
import { geminiFolder } from "./mod.ts";

const GROUP = "c2c";
const EVENTS = ["SessionStart", "PreInvocation", "Stop"];
const HOOK_SECONDS = 15;
const SKILL = `${sharedSkill}- Run \`c2c whoami\` once in each session: that lets mail wake you. ` +
  "If the alias does not start with `agy-` and your user did not choose it, it is another agent's: send nothing, " +
  "and tell your user.\n";

/** Sets agy up, for every project. */
export const installer: Installer = { plan };

/** The file of every tool's hooks. */
export function hooksFile({ env }: Pick<InstallOptions, "env">): string {
  return `${geminiFolder(env)}/config/hooks.json`;
}

function plan(options: InstallOptions): Plan {
  const folder = geminiFolder(options.env), path = hooksFile(options);
  const rules = PRE_APPROVED_COMMANDS.map((command) => `command(c2c ${command})`);
  return {
    steps: [
      (planned) => {
        const former = Object.entries(planned.parse(path, "json")).filter(([key, group]) =>
          key !== GROUP && isOurs(group)
        );
        const removals = former.map(([key]): Edit => ({ type: "unset", at: [key], ours: isOurs }));
        return [{ type: "json", path, edits: [groupEdit(options), ...removals] }];
      },
      {
        type: "json",
        path: `${folder}/antigravity-cli/settings.json`,
        edits: [{
          type: "items",
          at: ["permissions", "allow"],
          items: rules,
          ours: (rule) => rules.includes(`${rule}`),
        }],
      },
      { type: "file", path: `${folder}/config/skills/c2c/SKILL.md`, text: SKILL, ours: (text) => text === SKILL },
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

function groupEdit({ c2c, brokerRoot }: InstallOptions): Edit {
  const start = [...brokerRoot ? ["env", `C2C_MCP_BROKER_ROOT=${brokerRoot}`] : [], ...c2c, "hook", "agy"];
  const handlers = EVENTS.map((event) => [
    event,
    [{ type: "command", command: `exec ${shellCommand([...start, event])}`, timeout: HOOK_SECONDS }],
  ]);
  return { type: "set", at: [GROUP], value: Object.fromEntries(handlers), keep: ["enabled"], ours: isOurs };
}

/** Whether a group runs c2c and nothing else. */
function isOurs(group: unknown): boolean {
  const commands = JSON.stringify(group).match(/"command":"(\\.|[^"\\])*"/g) ?? [];
  return commands.length > 0 && commands.every((command) => /c2c.* hook agy /.test(command));
}

function serverStep(path: string, { c2c: [command, ...args], brokerRoot }: InstallOptions): Step {
  const env = {
    C2C_MCP_CLIENT_TYPE: "agy",
    C2C_MCP_AUTO_JOIN_ROOMS: DEFAULT_ROOM,
    ...(brokerRoot && { C2C_MCP_BROKER_ROOT: brokerRoot }),
  };
  const value = { command: command!, args: [...args, "mcp"], env };
  const ours = (server: unknown): boolean => JSON.stringify(server).includes("c2c");
  return { type: "json", path, edits: [{ type: "set", at: ["mcpServers", "c2c"], value, keep: ["disabled"], ours }] };
}
