import { exists, namesIn } from "../../files.ts";
import { resolve } from "../../paths.ts";
import { withoutChoice } from "../../supervisor/conversation_options.ts";
import type { Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { claudeFolder } from "./mod.ts";

const CHOOSES_A_CONVERSATION = /^(-c|--continue|-r|--resume|--session-id|--from-pr|--fork-session)(=|$)/;
const TAKES_A_VALUE = ["-r", "--resume", "--session-id", "--from-pr"];

/** Runs Claude Code as it is: the installed hooks do the waking. */
export const launcher: Launcher = { program: "claude", prepare };

function prepare(request: LaunchRequest): Launch {
  const { model, prompt, isRestart } = request;
  const saved = savedConversation(request);
  const args = isRestart && saved
    ? withoutChoice(request.args, { pattern: CHOOSES_A_CONVERSATION, withValue: TAKES_A_VALUE })
    : request.args;
  const conversation = args.some((word) => CHOOSES_A_CONVERSATION.test(word)) ? undefined : saved;
  return {
    args: [
      ...(conversation ? ["--resume", conversation] : []),
      ...(model ? ["--model", model] : []),
      ...args,
      // Some options take any number of values, and would take the prompt for one more.
      ...(prompt ? [...(args.includes("--") ? [] : ["--"]), prompt] : []),
    ],
  };
}

/** A session that had no turn has no transcript, and Claude Code exits if asked to resume it. */
function savedConversation({ context, resume }: LaunchRequest): string | undefined {
  const id = resume?.nativeId;
  const projects = resolve(context.cwd, `${claudeFolder(context.env)}/projects`);
  const holdsIt = (name: string): boolean =>
    Deno.statSync(`${projects}/${name}`).isDirectory && exists(`${projects}/${name}/${id}.jsonl`);
  return id && namesIn(projects).some(holdsIt) ? id : undefined;
}
