import sessionSkill from "../../../embed/skills/c2c-session/SKILL.md" with { type: "text" };
import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { FLAGS_FOLDER } from "../../broker/doorbell.ts";
import type { Edit, Installer, InstallOptions, Json, Plan, Step } from "../../install/plan.ts";
import { PRE_APPROVED_COMMANDS } from "../../install/pre_approved.ts";
import { DEFAULT_ROOM } from "../../operations/init.ts";
import { resolve } from "../../paths.ts";
import { shellCommand } from "../../shell.ts";
import { grokFolder } from "./folder.ts";
import { MONITOR_COMMAND } from "./state.ts";

const HOOK_SECONDS = 10;
const TURN_EVENTS = ["SessionStart", "UserPromptSubmit", "Stop", "StopCancelled", "StopFailure", "SessionEnd"];

/** Sets Grok up, for every project. */
export const installer: Installer = { plan };

async function plan(options: InstallOptions): Promise<Plan> {
  const { env, cwd, withMcp } = options;
  const folder = resolve(cwd, grokFolder(env)), script = `${folder}/hooks/c2c-hook.sh`;
  const rules = [
    ...PRE_APPROVED_COMMANDS.flatMap((command) => [`Bash(c2c ${command})`, `Bash(c2c ${command} *)`]),
    `Bash(${MONITOR_COMMAND})`,
    ...withMcp ? await toolRules() : [],
  ];
  const edits: Edit[] = [
    { type: "items", at: ["permission", "allow"], items: rules, ours: (rule) => rules.includes(rule as string) },
    ...withMcp ? [serverEdit(options)] : [],
  ];
  const isHook = (text: string): boolean => /hook grok|c2c-hook\.sh/.test(text);
  return {
    steps: [
      { type: "file", path: script, text: scriptText(options), ours: isHook },
      // Under upstream's name, so that its hooks do not run beside these.
      { type: "file", path: `${folder}/hooks/c2c-session.json`, text: hooksText(script), ours: isHook },
      { type: "toml", path: `${folder}/config.toml`, edits },
      skillStep(`${folder}/skills/c2c`, skill),
      skillStep(`${folder}/skills/c2c-session`, sessionSkill),
    ],
    notes: [
      "Start Grok with `c2c start grok` or `grok --leader`, and mail wakes it through its leader.",
      "A plain `grok` in tmux or herdr is woken by one fixed line that c2c types into its pane; " +
      "`c2c config set paneNudge false --global` stops that. Elsewhere its model is asked to arm a monitor.",
    ],
  };
}

function skillStep(folder: string, text: string): Step {
  return { type: "file", path: `${folder}/SKILL.md`, text, ours: (found) => found === text };
}

function hooksText(script: string): string {
  const handler = (...words: string[]): Json => {
    const command = `exec ${shellCommand(["/bin/sh", script, ...words])}`;
    return [{ type: "command", command, timeout: HOOK_SECONDS }];
  };
  const hooks = {
    ...Object.fromEntries(TURN_EVENTS.map((event) => [event, [{ hooks: handler() }]])),
    PostToolUse: [{ hooks: handler("tool") }],
    Notification: [{ matcher: "idle_prompt", hooks: handler() }],
  };
  return `${JSON.stringify({ hooks }, null, 2)}\n`;
}

// In a file, since Grok expands the variables of a command itself.
function scriptText({ c2c, brokerRoot }: InstallOptions): string {
  const flag = `${FLAGS_FOLDER}/$GROK_SESSION_ID`;
  return [
    "# Written by `c2c install grok`. After a tool call, c2c starts only if this session has mail to take or settle.",
    ...brokerRoot ? [`export C2C_MCP_BROKER_ROOT=${shellCommand([brokerRoot])}`] : [],
    "state=${C2C_STATE_HOME:+$C2C_STATE_HOME/c2c}",
    `[ "$1" != tool ] || [ -e "\${state:-$HOME/.c2c}/${flag}" ] || [ -e "$C2C_MCP_BROKER_ROOT/${flag}" ] || exit 0`,
    `exec ${shellCommand([...c2c, "hook", "grok"])}`,
    "",
  ].join("\n");
}

function serverEdit({ c2c: [command, ...args], alias, brokerRoot }: InstallOptions): Edit {
  const env = {
    C2C_MCP_CLIENT_TYPE: "grok",
    C2C_MCP_AUTO_JOIN_ROOMS: DEFAULT_ROOM,
    ...(alias && { C2C_MCP_AUTO_REGISTER_ALIAS: alias }),
    ...(brokerRoot && { C2C_MCP_BROKER_ROOT: brokerRoot }),
  };
  return {
    type: "set",
    at: ["mcp_servers", "c2c"],
    value: { command: command!, args: [...args, "mcp"], env },
    keep: ["enabled"],
    ours: (server) => JSON.stringify(server).includes("c2c"),
  };
}

async function toolRules(): Promise<string[]> {
  const { TOOLS } = await import("../../operations/tools.ts");
  return TOOLS.filter(({ isPreApproved }) => isPreApproved).map(({ name }) => `MCPTool(c2c__${name})`);
}
