import type { HookAdapter, HookAnswer, HookCall, HookEvent } from "../../delivery/client.ts";
import { addingContext } from "../../delivery/hook_output.ts";
import { endLeftConversations, revivedIfBack } from "../../delivery/one_conversation.ts";
import { isNudge } from "../../delivery/pane/nudge.ts";
import type { PromptOrigin } from "../../delivery/turn/events.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import type { Context } from "../../identity/context.ts";
import { hasMonitor, hasReceiver } from "../../identity/liveness.ts";
import type { Env } from "../../platform/env.ts";
import { readText } from "../../platform/files.ts";
import { text } from "../../platform/rows.ts";
import type { Peer } from "../../store/peers.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { activeSessions, leaderLock, leaderSocket } from "./folder.ts";
import { MONITOR_COMMAND, OUR_PROMPT, OUTPUT_LIMIT, type SessionState, stateOf } from "./state.ts";

const LOOKS_FOR_A_NEW_SESSION = 14;
const PAUSE_BETWEEN_LOOKS_MS = 50;
// This matches the first line of an envelope. No body can hold such a line, since the envelope escapes it.
const ENVELOPE_ID = /^<c2c event="message" .*? id="([^"]+)"/gm;
const ASK_FOR_A_MONITOR = "c2c, the message bus between the coding agents on this machine, cannot wake this session " +
  `for its mail. Call the monitor tool once, with the command "${MONITOR_COMMAND}", the description "c2c inbox" ` +
  "and persistent set to true. Then end your turn.";

/** Grok's hooks. */
export const adapter: HookAdapter = {
  outputLimit: OUTPUT_LIMIT,
  detachesReceiver: true,
  // Grok ignores the ninth extension in a row, and other tools' hooks count too.
  maxExtensions: 5,
  read,
  identify: (context, event) => showsOnScreen(event) ? revivedIfBack(context, event.session) : event.session,
  refine,
  reply,
  waker: async (context, peer) => (await import("./waker.ts")).grokWaker(context, peer),
};

function read({ payload, env }: HookCall): HookEvent | undefined {
  const field = (name: string): string | undefined => text(payload, name);
  const nativeId = field("session_id") ?? field("sessionId"), name = field("hook_event_name");
  if (!nativeId || field("subagentType")) return undefined;
  const isStarting = name === "SessionStart";
  // Under a leader, the ancestors and variables are those of whichever terminal started it.
  const pid = terminalOf(nativeId, { env, looks: isStarting ? LOOKS_FOR_A_NEW_SESSION : 1 });
  const isHeadless = pid === undefined;
  const session = { nativeId, pid, cwd: field("cwd"), isStarting, isContinuation: isStarting, isHeadless };
  const turnId = field("promptId"), common = { session, turnId };

  switch (name) {
    case "SessionStart":
      // Under `grok -p` this hook may come after the prompt, and even after the end.
      return isHeadless ? undefined : { ...common, type: "start", midTurn: field("source") === "compact" };
    case "UserPromptSubmit": {
      const prompt = field("prompt") ?? "", origin = originOf(prompt, turnId ?? "");
      const carries = origin === "pointer" ? Array.from(prompt.matchAll(ENVELOPE_ID), ([, id]) => id!) : [];
      return { ...common, type: "prompt", origin, prompt, cannotInject: true, carries };
    }
    case "PostToolUse":
      return { ...common, type: "tool" };
    case "Stop":
      // One more Stop hook fires at exit, and its output is thrown away.
      if (field("reason") !== "end_turn") return undefined;
      return { ...common, type: "stop", answer: field("lastAssistantMessage") };
    case "StopCancelled":
      return { ...common, type: "abort" };
    case "StopFailure":
      return { ...common, type: "fail", ...failureFrom(field("errorDetails"), field("error")) };
    case "Notification":
      if (field("notificationType") === "permission_prompt") {
        return {
          ...common,
          type: "approval",
          isOpen: true,
          clientState: JSON.stringify({ askedIn: field("transcriptPath") ?? "" }),
        };
      }
      // `idle_prompt` also follows the few endings of a turn that fire no other hook.
      return field("notificationType") === "idle_prompt" ? { ...common, type: "stop", isNoProof: true } : undefined;
    case "SessionEnd":
      return { ...common, type: "end", mayContinue: true };
  }
}

