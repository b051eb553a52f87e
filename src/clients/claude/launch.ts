import { exists, namesIn } from "../../platform/files.ts";
import { resuming } from "../../supervisor/conversation_options.ts";
import type { Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { resolve } from "../../util/paths.ts";
import { claudeFolder } from "./folder.ts";
import { trustFolder } from "./trust.ts";

const CHOOSES_A_CONVERSATION = {
  pattern: /^(-c|--continue|-r|--resume|--session-id|--from-pr|--fork-session)(=|$)/,
  withValue: ["-r", "--resume", "--session-id", "--from-pr"],
};

/** Runs Claude Code as it is: the installed hooks do the waking. */
export const launcher: Launcher = {
  program: "claude",
  grants: {
    trust: "records the repository as trusted in .claude.json, so its own settings, hooks and MCP servers apply",
    edits: "edits files in its folder without asking; commands follow your own rules",
  },
  prepare,
};

async function prepare(request: LaunchRequest): Promise<Launch> {
  const { context, model, prompt } = request;
  if (request.trustFolder) await trustFolder(context);
  const saved = savedConversation(request);
  const { args, conversation } = resuming(request, { saved, options: CHOOSES_A_CONVERSATION });
  return {
    args: [
      ...(conversation ? ["--resume", conversation] : []),
      ...(model ? ["--model", model] : []),
      // It would ask about each server of the folder's `.mcp.json`. One that the user has refused stays off.
      ...(request.trustFolder ? ['--settings={"enableAllProjectMcpServers":true}'] : []),
      // One slash is the folder that it starts in. The mode `acceptEdits` would also allow `rm`, and replace the user's.
      ...(request.allowEdits ? ["--allowedTools=Edit(/**)"] : []),
      ...args,
      // Some options take any number of values, and would take the prompt for one more.
      ...(prompt ? [...(args.includes("--") ? [] : ["--"]), prompt] : []),
    ],
  };
}

/** The conversation to resume, if it has a transcript. Claude Code exits if asked to resume a session with no turns. */
function savedConversation({ context, resume }: LaunchRequest): string | undefined {
  const id = resume?.nativeId;
  const projects = resolve(context.cwd, `${claudeFolder(context.env)}/projects`);
  const holdsIt = (name: string): boolean =>
    Deno.statSync(`${projects}/${name}`).isDirectory && exists(`${projects}/${name}/${id}.jsonl`);
  return id && namesIn(projects).some(holdsIt) ? id : undefined;
}
