import { settingsIn } from "../../install/mod.ts";
import { namesIn, readText } from "../../platform/files.ts";
import { parseOrNull, type Row } from "../../platform/rows.ts";
import {
  hasOption,
  type HeadlessAdapter,
  type HeadlessRun,
  type JobEvent,
  labelOf,
  optionValue,
  rowsAt,
  textAt,
  valueAt,
} from "../../supervisor/jobs/headless.ts";
import { dirname } from "../../util/paths.ts";
import { codexFolder } from "./folder.ts";

const SANDBOX_KEYS = ["sandbox_mode", "default_permissions"];
const SANDBOX_OPTIONS = [
  ...["-s", "--sandbox", "--full-auto", "--approve-for-me"],
  ...["--yolo", "--dangerously-bypass-approvals-and-sandbox"],
];
// A rule or the approval policy rejects a call. The sandbox only makes a command fail, in the system's words.
const REJECTED =
  /^(\w+ failed\b.*Rejected\(|patch rejected|approval (request failed|policy is)|user (rejected|cancelled))/;
const BLOCKED = /(exited with code|Exit code:) [1-9][^]*(Read-only file system|Operation not permitted)/;

/** `codex exec`. */
export const adapter: HeadlessAdapter = {
  plan(run) {
    const { program, clientArgs, worktree, cwd, conversationId } = run;
    const command = [
      ...[program, "exec", "--json"],
      ...hasOption(clientArgs, "--skip-git-repo-check") ? [] : ["--skip-git-repo-check"],
      ...worktree && !hasChosenSandbox(run) ? ["--sandbox", "workspace-write"] : [],
      ...worktree && worktree !== cwd ? ["--add-dir", worktree] : [],
      ...clientArgs,
      ...conversationId ? ["resume", conversationId] : [],
      "-",
    ];
    return { command };
  },
  translate,
  recall: refusalsOfLastTurn,
};

/** `--sandbox` would replace the user's own choice, and with it the paths that their profile denies. */
function hasChosenSandbox({ clientArgs, env, cwd }: HeadlessRun): boolean {
  const home = codexFolder(env), profile = optionValue(clientArgs, "-p", "--profile");
  const files = ["/etc/codex/config.toml", `${home}/config.toml`, ...profile ? [`${home}/${profile}.config.toml`] : []];
  for (let folder = cwd; folder !== dirname(folder); folder = dirname(folder)) {
    files.push(`${folder}/.codex/config.toml`);
  }
  const tables = files.map((path) => settingsIn(path, "toml"))
    .flatMap((config) => [config, valueAt(config, `profiles.${profile ?? config.profile}`)]);
  return hasOption(clientArgs, ...SANDBOX_OPTIONS) ||
    SANDBOX_KEYS.some((key) =>
      clientArgs.some((word) => word.includes(key)) || tables.some((table) => valueAt(table, key))
    );
}

function translate(row: Row): JobEvent[] {
  if (row.type === "thread.started") return [{ type: "conversation", id: textAt(row, "thread_id") }];
  if (row.type === "turn.failed") return [{ type: "error", message: textAt(row, "error.message") }];
  const tool = (label: string): JobEvent[] => [{ type: "tool", id: textAt(row, "item.id"), label }];
  switch (`${row.type} ${textAt(row, "item.type")}`) {
    case "item.completed agent_message":
      return [{ type: "text", text: textAt(row, "item.text") }];
    case "item.started command_execution":
      return tool(labelOf("shell", row.item));
    case "item.started mcp_tool_call":
      return tool(labelOf(textAt(row, "item.tool"), valueAt(row, "item.arguments")));
    case "item.completed file_change":
      return tool(`apply_patch: ${rowsAt(row, "item.changes").map((change) => textAt(change, "path")).join(", ")}`);
    default:
      return [];
  }
}

/** The output leaves out the calls that were refused, and only the thread's transcript has them. */
function refusalsOfLastTurn({ env, conversationId }: HeadlessRun): JobEvent[] {
  const path = conversationId && transcriptIn(`${codexFolder(env)}/sessions`, conversationId);
  const lines = (path ? readText(path) ?? "" : "").split("\n");
  const items = lines.slice(lines.findLastIndex((line) => line.includes('"type":"task_started"')) + 1)
    .map((line) => valueAt(parseOrNull(line), "payload"));
  const calls = new Map(items.filter((item) => textAt(item, "name")).map((item) => [textAt(item, "call_id"), item]));
  return items.filter((item) => [REJECTED, BLOCKED].some((pattern) => pattern.test(textAt(item, "output"))))
    .map((item) => {
      const id = textAt(item, "call_id"), call = calls.get(id);
      const patched = /\*{3} \w+ File: ([^\n\\]+)/.exec(textAt(call, "input") || textAt(call, "arguments"))?.[1];
      const label = patched ? `apply_patch: ${patched}` : labelOf(textAt(call, "name"), valueAt(call, "arguments"));
      return { type: "refused", id, label };
    });
}

/** Transcripts lie in folders by year, month and day, so the newest are tried first. */
function transcriptIn(folder: string, threadId: string): string | undefined {
  for (const name of namesIn(folder).sort().reverse()) {
    if (name.endsWith(`-${threadId}.jsonl`)) return `${folder}/${name}`;
    const found = /^\d+$/.test(name) && transcriptIn(`${folder}/${name}`, threadId);
    if (found) return found;
  }
}