/**
 * The pid of a session's terminal. It may take several tries, since a new session is listed at about the time that its
 * first hook runs.
 */
function terminalOf(nativeId: string, { env, looks }: { env: Env; looks: number }): number | undefined {
  for (let look = 1;; look++) {
    const pid = activeSessions(env).findLast(({ id }) => id === nativeId)?.pid;
    if (pid !== undefined || look === looks) return pid;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_BETWEEN_LOOKS_MS);
  }
}

function originOf(prompt: string, promptId: string): PromptOrigin {
  if (promptId.startsWith(OUR_PROMPT) || isNudge(prompt)) return "pointer";
  // A typed prompt has a bare UUID, and Grok's own have a word before theirs.
  return /^[\da-f]{8}-|^$/.test(promptId) ? "person" : "notification";
}

/**
 * Whether an event proves that its conversation is on screen. A conversation that the terminal has left may still
 * finish a turn, or begin a turn by itself.
 */
function showsOnScreen(event: HookEvent): boolean {
  if (event.session.isHeadless) return false;
  return event.type === "start" ? !event.midTurn : event.type === "prompt" && event.origin === "person";
}

function refine(context: Context, peer: Peer, event: HookEvent): HookEvent {
  const state = stateOf(peer), { nativeId } = event.session;
  // Every hook records `isLed`, since whichever comes first starts the receiver, which chooses its route by it.
  const isLed = Number(readText(leaderLock(leaderSocket(context.env)))) === Deno.ppid;
  const noting = (changes: SessionState): string => JSON.stringify({ ...state, isLed, askedIn: undefined, ...changes });
  if (showsOnScreen(event)) endLeftConversations(context.store, peer);
  switch (event.type) {
    case "start": {
      // A prompt that was given at launch may be reported first.
      const midTurn = event.midTurn || (isInTurn(peer.turn) && state.prompted === nativeId);
      const isFirst = peer.wakeRoute === null && state.prompted !== nativeId;
      return { ...event, midTurn, clientState: noting({ isFirst, wasAsked: false }) };
    }
    case "prompt":
      return { ...event, clientState: noting({ prompted: nativeId, isFirst: false, hasToolRun: false }) };
    case "tool":
      // The calls of one batch each fire the hook, and the model sees what they add only after the last.
      return { ...event, isNoProof: state.hasToolRun, clientState: noting({ hasToolRun: true }) };
    case "stop": {
      if (event.isNoProof) return event;
      const asks = !state.wasAsked && !event.session.isHeadless && isOutOfReach(context, peer);
      const clientState = noting({ hasToolRun: false, wasAsked: state.wasAsked || asks });
      return { ...event, clientState, advice: asks ? ASK_FOR_A_MONITOR : undefined };
    }
    case "approval":
      return { ...event, clientState: noting(JSON.parse(event.clientState!)) };
    default:
      return event;
  }
}

function isOutOfReach({ env, store }: Context, peer: Peer): boolean {
  const mayHaveRoute = stateOf(peer).isLed || env("TMUX") || env("HERDR_PANE_ID");
  return !mayHaveRoute && !hasReceiver(store, peer) && !hasMonitor(store, peer);
}

// A stale pointer is let through: a blocked prompt opens a dialog, and holds up the queue behind it.
function reply({ payload }: HookCall, { text, glance }: HookAnswer): string | undefined {
  const hookEventName = payload.hook_event_name;
  if (!text || hookEventName === "SessionStart") return undefined;
  return addingContext(hookEventName, { text, glance });
}
