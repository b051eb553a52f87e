import { acpPlan, translateAcp } from "../../supervisor/jobs/acp.ts";
import type { HeadlessAdapter } from "../../supervisor/jobs/headless.ts";
import { UserError } from "../../util/errors.ts";
import { quoted } from "../../util/names.ts";

const MODES: Record<string, string> = { "--plan": "plan", "--yolo": "yolo", "-y": "yolo", "--auto": "auto" };
const REFUSAL = /^Tool "[^"]*" was (not run|denied)/;

/** `kimi acp`. `kimi -p` is not used, since it approves every tool call, and takes its prompt only as an argument. */
export const adapter: HeadlessAdapter = {
  plan: (run) => acpPlan(run, { command: [run.program, "acp"], options: sessionOptions(run.clientArgs) }),
  translate: (row) => translateAcp(row, REFUSAL),
};

/** `kimi acp` ignores Kimi's options, so those that a session has too are set there. */
function sessionOptions(clientArgs: readonly string[]): Record<string, string> {
  const options: Record<string, string> = {}, words = clientArgs.flatMap((word) => word.split(/=(.*)/s, 2));
  for (let word; (word = words.shift()) !== undefined;) {
    if (["--model", "-m"].includes(word) && words.length > 0) options.model = words.shift()!;
    else if (Object.hasOwn(MODES, word)) options.mode = MODES[word]!;
    else {throw new UserError(
        `Cannot give ${quoted(word)} to a job of Kimi: it takes --model NAME, --plan, --yolo and --auto`,
      );}
  }
  return options;
}
