import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { SHORT_POINTER } from "../../delivery/envelope.ts";
import { allowEdit } from "../../install/allow_list.ts";
import { commandOf, hookArguments, isProgramNamed } from "../../install/commands.ts";
import type { Edit, Installer, InstallOptions, Json, Plan } from "../../install/plan.ts";
import { PRE_APPROVED_COMMANDS } from "../../install/pre_approved.ts";
import { preparedAnswerPath, printPreparedAnswer } from "../../install/prepared_hook.ts";
import { skillFile } from "../../install/skill_file.ts";
import { findFlagAndRing, unlessIdle } from "../../install/tool_hook.ts";
import { withTilde, writableFolders } from "../../install/writable_folders.ts";
import { dirname, resolve } from "../../util/paths.ts";
import { shellCommand } from "../../util/shell.ts";
import { allowRule } from "./approval.ts";
import { ANSWER_BELL } from "./bell.ts";
import { claudeFolder } from "./folder.ts";
import { LISTEN } from "./hooks.ts";
import { serverEntry, toolRules, userServersFile } from "./install_mcp.ts";
import { INBOX_TOOLS } from "./subagent.ts";

// This is the longest timeout that fits in 2^31 ms, 24 days. Once it runs out, the next hook starts another receiver.
const LISTEN_SECONDS = 2_147_483;
const HOOK_SECONDS = 10;
const PATH_MARK = "# puts c2c on the PATH";
const UPSTREAMS_PROGRAMS =
  /\/hooks\/c2c-(inbox-check|stop-deliver|session-hook)\.sh$|(^|\/)c2c-(inbox-hook|(inbox|stop)-hook-ocaml)$/;
// What follows `c2c hook`, upstream's words included.
const HOOK_NAMES = ["claude", "post-tool", "stop", undefined];
const FORMER_GUARD = /^s=\$\{C2C_STATE_HOME:[^;]*; \[ -e "[^"]*" \] \|\| \[ -e "[^"]*" \] \|\| exit 0; /;
// Other clients that read these hooks may not know `if`, so the shell also checks the payload before it starts c2c.
const HERE_DOCUMENT = `*'"c2c '*"<<'"*`;
const SUBAGENT_AT_INBOX = `*'"agent_id"'*c2c*[-_]inbox*`;
const PAYLOAD_GUARD = /^IFS= read -r p; case \$\{p:-\} in [^)]*\) printf %s "\$\{p:-\}" \| (.*) ;; esac$/s;
const UNLESS_IN_TERMINAL = '[ "${CLAUDE_CODE_ENTRYPOINT:-cli}" = cli ] || ';
const WAKE_SUMMARY = "Mail";
const WAKE_PAYLOAD = `*'"prompt":"<task-notification>\\n<summary>${WAKE_SUMMARY}</summary>'*'${SHORT_POINTER}'*`;
// The payload is read only if an answer is waiting, so that any other prompt starts c2c with nothing in between.
const IF_NO_ANSWER = `a=${preparedAnswerPath("${CLAUDE_CODE_SESSION_ID:-}")}; [ -s "\${a:-}" ] || `;
const ELSE_ANSWER = `; IFS= read -r p; ${printPreparedAnswer(WAKE_PAYLOAD)}; printf %s "\${p:-}" | `;

/** Sets Claude Code up, for every project. */
export const installer: Installer = { plan, projectPlan };

function plan(options: InstallOptions): Plan {
  const { env, cwd, c2c, brokerRoot, withMcp, global } = options;
  const folder = resolve(cwd, claudeFolder(env));
  const writable = writableFolders(options);
  const commands = PRE_APPROVED_COMMANDS.map(allowRule);
  const edits: Edit[] = [
    ...Object.entries(handlersByEvent(options)).map(([event, hooks]): Edit => (
      {
        type: "items",
        at: ["hooks", event],
        items: hooks.length > 0 ? [{ hooks }] : [],
        members: "hooks",
        ours: isOurHandler,
      }
    )),
    allowEdit(["permissions", "allow"], { commands, tools: withMcp ? toolRules(options) : [] }),
    {
      type: "items",
      at: ["sandbox", "filesystem", "allowWrite"],
      items: writable.map((path) => withTilde(path, options)),
      isPermission: true,
    },
    ...(brokerRoot ? [{ type: "set", at: ["env", "C2C_MCP_BROKER_ROOT"], value: brokerRoot } satisfies Edit] : []),
  ];
  return {
    steps: [
      // The sandbox makes a folder writable only if it exists.
      ...writable.map((path) => ({ type: "folder", path, mode: 0o700 } as const)),
      { type: "json", path: `${folder}/settings.json`, edits },
      skillFile(`${folder}/skills/c2c`, skill),
      ...(withMcp && global ? [serverEntry(userServersFile(options), options)] : []),
    ],
    notes: [
      "Start `claude` as you always do. A session that is running joins at its next prompt.",
      ...(c2c.length > 1
        ? ["This c2c runs from source, so agents have no `c2c` to call: run `deno task install` first."]
        : []),
    ],
  };
}

