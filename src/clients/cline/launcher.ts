import { resuming } from "../../supervisor/conversation_options.ts";
import { mailPrompt } from "../../supervisor/launch_steps.ts";
import type { Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { requirePlugin, withoutHub } from "./files.ts";

const CHOOSES_A_SESSION = { pattern: /^--id(=|$)/, withValue: ["--id"] };
// The most that Cline accepts, which is 24 days.
const LONGEST_IDLE_MS = 2 ** 31 - 1;

/** Runs Cline as a managed instance. Its plugin does the delivering. */
export const launcher: Launcher = {
  program: "cline",
  grants: {
    trust: "needs nothing: Cline does not ask",
    edits: "edits files in its folder without asking. While its auto-approval is on, it also runs any command",
  },
  prepare,
};

function prepare(request: LaunchRequest): Launch {
  const { context, model, resume, allowEdits } = request;
  requirePlugin(context);
  // Opened by an id, even a new one, a session skips the home screen, which shows no turn. It then takes no prompt.
  const saved = resume?.nativeId?.replace(/^cline-/, "");
  const { args } = resuming(request, { saved, options: CHOOSES_A_SESSION });
  const isChosen = args.some((word) => CHOOSES_A_SESSION.pattern.test(word));
  mailPrompt(request);
  return {
    args: [
      ...isChosen ? [] : ["--id", saved ?? crypto.randomUUID()],
      ...withoutHub(context, args),
      ...model ? ["--model", model] : [],
      ...args,
    ],
    env: { CLINE_PLUGIN_IDLE_TIMEOUT_MS: String(LONGEST_IDLE_MS), ...allowEdits && { C2C_CLINE_EDITS: context.cwd } },
  };
}
