import { settingsIn } from "../../install/mod.ts";
import { namesIn, realPath } from "../../platform/files.ts";
import { resuming } from "../../supervisor/conversation_options.ts";
import { noteMissingPane, writeFiles } from "../../supervisor/launch_steps.ts";
import type { Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { resolve } from "../../util/paths.ts";
import { geminiFolder } from "./mod.ts";

const CHOOSES_A_SESSION = {
  pattern: /^(-r|--(resume|session-id|session-file))(=|$)/,
  withValue: ["-r", "--resume", "--session-id", "--session-file"],
};
// The tools themselves refuse a path outside the workspace. The lowest priority lets the user's own rules outrank this
// one, and plan mode stays read-only. The mode `auto_edit` would also let it fetch from the web.
const EDIT_POLICY = `[[rule]]
toolName = ["write_file", "replace"]
modes = ["default"]
decision = "allow"
priority = 0
`;
const SYSTEM_FOLDER = Deno.build.os === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";

/** Runs Gemini CLI as it is: the installed hooks carry the mail, and its pane wakes it. */
export const launcher: Launcher = {
  program: "gemini",
  grants: {
    trust: "loads the folder's own settings, hooks and MCP servers, for this run",
    edits: "edits files in its folder without asking, and still asks before commands",
  },
  prepare,
};

function prepare(request: LaunchRequest): Launch {
  const { model, prompt, trustFolder, allowEdits } = request;
  const { args, conversation } = resuming(request, { saved: savedSession(request), options: CHOOSES_A_SESSION });
  noteMissingPane(request, "Gemini CLI");
  return {
    args: [
      ...(conversation ? [`--resume=${conversation}`] : []),
      ...(model ? [`--model=${model}`] : []),
      ...(allowEdits ? policyPaths(request).map((path) => `--policy=${path}`) : []),
      ...(prompt ? [`--prompt-interactive=${prompt}`] : []),
      ...args,
    ],
    // Its --skip-trust only sets this, and too late for the folder's settings.
    env: trustFolder ? { GEMINI_CLI_TRUST_WORKSPACE: "true" } : {},
  };
}

/** A policy that allows edits, and those that are in force without it, since `--policy` takes their place. */
function policyPaths({ context: { cwd, env }, folder, args, trustFolder, note }: LaunchRequest): string[] {
  const path = `${folder}/edits.toml`, home = resolve(cwd, geminiFolder(env));
  writeFiles([{ path, text: EDIT_POLICY }]);
  if (args.some((word) => /^--policy(=|$)/.test(word))) return [path];
  const namedIn = (file: string): string[] => settingsIn(file, "json").policyPaths as string[] | undefined ?? [];
  const projects = `${cwd}/.gemini` === realPath(home) ? [] : namedIn(`${cwd}/.gemini/settings.json`);
  // They must count if Gemini CLI trusts the folder, and must not otherwise.
  if (projects.length > 0 && !trustFolder) {
    note("This folder's settings name policies, so --allow-edits has no effect without --trust-folder");
    return [];
  }
  const named = [
    env("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") ?? `${SYSTEM_FOLDER}/system-defaults.json`,
    `${home}/settings.json`,
    env("GEMINI_CLI_SYSTEM_SETTINGS_PATH") ?? `${SYSTEM_FOLDER}/settings.json`,
  ].flatMap(namedIn).concat(projects);
  return [...named.length > 0 ? named : [`${home}/policies`], path];
}

/** The session to resume, if it is on the disk. Gemini CLI exits if asked for any other. */
function savedSession({ context: { cwd, env }, resume }: LaunchRequest): string | undefined {
  const id = resume?.nativeId, projects = resolve(cwd, `${geminiFolder(env)}/tmp`);
  const holdsIt = (name: string): boolean =>
    Deno.statSync(`${projects}/${name}`).isDirectory &&
    namesIn(`${projects}/${name}/chats`).some((file) => file.includes(`-${id!.slice(0, 8)}.json`));
  return id && namesIn(projects).some(holdsIt) ? id : undefined;
}
