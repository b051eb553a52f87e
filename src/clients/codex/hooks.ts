import { hasLeft, runningPeer } from "../../delivery/arrival.ts";
import type { HookAdapter, HookAnswer, HookCall, HookEvent, SessionFacts } from "../../delivery/client.ts";
import { POINTER, SHORT_POINTER, STALE_POINTER } from "../../delivery/envelope.ts";
import { addingContext } from "../../delivery/hook_output.ts";
import { isNudge } from "../../delivery/pane/nudge.ts";
import { isProcessOf } from "../../identity/agent_process.ts";
import type { Context } from "../../identity/context.ts";
import { text } from "../../platform/rows.ts";
import { now } from "../../store/store.ts";
import { OUTPUT_LIMIT, textFormFor } from "./answers.ts";
import type { ThreadState } from "./state.ts";
import { originatorOf } from "./transcript.ts";

/** Codex's hooks. */
export const adapter: HookAdapter = {
  outputLimit: OUTPUT_LIMIT,
  countsBytes: true,
  maxExtensions: 5,
  // A turn that a hook keeps going has its answer folded away, under the words "Blocked by hook".
  prefersNewTurn: true,
  detachesReceiver: true,
  read,
  identify,
  textForm: (context, { payload }) => textFormFor(context, text(payload, "transcript_path")),
  reply,
  waker: async (context, peer) => await (await import("./waker.ts")).wakerFor(context, peer),
  discover: async (context, threadIds) => await (await import("./discovery.ts")).discover(context, threadIds),
};

function read({ payload }: HookCall): HookEvent | undefined {
  const field = (name: string): string | undefined => text(payload, name);
  const nativeId = field("session_id"), name = field("hook_event_name"), transcript = field("transcript_path");
  const originator = originatorOf(transcript);
  // A subagent has its parent's session id, and the subagent of /review has no agent id.
  if (!nativeId || field("agent_id") || originator === "subagent") return undefined;
  const session: SessionFacts = {
    nativeId,
    cwd: field("cwd"),
    isStarting: name === "SessionStart",
    isHeadless: originator === "exec",
  };
  const common = { session, turnId: field("turn_id") };
  const noting = (state: ThreadState): string => JSON.stringify({ transcript, ...state });

  switch (name) {
    case "SessionStart":
      // This hook fires as the first turn begins, and not at launch.
      return { ...common, type: "start", midTurn: true };
    case "UserPromptSubmit":
      return {
        ...common,
        type: "prompt",
        origin: [POINTER, SHORT_POINTER].includes(field("prompt")!) || isNudge(field("prompt") ?? "")
          ? "pointer"
          : "person",
        prompt: field("prompt"),
        clientState: noting({}),
      };
    case "PostToolUse":
      return { ...common, type: "tool" };
    case "Stop":
      return { ...common, type: "stop", answer: field("last_assistant_message") };
    case "Interrupt":
      return { ...common, type: "abort", delaysAllMail: true, clientState: noting({ pausedAt: now() }) };
    case "SessionEnd":
      return { ...common, type: "end", mayContinue: true };
  }
}

async function identify(context: Context, event: HookEvent, { payload }: HookCall): Promise<SessionFacts | undefined> {
  const { session } = event, source = text(payload, "source");
  if (event.type === "end") return session;
  const known = context.peer(session.nativeId);
  // A thread that its terminal has left stays loaded for a minute, and may still find a pointer in its queue.
  const isOnScreen = source === "resume" || (event.type === "prompt" && event.origin === "person");
  if (known && hasLeft(known, session.nativeId) && !isOnScreen) return undefined;
  if (!session.isStarting && !session.isHeadless && runningPeer(context, session)) return session;

  const host = context.ancestors().find((above) => isProcessOf(context.client("codex")!, above));
  if (!host) return session;
  // The process decides, since a person may resume a thread that `codex exec` began.
  if (session.isHeadless && host.words.some((word) => /^(exec|e|review)$/.test(word))) return session;
  const { placeInTerminal } = await import("./succession.ts");
  const place = await placeInTerminal(context, { threadId: session.nativeId, host, isCleared: source === "clear" });
  return { ...session, ...place, isHeadless: false };
}

function reply({ payload }: HookCall, { text, glance, isStalePointer }: HookAnswer): string | undefined {
  if (isStalePointer) return JSON.stringify({ decision: "block", reason: STALE_POINTER });
  if (!text) return undefined;
  const hookEventName = payload.hook_event_name;
  if (hookEventName === "Stop") return JSON.stringify({ decision: "block", reason: text });
  return addingContext(hookEventName, { text, glance });
}
