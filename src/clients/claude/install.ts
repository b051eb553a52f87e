import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { FLAGS_FOLDER } from "../../broker/doorbell.ts";
import type { Edit, Installer, InstallOptions, Json, Plan } from "../../install/plan.ts";
import { PRE_APPROVED_COMMANDS } from "../../install/pre_approved.ts";
import { withTilde, writableFolders } from "../../install/writable_folders.ts";
import { dirname, resolve } from "../../paths.ts";
import { shellCommand } from "../../shell.ts";
import { allowRule } from "./approval.ts";
import { LISTEN } from "./hooks.ts";
import { serverEntry, toolRules, userServersFile } from "./install_mcp.ts";
import { claudeFolder } from "./mod.ts";

// The longest that a timer of 2^31 ms can hold: 24 days. The hook after it starts another receiver.
const LISTEN_SECONDS = 2_147_483;
const HOOK_SECONDS = 10;
const PATH_MARK = "# puts c2c on the PATH";
// Upstream's scripts, and its `c2c hook …` and `c2c-inbox-hook…` commands.
const OURS = /\bhook claude\b|c2c'? hook\b|c2c-(inbox|stop|session|post-tool)[\w-]*/;

/** Sets Claude Code up, for every project. */
export const installer: Installer = { plan, projectPlan };

async function plan(options: InstallOptions): Promise<Plan> {
  const { env, cwd, c2c, brokerRoot, withMcp, global } = options;
  const folder = resolve(cwd, claudeFolder(env));
  const writable = writableFolders(options);
  const rules = [
    ...PRE_APPROVED_COMMANDS.map(allowRule),
    ...withMcp ? await toolRules() : [],
  ];
  const edits: Edit[] = [
    ...Object.entries(handlersByEvent(c2c)).map(([event, hooks]): Edit => (
      {
        type: "items",
        at: ["hooks", event],
        items: hooks.length > 0 ? [{ hooks }] : [],
        members: "hooks",
        ours: isOurHandler,
      }
    )),
    { type: "items", at: ["permissions", "allow"], items: rules, ours: (rule) => rules.includes(rule as string) },
    {
      type: "items",
      at: ["sandbox", "filesystem", "allowWrite"],
      items: writable.map((path) => withTilde(path, options)),
    },
    ...(brokerRoot ? [{ type: "set", at: ["env", "C2C_MCP_BROKER_ROOT"], value: brokerRoot } satisfies Edit] : []),
  ];
  return {
    steps: [
      // The sandbox makes a folder writable only if it exists.
      ...writable.map((path) => ({ type: "folder", path, mode: 0o700 } as const)),
      { type: "json", path: `${folder}/settings.json`, edits },
      { type: "file", path: `${folder}/skills/c2c/SKILL.md`, text: skill, ours: (text) => text === skill },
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

function handlersByEvent(c2c: string[]): Record<string, Json[]> {
  const run = `exec ${shellCommand([...c2c, "hook", "claude"])}`;
  const hook = { type: "command", command: run, timeout: HOOK_SECONDS };
  const receiver = {
    type: "command",
    command: `${run} ${LISTEN}`,
    timeout: LISTEN_SECONDS,
    asyncRewake: true,
    rewakeMessage: "Notice from",
    rewakeSummary: "c2c mail",
  };
  // The shell alone decides, in a millisecond, that this session has nothing to hand over or settle.
  const flag = `${FLAGS_FOLDER}/$CLAUDE_CODE_SESSION_ID`;
  const guard = `s=\${C2C_STATE_HOME:+$C2C_STATE_HOME/c2c}; ` +
    `[ -e "\${s:-$HOME/.c2c}/${flag}" ] || [ -e "$C2C_MCP_BROKER_ROOT/${flag}" ] || exit 0`;
  // The permission rules match a bare `c2c`, so the agent's shell must find it.
  const exportLine = `export PATH="$PATH":${shellCommand([dirname(c2c[0]!)])}`;
  // With defaults, since another client that reads these hooks complains of any variable that is unset.
  const onPath = {
    type: "command",
    command: `command -v c2c >/dev/null || [ -z "\${CLAUDE_ENV_FILE:-}" ] || ` +
      `printf '%s\\n' ${shellCommand([exportLine])} >>"\${CLAUDE_ENV_FILE:-}" ${PATH_MARK}`,
  };
  // Other clients that read these hooks may not know `if`, so the shell looks too before it starts c2c.
  const forHereDocuments = `IFS= read -r p; case \${p:-} in *'"c2c '*"<<'"*) printf %s "\${p:-}" | ${run} ;; esac`;
  return {
    SessionStart: [hook, receiver, ...(c2c.length === 1 ? [onPath] : [])],
    UserPromptSubmit: [hook, receiver],
    PreToolUse: [{ ...hook, if: "Bash(c2c *)", command: forHereDocuments }],
    // Unlike PostToolUse this fires once for parallel calls, so it proves that the model saw what came before.
    PostToolBatch: [{ ...hook, command: `${guard}; ${run}` }],
    PostToolUse: [],
    Stop: [hook, receiver],
    StopFailure: [hook],
    SessionEnd: [hook],
  };
}

function isOurHandler(handler: unknown): boolean {
  const { command, args } = { ...handler as { command?: unknown; args?: unknown } };
  const line = [command, args].flat().join(" ");
  return line.includes(PATH_MARK) || (line.includes("c2c") && OURS.test(line));
}
