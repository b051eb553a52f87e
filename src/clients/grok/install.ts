import sessionSkill from "../../../embed/skills/c2c-session/SKILL.md" with { type: "text" };
import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { isHookOf } from "../../install/commands.ts";
import { runsScript, scriptCommand } from "../../install/hooked_session.ts";
import type { Edit, Installer, InstallOptions, Plan } from "../../install/plan.ts";
import { serverEdit } from "../../install/server_entry.ts";
import { skillFile } from "../../install/skill_file.ts";
import { findFlagAndRing, unlessIdle } from "../../install/tool_hook.ts";
import { DEFAULT_ROOM } from "../../util/names.ts";
import { resolve } from "../../util/paths.ts";
import { shellCommand } from "../../util/shell.ts";
import { grokFolder } from "./folder.ts";
import { rulesEdit, rulesFor } from "./install_rules.ts";

/** The name of the file that lists c2c's hooks, after which Grok names each. */
export const HOOKS_NAME = "c2c-session";

const MARK = "# Written by `c2c install grok`.";
const HOOK_SECONDS = 10;
const TURN_EVENTS = ["SessionStart", "UserPromptSubmit", "Stop", "StopCancelled", "StopFailure", "SessionEnd"];

/** Sets Grok up, for every project. */
export const installer: Installer = { plan };

function plan(options: InstallOptions): Plan {
  const { env, cwd, withMcp } = options;
  const folder = resolve(cwd, grokFolder(env)), script = `${folder}/hooks/c2c-hook.sh`;
  const config = `${folder}/config.toml`, rules = rulesFor(options);
  const server = withMcp ? [grokServerEdit(options)] : [];
  return {
    steps: [
      { type: "file", path: script, text: scriptText(options), ours: (text) => text.includes(MARK) },
      // The file has upstream's name, so that upstream's hooks do not run beside c2c's.
      { type: "json", path: `${folder}/hooks/${HOOKS_NAME}.json`, edits: hookEdits(script) },
      (planned) => {
        const edits = [rulesEdit(planned.parse(config, "toml"), rules), ...server];
        return [{ type: "toml", path: config, edits }];
      },
      skillFile(`${folder}/skills/c2c`, skill),
      skillFile(`${folder}/skills/c2c-session`, sessionSkill),
    ],
    notes: [
      "Start Grok with `c2c start grok` or `grok --leader`, and mail wakes it through its leader.",
      "A plain `grok` in tmux or herdr is woken by one fixed line that c2c types into its pane; " +
      "`c2c config set paneNudge false --global` stops that. Elsewhere its model is asked to arm a monitor.",
    ],
  };
}

function hookEdits(script: string): Edit[] {
  const isScript = runsScript(/\/hooks\/c2c-hook\.sh$/), isUpstreams = isHookOf("grok");
  const edit = (event: string, { words = [], matcher }: { words?: string[]; matcher?: string } = {}): Edit => ({
    type: "items",
    at: ["hooks", event],
    items: [{
      ...(matcher && { matcher }),
      hooks: [{ type: "command", command: scriptCommand(script, ...words), timeout: HOOK_SECONDS }],
    }],
    members: "hooks",
    ours: (handler) => isScript(handler) || isUpstreams(handler),
  });
  return [
    ...TURN_EVENTS.map((event) => edit(event)),
    edit("PostToolUse", { words: ["tool"] }),
    edit("Notification", { matcher: "idle_prompt|permission_prompt" }),
  ];
}

// The script is a separate file, since Grok itself expands the variables in a hook's command.
function scriptText({ c2c, brokerRoot }: InstallOptions): string {
  const run = `exec ${shellCommand([...c2c, "hook", "grok"])}`;
  return [
    `${MARK} After a tool call, c2c starts only if this session may have mail to take or settle.`,
    ...brokerRoot ? [`export C2C_MCP_BROKER_ROOT=${shellCommand([brokerRoot])}`] : [],
    `[ "$1" != tool ] || { ${findFlagAndRing("$GROK_SESSION_ID")}; ${unlessIdle(run)}; }`,
    run,
    "",
  ].join("\n");
}

function grokServerEdit({ c2c: [command, ...args], alias, brokerRoot }: InstallOptions): Edit {
  const env = {
    C2C_MCP_CLIENT_TYPE: "grok",
    C2C_MCP_AUTO_JOIN_ROOMS: DEFAULT_ROOM,
    ...(alias && { C2C_MCP_AUTO_REGISTER_ALIAS: alias }),
    ...(brokerRoot && { C2C_MCP_BROKER_ROOT: brokerRoot }),
  };
  return serverEdit(["mcp_servers", "c2c"], { command: command!, args: [...args, "mcp"], env });
}
