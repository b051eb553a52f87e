import { setInConfig, settingsIn } from "../../install/mod.ts";
import { exists } from "../../platform/files.ts";
import { resuming } from "../../supervisor/conversation_options.ts";
import { patternBelow } from "../../supervisor/jobs/messages_stream.ts";
import type { Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { isWithin, resolve } from "../../util/paths.ts";
import { copilotFolder, eventsFile } from "./folder.ts";

const CHOOSES_A_SESSION = {
  pattern: /^(-r|--(resume|continue|session-id|connect))(=|$)/,
  withValue: ["-r", "--resume", "--session-id", "--connect"],
};

/** Runs Copilot CLI as it is: the installed hooks carry the mail, and the extension wakes it. */
export const launcher: Launcher = {
  program: "copilot",
  grants: {
    trust: "records the folder as trusted in Copilot CLI's config.json, so its own hooks and MCP servers apply",
    edits: "edits files in its folder without asking, and still asks before commands",
  },
  prepare,
};

function prepare(request: LaunchRequest): Launch {
  const { context: { cwd, env }, model, prompt, resume, allowEdits } = request, id = resume?.nativeId;
  // A session that has had no prompt is not saved, and cannot be resumed.
  const saved = id && exists(resolve(cwd, eventsFile(env, id))) ? id : undefined;
  const { args, conversation } = resuming(request, { saved, options: CHOOSES_A_SESSION });
  if (request.trustFolder) trustFolder(request);
  return {
    args: [
      ...(conversation ? [`--resume=${conversation}`] : []),
      ...(model ? [`--model=${model}`] : []),
      ...(allowEdits ? [`--allow-tool=write(${patternBelow(cwd)})`] : []),
      ...(prompt ? [`--interactive=${prompt}`] : []),
      ...args,
    ],
  };
}

/** Records what a yes in Copilot CLI's dialog does. Its own `--trust-folder` works only without a terminal. */
function trustFolder({ context: { cwd, env } }: LaunchRequest): void {
  const path = resolve(cwd, `${copilotFolder(env)}/config.json`);
  const trusted = [settingsIn(path, "json").trustedFolders ?? []].flat().map(String);
  if (trusted.some((folder) => isWithin(cwd, folder))) return;
  setInConfig({ path, type: "json" }, { at: ["trustedFolders"], value: [...trusted, cwd] });
}