function projectPlan(options: InstallOptions): Plan {
  return {
    steps: [serverEntry(`${options.cwd}/.mcp.json`, options)],
    notes: ["The MCP server is off until you approve it: Claude Code asks when it next starts in this project."],
  };
}

function handlersByEvent({ c2c, withMcp }: InstallOptions): Record<string, Json[]> {
  const run = `exec ${shellCommand([...c2c, "hook", "claude"])}`;
  const hook = { type: "command", command: run, timeout: HOOK_SECONDS };
  const receiver = {
    type: "command",
    command: `${run} ${LISTEN}`,
    timeout: LISTEN_SECONDS,
    asyncRewake: true,
    rewakeMessage: "New",
    rewakeSummary: WAKE_SUMMARY,
  };
  // The permission rules match a bare `c2c`, so the agent's shell must find it.
  const exportLine = `export PATH="$PATH":${shellCommand([dirname(c2c[0]!)])}`;
  // The variables have defaults, since another client that reads these hooks complains of any unset variable.
  const onPath = {
    type: "command",
    command: `command -v c2c >/dev/null || [ -z "\${CLAUDE_ENV_FILE:-}" ] || ` +
      `printf '%s\\n' ${shellCommand([exportLine])} >>"\${CLAUDE_ENV_FILE:-}" ${PATH_MARK}`,
  };
  return {
    SessionStart: [hook, receiver, ...(c2c.length === 1 ? [onPath] : [])],
    UserPromptSubmit: [{ ...hook, command: IF_NO_ANSWER + run + ELSE_ANSWER + run }, receiver],
    PreToolUse: [
      { ...hook, if: "Bash(c2c *)", command: ifPayloadMatches([HERE_DOCUMENT, SUBAGENT_AT_INBOX], run) },
      ...(withMcp ? INBOX_TOOLS : []).map((tool) => ({
        ...hook,
        if: tool,
        command: ifPayloadMatches([SUBAGENT_AT_INBOX], run),
      })),
    ],
    // Unlike PostToolUse this fires once for parallel calls, so it proves that the model saw what came before.
    PostToolBatch: [{ ...hook, command: toolHook(run) }],
    PostToolUse: [],
    Stop: [hook, receiver],
    StopFailure: [hook],
    SessionEnd: [hook],
    FileChanged: [{ ...receiver, command: ANSWER_BELL, timeout: HOOK_SECONDS }],
    CwdChanged: [{ ...hook, command: UNLESS_IN_TERMINAL + run }],
  };
}

function ifPayloadMatches(patterns: string[], run: string): string {
  return `IFS= read -r p; case \${p:-} in ${patterns.join("|")}) printf %s "\${p:-}" | ${run} ;; esac`;
}

function toolHook(run: string): string {
  return `${findFlagAndRing("$CLAUDE_CODE_SESSION_ID")}; ${unlessIdle(run)}; ${run}`;
}

function isOurHandler(handler: unknown): boolean {
  const command = commandOf(handler), words = hookArguments(withoutGuard(command));
  if (words) return HOOK_NAMES.includes(words[0]);
  return command === ANSWER_BELL || isProgramNamed(command, UPSTREAMS_PROGRAMS) ||
    (command.startsWith("command -v c2c ") && command.endsWith(PATH_MARK));
}

function withoutGuard(command: string): string {
  const run = command.split("; exit 0; }; ").at(-1)!;
  if (command === toolHook(run)) return run;
  if (command.startsWith(UNLESS_IN_TERMINAL)) return command.slice(UNLESS_IN_TERMINAL.length);
  const [unprepared, prepared] = command.split(ELSE_ANSWER);
  if (prepared && unprepared === IF_NO_ANSWER + prepared) return prepared;
  return PAYLOAD_GUARD.exec(command)?.[1] ?? command.replace(FORMER_GUARD, "");
}
