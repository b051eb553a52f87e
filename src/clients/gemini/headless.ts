import { relative } from "node:path";
import { exists, realPath } from "../../platform/files.ts";
import type { Row } from "../../platform/rows.ts";
import {
  hasOption,
  type HeadlessAdapter,
  type HeadlessRun,
  type JobEvent,
  labelOf,
  textAt,
} from "../../supervisor/jobs/headless.ts";
import { UserError } from "../../util/errors.ts";
import { dirname } from "../../util/paths.ts";
import { JOB_VARIABLE } from "./mod.ts";
import { isTrusted } from "./trust.ts";

// With no terminal, a tool that would need approval is not offered at all.
const REFUSALS = ["tool_not_registered", "policy_violation", "path_not_in_workspace"];
// The mode `auto_edit` also approves fetching any address.
const NO_FETCH = '[[rule]]\ntoolName = "web_fetch"\ndecision = "deny"\npriority = 1\nmodes = ["autoEdit"]\n';

/** `gemini -p`. */
export const adapter: HeadlessAdapter = {
  plan(run) {
    const { program, clientArgs, worktree, cwd, conversationId, folder } = run;
    const isTrustGiven = hasOption(clientArgs, "--skip-trust");
    if (!isTrustGiven) requireHarmlessTrust(run);
    const mayEdit = worktree && !hasOption(clientArgs, "--approval-mode", "--yolo", "-y");
    // It splits these options at commas, so their paths leave out the folders above the user's home.
    const command = [
      ...[program, "-p", "", "--output-format", "stream-json"],
      ...isTrustGiven ? [] : ["--skip-trust"],
      ...mayEdit ? ["--approval-mode", "auto_edit", `--admin-policy=${relative(cwd, folder)}/policy.toml`] : [],
      ...worktree && worktree !== cwd ? [`--include-directories=${relative(cwd, worktree)}`] : [],
      ...conversationId ? ["--resume", conversationId] : [],
      ...clientArgs,
    ];
    return { command, env: { [JOB_VARIABLE]: "1" }, files: mayEdit ? { "policy.toml": NO_FETCH } : undefined };
  },
  translate,
};

/** With no terminal it runs only in a trusted folder, where it also obeys that folder's hooks, servers and variables. */
function requireHarmlessTrust({ env, cwd, origin }: HeadlessRun): void {
  const trust = isTrusted({ env, cwd: origin }), home = realPath(env("HOME") ?? "/");
  if (trust) return;
  const settings: string[] = [];
  for (let folder = cwd; folder !== home && folder !== dirname(folder); folder = dirname(folder)) {
    settings.push(...[`${folder}/.gemini`, `${folder}/.env`].filter(exists));
  }
  if (trust === undefined && settings.length === 0) return;
  const cause = trust === false ? "was told not to trust" : `would obey ${settings[0]}, and does not trust`;
  throw new UserError(`Gemini CLI ${cause} "${origin}": trust that folder in Gemini CLI, or choose another client`);
}

function translate(row: Row): JobEvent[] {
  const id = textAt(row, "tool_id");
  switch (row.type) {
    case "init":
      return [{ type: "conversation", id: textAt(row, "session_id") }];
    case "message":
      return row.role === "assistant" ? [{ type: "text", text: textAt(row, "content"), isPart: true }] : [];
    case "tool_use":
      return [{ type: "tool", id, label: labelOf(textAt(row, "tool_name"), row.parameters) }];
    case "tool_result": {
      const isRefused = REFUSALS.includes(textAt(row, "error.type")) || /^Path not in/.test(textAt(row, "output"));
      return isRefused ? [{ type: "refused", id }] : [];
    }
    case "result":
      return row.status === "success" ? [] : [{ type: "error", message: textAt(row, "error.message") }];
    default:
      return [];
  }
}
