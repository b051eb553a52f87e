import { startReceiver } from "../../delivery/receiver/detached.ts";
import { exists } from "../../platform/files.ts";
import { resuming, withoutChoice } from "../../supervisor/conversation_options.ts";
import { mailPrompt, writeFiles } from "../../supervisor/launch_steps.ts";
import type { Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { sha256Hex } from "../../util/hash.ts";
import { basename, resolve } from "../../util/paths.ts";
import { kimiFolder } from "./folder.ts";
import { mayType } from "./state.ts";
import { agentsFolder } from "./wire.ts";

const CHOOSES_A_SESSION = {
  pattern: /^(-[cCSr]|--(continue|session|resume)(=|$))/,
  withValue: ["-S", "--session", "-r", "--resume"],
};
// A resumed session keeps its agent, and Kimi refuses a command line that names both a session and an agent.
const CHOOSES_AN_AGENT = { pattern: /^--agent(-file)?(=|$)/, withValue: ["--agent", "--agent-file"] };

/** Runs Kimi as a managed instance, which can be woken before its first prompt. */
export const launcher: Launcher = {
  program: "kimi",
  grants: {
    trust: "records the folder as trusted in Kimi's own folder",
    edits: "needs nothing: Kimi edits in a git worktree without asking, but asks before every command, even c2c's",
  },
  prepare,
};

function prepare(request: LaunchRequest): Launch {
  const { context, peer, model, resume } = request;
  const { env } = context;
  const saved = resume?.nativeId && agentsFolder(env, resume.nativeId) ? resume.nativeId : undefined;
  const { args: given, conversation: session } = resuming(request, { saved, options: CHOOSES_A_SESSION });
  const args = session ? withoutChoice(given, CHOOSES_AN_AGENT) : given;
  if (!mayType(env) || !(env("TMUX") ?? env("HERDR_PANE_ID"))) {
    request.note("Only typing into a tmux or herdr pane can wake Kimi, so here mail waits for your next prompt");
  }
  if (request.trustFolder) trustFolder(request);
  mailPrompt(request);
  return {
    args: [...(session ? ["--session", session] : []), ...(model ? ["--model", model] : []), ...args],
    // A fresh Kimi fires no hook until its first prompt. This receiver serves until that hook starts the session's own.
    async accompany(): Promise<void> {
      if (!session) await startReceiver(context.client(peer.client)!, peer)?.[Symbol.asyncDispose]();
    },
  };
}

/** Writes the file that a yes in Kimi's dialog does. Its name is made as Kimi makes it. */
function trustFolder({ context: { cwd, env } }: LaunchRequest): void {
  const trim = (text: string): string => text.replace(/^-+|-+$/g, "");
  const slug = trim(trim(basename(cwd).toLowerCase().replace(/[^a-z0-9._-]+/g, "-")).slice(0, 40));
  const name = `wd_${/^\.{0,2}$/.test(slug) ? "workspace" : slug}_${sha256Hex(cwd).slice(0, 12)}`;
  const path = resolve(cwd, `${kimiFolder(env)}/workspace-trust/${name}`);
  if (!exists(path)) writeFiles([{ path, text: JSON.stringify({ root: cwd, trustedAt: Date.now() }) }]);
}
