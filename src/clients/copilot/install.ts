import extension from "../../../embed/copilot/extension.mjs" with { type: "text" };
import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { hookCommand, runsScript, scriptCommand } from "../../install/hooked_session.ts";
import type { Edit, FileStep, Installer, InstallOptions, Plan } from "../../install/plan.ts";
import { skillFile } from "../../install/skill_file.ts";
import { findFlagAndRing, HAS_CONTESTED_FILES, HAS_MAIL, NAMES_CONTESTED_FILE } from "../../install/tool_hook.ts";
import { resolve } from "../../util/paths.ts";
import { copilotFolder } from "./folder.ts";

const MARK = "Written by `c2c install copilot`, which will overwrite any change.";
const HOOK_SECONDS = 10;
const EVENTS = [
  ...["sessionStart", "userPromptSubmitted", "permissionRequest", "notification", "postToolUse"],
  ...["errorOccurred", "agentStop", "sessionEnd"],
];

/** Sets Copilot CLI up, for every project. */
export const installer: Installer = { plan };

function plan(options: InstallOptions): Plan {
  const folder = resolve(options.cwd, copilotFolder(options.env)), script = `${folder}/extensions/c2c/hook.sh`;
  const hooks = EVENTS.map((event): Edit => ({
    type: "items",
    at: ["hooks", event],
    items: [{ type: "command", command: scriptCommand(script, event), timeoutSec: HOOK_SECONDS }],
    ours: runsScript(/\/extensions\/c2c\/hook\.sh$/),
    isPermission: event === "permissionRequest",
  }));
  const own = (path: string, text: string): FileStep => ({
    type: "file",
    path,
    text,
    ours: (found) => found.includes(MARK),
  });
  // The setting `experimental` would switch on every other experiment too.
  const extensions: Edit = { type: "set", at: ["enabledFeatureFlags", "EXTENSIONS"], value: true, ifAbsent: true };
  return {
    steps: [
      own(script, hookScript(options)),
      own(`${folder}/extensions/c2c/extension.mjs`, `// ${MARK}\n${extension}`),
      { type: "json", path: `${folder}/settings.json`, edits: [...hooks, extensions] },
      skillFile(`${folder}/skills/c2c`, skill),
    ],
    notes: ["Start `copilot` as you always do. A session that is running joins once you start it again."],
  };
}

function hookScript(options: InstallOptions): string {
  const run = `${hookCommand("copilot", options)} "$1"`;
  return `# ${MARK}
case $1 in
  permissionRequest)
    p=$(cat)
    case $p in *'"command":"'*'c2c '*) ;; *) exit 0 ;; esac ;;
  postToolUse)
    # No variable names the session. Only the payload's start is searched, since a shell is slow to cut long text.
    p=$(cat); id=$(printf %.200s "$p"); id=\${id#*'"sessionId":"'}; id=\${id%%'"'*}
    ${findFlagAndRing("$id", options.brokerRoot)}
    ${HAS_MAIL} || { ${HAS_CONTESTED_FILES} && ${NAMES_CONTESTED_FILE}; } || exit 0 ;;
  *) ${run} ;;
esac
printf %s "$p" | (${run})
`;
}
