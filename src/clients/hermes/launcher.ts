import { DatabaseSync } from "node:sqlite";
import { exists, namesIn } from "../../platform/files.ts";
import { resuming } from "../../supervisor/conversation_options.ts";
import { mailPrompt } from "../../supervisor/launch_steps.ts";
import type { Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { resolve } from "../../util/paths.ts";
import { hermesFolder } from "./mod.ts";

const CHOOSES_A_SESSION = {
  pattern: /^(-[cr]|--(continue|resume))(=|$)/,
  withValue: ["-c", "--continue", "-r", "--resume"],
};

/** Runs Hermes's classic interface as a managed instance. Its plugin does the delivering. */
export const launcher: Launcher = {
  program: "hermes",
  grants: {
    trust: "needs nothing: Hermes does not ask",
    edits: "needs nothing: Hermes edits anywhere without asking, and asks only before a dangerous command",
  },
  // The plugin takes any other id for an outer agent's.
  sessionIdPrefix: "hermes-",
  prepare,
};

function prepare(request: LaunchRequest): Launch {
  const { model } = request;
  const { args, conversation } = resuming(request, { saved: savedSession(request), options: CHOOSES_A_SESSION });
  const isClassic = !args.includes("--tui");
  if (!isClassic) {
    request.note("Mail cannot wake Hermes's --tui, so it waits for your next prompt, and so does --prompt");
  }
  mailPrompt(request);
  return {
    // These come last, so that they also count after a subcommand such as `chat`.
    args: [
      ...args,
      ...(isClassic ? ["--cli"] : []),
      ...(conversation ? ["--resume", conversation] : []),
      ...(model ? [`--model=${model}`] : []),
    ],
  };
}

/** The session to resume, if a profile has stored it. One with no turn is not, and Hermes would refuse every prompt. */
function savedSession({ context: { cwd, env }, resume }: LaunchRequest): string | undefined {
  const id = resume?.nativeId, home = resolve(cwd, hermesFolder(env));
  if (!id) return undefined;
  const profiles = namesIn(`${home}/profiles`).filter((name) => !name.startsWith("."));
  const holdsIt = (path: string): boolean => {
    using database = new DatabaseSync(path, { timeout: 5000 });
    return database.prepare("SELECT 1 FROM sessions WHERE id = ?").get(id) !== undefined;
  };
  const folders = [home, ...profiles.map((name) => `${home}/profiles/${name}`)];
  return folders.map((folder) => `${folder}/state.db`).filter(exists).some(holdsIt) ? id : undefined;
}
