import { exists } from "../../platform/files.ts";
import { selfCommand } from "../../platform/self.ts";
import { resuming } from "../../supervisor/conversation_options.ts";
import { writeFiles } from "../../supervisor/launch_steps.ts";
import type { Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { resolve } from "../../util/paths.ts";
import { EXTENSION_ENTRY, extensionFiles } from "./install.ts";
import { piFolder } from "./mod.ts";

const CHOOSES_A_SESSION = {
  pattern: /^(-[cr]|--(continue|resume|session|session-id|fork))$/,
  withValue: ["--session", "--session-id", "--fork"],
};

/** Runs pi as a managed instance. Its extension does the delivering. */
export const launcher: Launcher = {
  program: "pi",
  grants: {
    trust: "loads the folder's own extensions, skills and settings, for this run",
    edits: "needs nothing: pi edits and runs commands anywhere without asking",
  },
  lendsPlugin: true,
  prepare,
};

function prepare(request: LaunchRequest): Launch {
  const { model, prompt, resume, trustFolder } = request;
  const saved = request.args.includes("--no-session") ? undefined : resume?.nativeId?.replace(/^pi-/, "");
  const { args, conversation } = resuming(request, { saved, options: CHOOSES_A_SESSION });
  return {
    args: [
      // Unlike --session, this also takes a session that had no turn, and so was never saved.
      ...(conversation ? ["--session-id", conversation] : []),
      ...(model ? ["--model", model] : []),
      ...(trustFolder ? ["--approve"] : []),
      ...extensionArguments(request),
      ...args,
      // pi takes a word that starts with @ for a file to attach.
      ...(prompt ? [...(args.includes("--") ? [] : ["--"]), prompt.replace(/^@/, " @")] : []),
    ],
  };
}

/** Gives this one run the extension, unless pi finds it by itself. */
function extensionArguments({ context: { cwd, env }, folder, args }: LaunchRequest): string[] {
  const isFound = exists(resolve(cwd, `${piFolder(env)}/${EXTENSION_ENTRY}`)) &&
    !args.some((word) => /^(-ne|--no-extensions)$/.test(word));
  if (isFound) return [];
  writeFiles(extensionFiles(folder, { c2c: selfCommand() }));
  return ["--extension", `${folder}/${EXTENSION_ENTRY}`];
}
