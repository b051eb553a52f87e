import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { PANE_NOTE } from "../../delivery/pane/nudge.ts";
import { hookCommand, runsScript, scriptCommand, serverOfHookedSession } from "../../install/hooked_session.ts";
import type { Edit, FileStep, Installer, InstallOptions, Plan } from "../../install/plan.ts";
import { PRE_APPROVED_COMMANDS } from "../../install/pre_approved.ts";
import { skillFile } from "../../install/skill_file.ts";
import { findFlagAndRing, unlessIdle } from "../../install/tool_hook.ts";
import { FLAGS_FOLDER } from "../../store/doorbell.ts";
import { resolve } from "../../util/paths.ts";
import { geminiFolder } from "./mod.ts";

/** What Gemini CLI calls each of c2c's hooks. */
export const HOOK_NAME = "c2c";

const HEADER = "# Written by `c2c install gemini`.";
const HOOK_MS = 10_000;
const EVENTS = ["SessionStart", "BeforeAgent", "BeforeTool", "Notification", "AfterTool", "AfterAgent", "SessionEnd"];

/** Sets Gemini CLI up, for every project. */
export const installer: Installer = { plan };

function plan(options: InstallOptions): Plan {
  const folder = resolve(options.cwd, geminiFolder(options.env)), script = `${folder}/hooks/c2c.sh`;
  const hooks = EVENTS.map((event): Edit => {
    const command = scriptCommand(script, event);
    const group = { hooks: [{ type: "command", name: HOOK_NAME, command, timeout: HOOK_MS }] };
    const items = [event === "BeforeTool" ? { matcher: "^invoke_agent$", ...group } : group];
    return { type: "items", at: ["hooks", event], items, members: "hooks", ours: runsScript(/\/hooks\/c2c\.sh$/) };
  });
  const server = options.withMcp ? [serverOfHookedSession(options)] : [];
  const own = (path: string, text: string): FileStep => ({
    type: "file",
    path,
    text,
    ours: (found) => found.includes(HEADER),
  });
  return {
    steps: [
      own(script, hookScript(options)),
      { type: "json", path: `${folder}/settings.json`, edits: [...hooks, ...server] },
      { ...own(`${folder}/policies/c2c.toml`, policy(options)), ruleStart: String.raw`^\s*\[\[` },
      skillFile(`${folder}/skills/c2c`, skill),
    ],
    notes: ["Start `gemini` in tmux or herdr. A session that is running joins once you start it again.", PANE_NOTE],
  };
}

// The script is a separate file, since Gemini CLI expands the variables that it finds in its settings.
function hookScript(options: InstallOptions): string {
  const run = `(${hookCommand("gemini", options)})`;
  return `${HEADER}
state=\${C2C_STATE_HOME:+$C2C_STATE_HOME/c2c}
flags=\${state:-$HOME/.c2c}/${FLAGS_FOLDER}
# A subagent's tool calls look like its parent's, so once there is one, mail waits for the end of the turn.
delegated=$flags/$GEMINI_SESSION_ID.delegated
case $1 in
  BeforeTool) mkdir -p "$flags" && touch "$delegated"; exit 0 ;;
  AfterTool)
    ${findFlagAndRing("$GEMINI_SESSION_ID", options.brokerRoot)}
    [ ! -e "$delegated" ] || exit 0
    ${unlessIdle(run)} ;;
  Notification) ;;
  *) [ ! -e "$delegated" ] || rm -f "$delegated" ;;
esac
# With any code above 1, such as that for a missing program, Gemini CLI would refuse the prompt.
${run} || exit 1
`;
}

function policy({ withMcp, tools }: InstallOptions): string {
  // The lowest priority still outranks Gemini CLI's defaults, and lets the user's own rules outrank these.
  const rule = (...lines: string[]): string => `\n[[rule]]\n${lines.join("\n")}\ndecision = "allow"\npriority = 0\n`;
  const prefixes = PRE_APPROVED_COMMANDS.map((command) => `c2c ${command}`);
  // Tools are named in full, since Gemini CLI warns at each start about a short name that resembles a built-in tool.
  const names = tools.filter(({ isPreApproved }) => withMcp && isPreApproved).map(({ name }) => `mcp_c2c_${name}`);
  return `${HEADER} These do messaging only.\n` +
    rule('toolName = "run_shell_command"', `commandPrefix = ${JSON.stringify(prefixes)}`) +
    (withMcp ? rule(`toolName = ${JSON.stringify(names)}`) : "");
}
