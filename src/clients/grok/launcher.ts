import { hasReceiver } from "../../identity/liveness.ts";
import { exists, namesIn, removeFile } from "../../platform/files.ts";
import { withoutChoice } from "../../supervisor/conversation_options.ts";
import type { DeliveryMode, InstanceView, Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { sha256Hex } from "../../util/hash.ts";
import { resolve } from "../../util/paths.ts";
import { waitUntil } from "../../util/wait.ts";
import { grokFolder, leaderLock } from "./folder.ts";

const START_TIMEOUT_MS = 20_000;
const CHOOSES_A_CONVERSATION = /^(-[crs]|--(continue|resume|session-id|fork-session))(=|$)/;
const TAKES_A_VALUE = ["-r", "--resume", "-s", "--session-id"];
// A leader silently ignores some of its terminal's options, such as `--deny`, so only these options may be used with a
// leader.
const SUITS_A_LEADER = /^(-m|--(model|leader|always-approve|fullscreen|minimal|no-alt-screen)?)(=|$)/;

/** Runs Grok on a leader of its own, whose hooks and tools then have this instance's variables. */
export const launcher: Launcher = {
  program: "grok",
  grants: {
    trust: "has Grok record the folder as trusted, so its own hooks, skills and MCP servers apply",
    edits: "edits files in its folder without asking; commands follow your own rules, and only its pane can wake it",
  },
  prepare,
  describe,
};

async function prepare(request: LaunchRequest): Promise<Launch> {
  const { model, prompt, repeatsArgs } = request;
  const own = repeatsArgs
    ? withoutChoice(request.args, { pattern: CHOOSES_A_CONVERSATION, withValue: TAKES_A_VALUE })
    : request.args;
  const args = [...request.allowEdits ? ["--allow=Edit(./**)"] : [], ...own];
  const unsuited = args.find((word) =>
    word.startsWith("-") && !SUITS_A_LEADER.test(word) && !CHOOSES_A_CONVERSATION.test(word)
  );
  if (unsuited) request.note(`Only its pane or a monitor can wake Grok, since a leader may ignore ${unsuited}`);
  const socket = unsuited ? undefined : await startLeader(request);
  const saved = savedConversation(request);
  // A chosen id also skips the welcome screen, on which a woken turn would not show.
  const conversation = saved ? ["--resume", saved] : ["--session-id", crypto.randomUUID()];
  return {
    args: [
      ...(args.some((word) => CHOOSES_A_CONVERSATION.test(word)) ? [] : conversation),
      ...leaderArguments(args, socket),
      ...(model ? ["--model", model] : []),
      ...(request.trustFolder ? ["--trust"] : []),
      ...args,
      ...(prompt ? [...(args.includes("--") ? [] : ["--"]), prompt] : []),
    ],
    env: socket ? { GROK_LEADER_SOCKET: socket } : {},
  };
}

// Without a leader of its own, Grok must not join the shared leader, where its hooks would have another terminal's
// variables.
function leaderArguments(args: readonly string[], socket: string | undefined): string[] {
  const isDecided = args.some((word) => /^--(no-leader|leader|leader-socket)(=|$)/.test(word));
  return isDecided ? [] : [socket ? "--leader" : "--no-leader"];
}

async function startLeader(request: LaunchRequest): Promise<string | undefined> {
  const { program, folder, signal } = request;
  // The socket is where `grok leader list` finds it, and its name is short because socket paths are limited.
  const socket = `${folderOf(request)}/leader-c2c-${sha256Hex(folder).slice(0, 8)}.sock`;
  const tidy = (): void => [socket, leaderLock(socket)].forEach(removeFile);
  tidy();
  const flags = ["--no-exit-on-disconnect", "--relay-on-demand", "--no-auto-update"];
  const helper = request.startHelper([program, "agent", "leader", ...flags], { env: { GROK_LEADER_SOCKET: socket } });
  let hasEnded = false;
  helper.ended.then(() => hasEnded = true);
  signal.addEventListener("abort", tidy);
  await waitUntil(() => hasEnded || exists(socket), { timeoutMs: START_TIMEOUT_MS });
  if (!hasEnded && exists(socket)) return socket;
  await helper.stop();
  const stderrTail = helper.output().trim().split("\n").at(-1);
  request.note(
    `Only its pane or a monitor can wake Grok, since its leader did not start${stderrTail && `: ${stderrTail}`}`,
  );
}

/** The conversation to resume, if it is on the disk. Grok would ask its server for any other. */
function savedConversation(request: LaunchRequest): string | undefined {
  const id = request.resume?.nativeId, sessions = `${folderOf(request)}/sessions`;
  const holdsIt = (name: string): boolean =>
    Deno.statSync(`${sessions}/${name}`).isDirectory && exists(`${sessions}/${name}/${id}`);
  return id && namesIn(sessions).some(holdsIt) ? id : undefined;
}

function folderOf({ context }: LaunchRequest): string {
  return resolve(context.cwd, grokFolder(context.env));
}

function describe({ context, peer }: InstanceView): DeliveryMode {
  if (!hasReceiver(context.store, peer)) return { delivery_mode: peer.nativeId === null ? "unavailable" : "hooks" };
  return { delivery_mode: peer.wakeRoute === "leader" ? "leader" : "hooks+wake" };
}
