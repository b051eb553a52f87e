import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { hookCommand, runsScript, scriptCommand, serverOfHookedSession } from "../../install/hooked_session.ts";
import type { Edit, Installer, InstallOptions, Plan } from "../../install/plan.ts";
import { skillFile } from "../../install/skill_file.ts";
import { findFlagAndRing, HAS_MAIL, unlessIdle } from "../../install/tool_hook.ts";
import { withTilde } from "../../install/writable_folders.ts";
import { resolve } from "../../util/paths.ts";
import { LAUNCHER_VARIABLE, qwenFolder } from "./mod.ts";

const HEADER = "# Written by `c2c install qwen`, which will overwrite any change.";
const HOOK_SECONDS = 10;
const EVENTS = [
  ...["SessionStart", "UserPromptSubmit", "PermissionRequest", "Notification", "PreToolUse", "PostToolBatch"],
  ...["Stop", "StopFailure", "SessionEnd"],
];

/** Sets Qwen Code up, for every project. */
export const installer: Installer = { plan };

/** Whether a value of the setting `dualOutput.inputFile` is c2c's. */
export function isOurInputFile(value: unknown): boolean {
  return String(value).endsWith(`/c2c/\${${LAUNCHER_VARIABLE}}.jsonl`);
}

function plan(options: InstallOptions): Plan {
  const { cwd, env, withMcp, tools } = options;
  const folder = resolve(cwd, qwenFolder(env)), script = `${folder}/hooks/c2c.sh`;
  const hooks = EVENTS.map((event): Edit => ({
    type: "items",
    at: ["hooks", event],
    items: [{
      hooks: [{ type: "command", name: "c2c", command: scriptCommand(script, event), timeout: HOOK_SECONDS }],
    }],
    members: "hooks",
    isPermission: event === "PermissionRequest",
    ours: runsScript(/\/hooks\/c2c\.sh$/),
  }));
  // Qwen Code expands the variables in its settings, so each terminal watches a file of its own.
  const value = `${withTilde(folder, options).replace(/^~/, "$HOME")}/c2c/\${${LAUNCHER_VARIABLE}}.jsonl`;
  const items = tools.filter(({ isPreApproved }) => isPreApproved).map(({ name }) => `mcp__c2c__${name}`);
  const toolRules: Edit = { type: "items", at: ["permissions", "allow"], items, isPermission: true };
  const edits: Edit[] = [
    ...hooks,
    { type: "set", at: ["dualOutput", "inputFile"], value, ifAbsent: true, ours: isOurInputFile },
    ...withMcp ? [serverOfHookedSession(options), toolRules] : [],
  ];
  return {
    steps: [
      { type: "file", path: script, text: hookScript(options), ours: (found) => found.includes(HEADER) },
      { type: "folder", path: `${folder}/c2c`, mode: 0o700 },
      { type: "json", path: `${folder}/settings.json`, edits },
      skillFile(`${folder}/skills/c2c`, skill),
    ],
    notes: ["Start `qwen` as you always do. A session that is running joins once you start it again."],
  };
}

// The script is a separate file, since Qwen Code expands the variables that it finds in its settings.
function hookScript(options: InstallOptions): string {
  const run = `(${hookCommand("qwen", options)})`;
  const findFlag = findFlagAndRing("$QWEN_CODE_SESSION_ID", options.brokerRoot);
  return `${HEADER}
unset p
case $1 in
  PostToolBatch)
    ${findFlag}
    ${unlessIdle(run)} ;;
  PreToolUse)
    ${findFlag}
    p=$(cat)
    case $p in *'"agent_id"'*c2c*-inbox*) ;; *) ${HAS_MAIL} || exit 0 ;; esac ;;
  UserPromptSubmit)
    # It also fires after every tool call, with no prompt.
    p=$(cat)
    case $p in *'"prompt":""'*) exit 0 ;; esac ;;
esac
# With the code 2, Qwen Code would refuse the prompt or the tool call.
if [ -n "\${p+read}" ]; then printf %s "$p" | ${run}; else ${run}; fi || exit 1
`;
}
