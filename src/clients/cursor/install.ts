import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { runsScript, scriptCommand } from "../../install/hooked_session.ts";
import type { Edit, Installer, InstallOptions, Plan } from "../../install/plan.ts";
import { skillFile } from "../../install/skill_file.ts";
import { findFlagAndRing, unlessIdle } from "../../install/tool_hook.ts";
import { shellCommand } from "../../util/shell.ts";
import { cursorFolder } from "./mod.ts";

const HEADER = "# Written by `c2c install cursor`.";
const HOOK_SECONDS = 10;
// One event that Cursor does not know makes it ignore the whole file.
const EVENTS = {
  sessionStart: {},
  beforeSubmitPrompt: {},
  beforeShellExecution: { matcher: "^c2c " },
  postToolUse: {},
  // Past its limit Cursor drops the hook's mail, so c2c keeps to a lower limit of its own.
  stop: { loop_limit: 1000 },
  sessionEnd: {},
};

/** Sets Cursor up, for every project. */
export const installer: Installer = { plan };

function plan(options: InstallOptions): Plan {
  const folder = cursorFolder(options.env), script = `${folder}/hooks/c2c.sh`, config = `${folder}/hooks.json`;
  const hooks = Object.entries(EVENTS).map(([event, settings]): Edit => ({
    type: "items",
    at: ["hooks", event],
    items: [{ command: scriptCommand(script, event), timeout: HOOK_SECONDS, ...settings }],
    isPermission: event === "beforeShellExecution",
    ours: runsScript(/\/hooks\/c2c\.sh$/),
  }));
  const version: Edit = { type: "set", at: ["version"], value: 1, ifAbsent: true };
  return {
    steps: [
      { type: "file", path: script, text: hookScript(options), ours: (found) => found.includes(HEADER) },
      { type: "json", path: config, edits: [version, ...hooks] },
      skillFile(`${folder}/skills/c2c`, skill),
    ],
    // Without a version, Cursor would ignore the hooks that the user has added since.
    afterUninstall: ({ after }) =>
      after.parse(config, "json").hooks ? [{ type: "json", path: config, edits: [version] }] : [],
    notes: ["Restart Cursor. Its agent gets mail while it works, and nothing can wake it once it is idle."],
  };
}

function hookScript({ c2c, alias, brokerRoot }: InstallOptions): string {
  const settings = Object.entries({ C2C_MCP_AUTO_REGISTER_ALIAS: alias, C2C_MCP_BROKER_ROOT: brokerRoot })
    .flatMap(([name, value]) => value ? [`export ${name}=${shellCommand([value])}\n`] : []);
  const run = shellCommand([...c2c, "hook", "cursor"]);
  return `${HEADER}
${settings.join("")}unset C2C_MCP_CLIENT_PID
if [ "$1" = postToolUse ]; then
  payload=$(cat)
  # c2c is started only if there is something to do, or if the payload does not begin by naming its conversation.
  id=$(printf %.300s "$payload")
  case $id in *'"conversation_id":'*) id=\${id#*'"conversation_id":'}; id=\${id#*'"'}; id=\${id%%'"'*} ;; esac
  printf %s "$payload" | case $id in
    '' | *[!A-Za-z0-9_-]*) ${run} ;;
    *)
      ${findFlagAndRing("cursor-$id", brokerRoot)}
      ${unlessIdle(run)}
      ${run} ;;
  esac
else
  ${run}
fi
# With the code 2, Cursor would refuse the prompt or the command.
exit 0
`;
}
