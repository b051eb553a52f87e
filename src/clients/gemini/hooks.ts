import { isStartedWith } from "../../client_api/command_line.ts";
import type { HookAdapter, HookAnswer, HookCall, HookEvent, SessionFacts } from "../../delivery/client.ts";
import { CONTINUATION, STALE_POINTER } from "../../delivery/envelope.ts";
import { addingContext } from "../../delivery/hook_output.ts";
import { endLeftConversations, revivedIfBack } from "../../delivery/one_conversation.ts";
import { isNudge } from "../../delivery/pane/nudge.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import type { Context } from "../../identity/context.ts";
import { parsePid } from "../../platform/processes.ts";
import { type Row, text } from "../../platform/rows.ts";
import type { Peer } from "../../store/peers.ts";
import { JOB_VARIABLE } from "./mod.ts";
import type { SessionState } from "./state.ts";
import { cutShort } from "./transcript.ts";

// A tool's result is cut at 64 KiB, with a hook's text at its end, where each character may have become four.
const LARGEST_RESULT_WITH_ROOM_BYTES = 20_000;

/** Gemini CLI's hooks. */
export const adapter: HookAdapter = {
  outputLimit: 10_000,
  maxExtensions: 5,
  detachesReceiver: true,
  read,
  identify,
  refine,
  reply,
  waker: async (context, peer) => (await import("./waker.ts")).wakerFor(context, peer),
};

function read({ payload, env }: HookCall): HookEvent | undefined {
  const field = (name: string): string | undefined => text(payload, name);
  const nativeId = field("session_id"), name = field("hook_event_name"), transcript = field("transcript_path");
  if (!nativeId) return undefined;
  const session: SessionFacts = {
    nativeId,
    cwd: field("cwd"),
    pid: parsePid(env("C2C_MCP_CLIENT_PID")),
    isStarting: name === "SessionStart",
    // A process has one session at a time, whether /clear or /resume brought it.
    isContinuation: true,
  };
  const common = { session, clientState: JSON.stringify({ transcript } satisfies SessionState) };

  switch (name) {
    case "SessionStart":
      return { ...common, type: "start" };
    case "BeforeAgent": {
      const prompt = field("prompt") ?? "";
      // Other hooks' text may come before the prefix.
      if (prompt.includes(CONTINUATION)) return undefined;
      return { ...common, type: "prompt", origin: isNudge(prompt) ? "pointer" : "person", prompt };
    }
    case "Notification":
      if (field("notification_type") !== "ToolPermission") return undefined;
      return { ...common, type: "approval", isOpen: true };
    case "AfterTool":
      if (!canCarryMail({ ...payload.tool_response as Row })) return { ...common, type: "approval", isOpen: false };
      // AfterTool fires for each of several parallel calls, before the model has seen any.
      return { ...common, type: "tool", isNoProof: true };
    case "AfterAgent": {
      // AfterAgent fires after a failed request too, which is then taken out of the conversation.
      const ending = cutShort(transcript), answer = field("prompt_response");
      if (ending && !ending.error) return { ...common, type: "abort" };
      const hasFailed = ending !== undefined || answer === "[no response text]";
      return hasFailed
        ? { ...common, type: "fail", ...failureFrom(ending?.error) }
        : { ...common, type: "stop", answer };
    }
    case "SessionEnd":
      return field("reason") === "clear" ? undefined : { session, type: "end" };
  }
}

/** Whether mail added to a tool's result reaches the model. For a failed tool, the model gets only the error. */
function canCarryMail({ error, llmContent = "" }: Row): boolean {
  return !error && new TextEncoder().encode(JSON.stringify(llmContent)).length <= LARGEST_RESULT_WITH_ROOM_BYTES;
}

function identify(context: Context, { session, type }: HookEvent): SessionFacts {
  if (type === "prompt") return revivedIfBack(context, session);
  // Only its command line marks `gemini -p`, and reading that takes a run of `ps`.
  const process = session.isStarting && session.pid ? context.processes.get(session.pid) : undefined;
  return { ...session, isHeadless: process && isStartedWith(process, /^(-p|--prompt)(=|$)/) };
}

/** Ends the conversation that /resume has left. /resume fires no hook, so the next prompt is the first sign of it. */
function refine({ store }: Context, peer: Peer, event: HookEvent): HookEvent {
  if (event.type === "prompt") endLeftConversations(store, peer);
  return event;
}

function reply({ payload, env }: HookCall, { text, glance, isStalePointer }: HookAnswer): string | undefined {
  if (isStalePointer) return JSON.stringify({ decision: "deny", reason: STALE_POINTER });
  if (!text) return undefined;
  const hookEventName = payload.hook_event_name;
  // With no terminal this text is put before the prompt, and a message that begins so is dropped on resuming.
  if (hookEventName === "SessionStart" && env(JOB_VARIABLE)) return undefined;
  if (hookEventName === "AfterAgent") return JSON.stringify({ decision: "deny", reason: CONTINUATION + text });
  // Gemini CLI writes the envelope's < and > as entities, but leaves &, so a body could spell the same ones.
  const additionalContext = text.replace(/&(?=(lt|gt|amp);)/g, "&amp;");
  return addingContext(hookEventName, { text: additionalContext, glance });
}
