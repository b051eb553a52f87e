import { isStartedWith } from "../../client_api/command_line.ts";
import type { HookAdapter, HookAnswer, HookCall, HookEvent, SessionFacts } from "../../delivery/client.ts";
import { POINTER } from "../../delivery/envelope.ts";
import { isNudge } from "../../delivery/pane/nudge.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import { describeProcess, isProcessOf } from "../../identity/agent_process.ts";
import type { Context } from "../../identity/context.ts";
import { exists, openPrivate } from "../../platform/files.ts";
import { sizeOf } from "../../platform/log_tail.ts";
import { isSameProcess } from "../../platform/pid_space.ts";
import type { Process } from "../../platform/processes.ts";
import { number, text } from "../../platform/rows.ts";
import { isEnded, type Peer, peerBySession, peersInProcess } from "../../store/peers.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { isFileNameSafe } from "../../util/names.ts";
import { conversationFolder, endpointOf, keepEndpoint } from "./endpoint.ts";
import { agy } from "./mod.ts";
import { type SessionState, stateOf } from "./state.ts";

const NORMAL_ENDINGS = [undefined, "", "NO_TOOL_CALL", "model_stop"];

/** What `read` passes on to `identify` and `refine`. */
interface Conversation extends SessionFacts {
  /** A person has written in the conversation, so it is not a subagent's. Older releases do not report this. */
  isPersons?: boolean;
  /** The request to come is the first of its turn. */
  isFirstRequest?: boolean;
  transcriptPath?: string;
}

/** agy's hooks. */
export const adapter: HookAdapter = {
  // agy documents no limits, so these are the lowest of any other client.
  outputLimit: 10_000,
  maxExtensions: 5,
  detachesReceiver: true,
  read,
  identify,
  refine,
  reply,
  waker: async (context, peer) => (await import("./waker.ts")).agyWaker(context, peer),
};

/** Whether a process is `agy -p`, which has no screen to wake. */
export function isHeadlessProcess(process: Process): boolean {
  return isStartedWith(process, /^(-p|--print|--prompt)(=|$)/);
}

function read(call: HookCall): HookEvent | undefined {
  const { payload } = call;
  const nativeId = text(payload, "conversationId");
  if (!nativeId || !isFileNameSafe(nativeId)) return undefined;
  // Hooks run in the folder of hooks.json.
  const cwd = text(payload, "cwd") ?? [payload.workspacePaths].flat().find((path) => typeof path === "string");
  const input = text(payload, "lastUserInput") ?? "";
  const session: Conversation = {
    nativeId,
    cwd,
    isPersons: input !== "",
    isFirstRequest: number(payload, "invocationNum") === 0,
    transcriptPath: text(payload, "transcriptPath"),
  };
  switch (eventName(call)) {
    case "SessionStart":
      // This hook fires with the first prompt, and not at launch.
      return { type: "start", session: { ...session, isStarting: true } };
    case "PreInvocation": {
      // This hook cannot drop a turn whose mail has gone, so a wake is reported as a notification, not as a pointer.
      const origin = input.includes(POINTER) || isNudge(input) ? "notification" : "person";
      return { type: "prompt", session, origin, prompt: input };
    }
    case "Stop": {
      const reason = text(payload, "terminationReason"), error = text(payload, "error");
      if (NORMAL_ENDINGS.includes(reason)) return { type: "stop", session };
      return error || /error/i.test(reason!)
        ? { type: "fail", ...failureFrom(error), session }
        : { type: "abort", session };
    }
  }
}

/** Tells new launches and subagents by their process and the store, since no payload marks either. */
function identify(context: Context, { session }: { session: Conversation }): SessionFacts | undefined {
  const { store } = context, marker = `${conversationFolder(context, session.nativeId)}/subagent`;
  const known = peerBySession(store, session.nativeId);
  const isCurrent = known?.nativeId === session.nativeId && !isEnded(known);
  if (isCurrent && known.pid === Deno.ppid) return session;
  if (exists(marker)) return undefined;
  const process = context.ancestors().find((ancestor) => isProcessOf(agy, ancestor));
  if (!process) return session;
  const isItsRun = (peer: Peer): boolean => isSameProcess(peer, describeProcess(context, process.pid));
  if (isCurrent && isItsRun(known)) return session;
  // A person opens another conversation between turns, and a subagent begins in the course of one.
  if (
    !known && !session.isPersons &&
    peersInProcess(store, process.pid).some((peer) => isItsRun(peer) && isInTurn(peer.turn))
  ) {
    // A start does not mark the conversation as a subagent's: it may come before the person's prompt, and after Esc the
    // last turn still seems to run.
    if (!session.isStarting) openPrivate(marker).close();
    return undefined;
  }
  const isHeadless = isHeadlessProcess(process);
  return { ...session, pid: process.pid, isStarting: true, isContinuation: true, isHeadless };
}

function refine(context: Context, peer: Peer, event: HookEvent): HookEvent {
  keepEndpoint(context, peer);
  const state = stateOf(peer), { isFirstRequest, transcriptPath: path }: Conversation = event.session;
  const transcript = path ? { path, bytes: sizeOf(path) } : undefined;
  const noting = (changes: SessionState): string => JSON.stringify({ asked: state.asked, transcript, ...changes });
  if (event.type !== "prompt") return { ...event, clientState: noting({ isAfterStop: event.type === "stop" }) };
  // PreInvocation fires before every request. The request count may restart after a stop has kept the turn going.
  if (isInTurn(peer.turn) && (!isFirstRequest || state.isAfterStop)) {
    return { type: "tool", session: event.session, isNoProof: state.isAfterStop, clientState: noting({}) };
  }

  const launch = `${peer.nativeId} ${peer.pid}`;
  const asks = state.asked !== launch && !event.session.isHeadless && !endpointOf(context, peer)?.token;
  return {
    ...event,
    origin: peer.turn.state === "waking" ? "notification" : event.origin,
    advice: asks ? askForToken(peer) : undefined,
    clientState: noting({ asked: launch }),
  };
}

function askForToken({ alias }: Peer): string {
  return `You are "${alias}" on c2c, the message bus between the coding agents on this machine. ` +
    "Run `c2c whoami` once in this turn: that lets its mail wake you while you are idle.";
}

function reply(call: HookCall, { text: message }: HookAnswer): string {
  const name = eventName(call);
  if (message && name === "PreInvocation") return JSON.stringify({ injectSteps: [{ userMessage: message }] });
  return JSON.stringify(message && name === "Stop" ? { decision: "continue", reason: message } : {});
}

function eventName({ args, payload }: HookCall): string | undefined {
  return args[0] ?? text(payload, "hookEventName");
}
