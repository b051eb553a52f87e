import { exists, namesIn } from "../../files.ts";
import { resolve } from "../../paths.ts";
import type { Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { claudeFolder } from "./mod.ts";

const CHOOSES_A_CONVERSATION = /^(-c|--continue|-r|--resume|--session-id|--from-pr)(=|$)/;

/** Runs Claude Code as it is: the installed hooks do the waking. */
export const launcher: Launcher = { program: "claude", prepare };

function prepare(request: LaunchRequest): Launch {
  const { args, model, prompt } = request;
  const conversation = args.some((word) => CHOOSES_A_CONVERSATION.test(word)) ? undefined : savedConversation(request);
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
