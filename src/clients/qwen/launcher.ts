import { setInConfig, settingsIn } from "../../install/mod.ts";
import { exists, namesIn } from "../../platform/files.ts";
import { resuming } from "../../supervisor/conversation_options.ts";
import { valueAt } from "../../supervisor/jobs/headless.ts";
import type { Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { resolve } from "../../util/paths.ts";
import { qwenFolder } from "./mod.ts";

const CHOOSES_A_SESSION = {
  pattern: /^(-[cr]|--(continue|resume|session-id|fork-session))(=|$)/,
  withValue: ["-r", "--resume", "--session-id"],
};

/** Runs Qwen Code as it is: the installed hooks carry the mail, and its input file wakes it. */
export const launcher: Launcher = {
  program: "qwen",
  grants: {
    trust: "records the folder in Qwen Code's trustedFolders.json, if you have switched its folder trust on",
    edits: "edits files in its folder without asking; commands follow your own rules",
  },
  prepare,
};

function prepare(request: LaunchRequest): Launch {
  const { model, prompt, allowEdits } = request;
  const { args, conversation } = resuming(request, { saved: savedSession(request), options: CHOOSES_A_SESSION });
  if (request.trustFolder) trustFolder(request);
  return {
    args: [
      ...(conversation ? [`--resume=${conversation}`] : []),
      ...(model ? [`--model=${model}`] : []),
      // One slash is the folder that it starts in. The mode `auto-edit` would replace the user's own.
      ...(allowEdits ? ["--allowed-tools=Edit(/**)"] : []),
      ...(prompt ? [`--prompt-interactive=${prompt}`] : []),
      ...args,
    ],
  };
}

/** Records what a yes in Qwen Code's dialog does. By default it trusts every folder, and has no such dialog. */
function trustFolder({ context: { cwd, env } }: LaunchRequest): void {
  const folder = resolve(cwd, qwenFolder(env));
  if (valueAt(settingsIn(`${folder}/settings.json`, "json"), "security.folderTrust.enabled") !== true) return;
  const path = resolve(cwd, env("QWEN_CODE_TRUSTED_FOLDERS_PATH") ?? `${folder}/trustedFolders.json`);
  setInConfig({ path, type: "json" }, { at: [cwd], value: "TRUST_FOLDER" });
}

/** The session to resume, if it is on the disk. Qwen Code exits if asked for any other. */
function savedSession({ context: { cwd, env }, resume }: LaunchRequest): string | undefined {
  const id = resume?.nativeId, projects = resolve(cwd, `${env("QWEN_RUNTIME_DIR") ?? qwenFolder(env)}/projects`);
  const holdsIt = (name: string): boolean =>
    Deno.statSync(`${projects}/${name}`).isDirectory && exists(`${projects}/${name}/chats/${id}.jsonl`);
  return id && namesIn(projects).some(holdsIt) ? id : undefined;
}
