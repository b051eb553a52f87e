import { runningPeer } from "../../delivery/arrival.ts";
import type { HookAdapter, HookAnswer, HookCall, HookEvent, SessionFacts } from "../../delivery/client.ts";
import type { Context } from "../../identity/context.ts";
import { exists, removeFile } from "../../platform/files.ts";
import { parsePid, type Process } from "../../platform/processes.ts";
import { bellOf, bellWaker, makeBell } from "./bell.ts";
import { adapter as inTerminal, preparedHook } from "./hooks.ts";

// These two can name files to watch, and a change of folder drops the watch.
const EVENTS_THAT_WATCH: unknown[] = ["SessionStart", "CwdChanged"];

/** The hooks of Claude Code under another program: an editor, the desktop app, or a script. */
export const adapter: HookAdapter = {
  ...inTerminal,
  detachesReceiver: true,
  read(call) {
    const event = inTerminal.read(call);
    // `claude -p` runs a background hook in the foreground, and would wait for it for ever.
    return event?.type === "listen" ? undefined : event;
  },
  identify,
  reply,
  waker(context, { pid }) {
    const waker = pid === null ? undefined : bellWaker(context, pid);
    return waker && { ...waker, preparedHook: preparedHook(context) };
  },
};

function identify(context: Context, { session }: HookEvent, { env }: HookCall): SessionFacts {
  const { pid, isStarting } = session;
  if (pid === undefined) return { ...session, isHeadless: true };
  if (!isStarting && exists(bellOf(env, pid))) return session;
  // Only a start can name a file to watch, so a receiver would have nothing to ring.
  if (!isStarting && runningPeer(context, session)) return { ...session, isHeadless: true };
  // A `claude -p` that the agent starts inherits the editor's name, and may even call itself attended.
  const isHeadless = env("CLAUDE_CODE_SESSION_ATTENDED") !== "1" || runsOnce(context.processes.get(pid));
  if (isHeadless) removeFile(bellOf(env, pid));
  else if (isStarting) makeBell(context, pid);
  return { ...session, isHeadless };
}

function runsOnce(process: Process | undefined): boolean {
  const command = process?.words.join(" ") ?? "";
  return / (-p|--print)( |$)/.test(command) && !/ --input-format[ =]stream-json( |$)/.test(command);
}

function reply(call: HookCall, answer: HookAnswer): string | undefined {
  const output = inTerminal.reply(call, answer);
  const hookEventName = call.payload.hook_event_name, pid = parsePid(call.env("CLAUDE_PID"));
  if (call.args.length > 0 || !EVENTS_THAT_WATCH.includes(hookEventName) || !pid) return output;
  const bell = bellOf(call.env, pid);
  if (!exists(bell)) return output;
  const { hookSpecificOutput, ...rest } = JSON.parse(output || "{}");
  return JSON.stringify({ ...rest, hookSpecificOutput: { ...hookSpecificOutput, hookEventName, watchPaths: [bell] } });
}
