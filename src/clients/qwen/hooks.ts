import { isStartedWith } from "../../client_api/command_line.ts";
import type { HookAdapter, HookAnswer, HookCall, HookEvent, SessionFacts } from "../../delivery/client.ts";
import { CONTINUATION, SHORT_POINTER, STALE_POINTER } from "../../delivery/envelope.ts";
import { addingContext } from "../../delivery/hook_output.ts";
import { endLeftConversations } from "../../delivery/one_conversation.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import type { Context } from "../../identity/context.ts";
import { parsePid } from "../../platform/processes.ts";
import { type Row, text } from "../../platform/rows.ts";
import type { Peer } from "../../store/peers.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { permissionFor } from "./approval.ts";
import { isHeadless } from "./command_line.ts";
import { latestFailure } from "./observe.ts";

/** Qwen Code's hooks. */
export const adapter: HookAdapter = {
  outputLimit: 10_000,
  maxExtensions: 5,
  // Text that keeps a turn going is drawn as a hook's error.
  prefersNewTurn: true,
  detachesReceiver: true,
  read,
  identify,
  refine,
  reply,
  waker: async (context, peer) => (await import("./waker.ts")).inputFileWaker(context, peer),
};

function read({ payload, env }: HookCall): HookEvent | undefined {
  const field = (key: string): string | undefined => text(payload, key);
  const nativeId = field("session_id"), name = field("hook_event_name");
  if (!nativeId) return undefined;
  const session: SessionFacts = {
    nativeId,
    cwd: field("cwd"),
    // StopFailure may outlive Qwen Code, so it is the child of a helper process.
    pid: name === "StopFailure" ? undefined : parsePid(env("C2C_MCP_CLIENT_PID")),
    isStarting: name === "SessionStart",
    // A terminal has one session at a time, whether /clear or /resume brought it.
    isContinuation: true,
  };
  // A subagent's dialog stops the whole session. PreToolUse fires once a call is approved.
  if (field("notification_type") === "permission_prompt") return { session, type: "approval", isOpen: true };
  if (name === "PreToolUse") return { session, type: "approval", isOpen: false };
  if (field("agent_id")) return undefined;
  const turnId = field("prompt_id");

  switch (name) {
    case "SessionStart":
      return { session, type: "start", midTurn: field("source") === "compact" };
    case "UserPromptSubmit": {
      const prompt = field("prompt");
      if (!prompt || prompt.includes(CONTINUATION)) return undefined;
      // Qwen Code may put reminders of its own before a prompt.
      const isPointer = prompt.split("</system-reminder>").at(-1)!.trim() === SHORT_POINTER;
      const origin = isPointer ? "pointer" : "person";
      return { session, type: "prompt", turnId, origin, prompt, clientState: field("transcript_path") };
    }
    case "PostToolBatch":
      // After Esc the results are sent to no model.
      return isCancelled(payload) ? { session, type: "abort", turnId } : { session, type: "tool", turnId };
    case "Stop":
      return { session, type: "stop", answer: field("last_assistant_message") };
    case "StopFailure":
      return { session, type: "fail", turnId, ...failureFrom(field("error_details"), field("error")), keepsText: true };
    case "Notification":
      // Esc fires no other hook. A turn that has ended in any other way ignores this.
      return field("notification_type") === "idle_prompt" ? { session, type: "abort", turnId } : undefined;
    case "SessionEnd":
      return field("reason") === "clear" ? undefined : { session, type: "end" };
  }
}

function isCancelled({ tool_calls }: Row): boolean {
  return [tool_calls].flat().every((call) => ({ ...call as Row }).status === "cancelled");
}

function identify(context: Context, { session, type }: HookEvent): SessionFacts {
  const { pid, nativeId, isStarting } = session;
  // Reading its command line takes a run of `ps`.
  if (!pid || !(isStarting || type === "end" || !context.peer(nativeId))) return session;
  const process = context.processes.get(pid);
  // An editor keeps several sessions in one process.
  return { ...session, isHeadless: isHeadless(process), isSeparate: isStartedWith(process, /^--acp$/) };
}

/** Ends the agent that a terminal has left by resuming another's conversation, and tells a failure from Esc. */
function refine({ store }: Context, peer: Peer, event: HookEvent): HookEvent {
  if (event.type === "start" && !event.session.isSeparate) endLeftConversations(store, peer);
  // StopFailure may come after the return to idle. A rate limit is retried for so long that Esc is the likelier end.
  const failure = event.type === "abort" && isInTurn(peer.turn) ? latestFailure(peer) : undefined;
  return failure && failure.kind !== "quota" ? { ...event, type: "fail", ...failure, keepsText: true } : event;
}

function reply(call: HookCall, { text: mail, isStalePointer }: HookAnswer): string | undefined {
  const hookEventName = call.payload.hook_event_name;
  if (hookEventName === "PreToolUse" || hookEventName === "PermissionRequest") {
    const permission = permissionFor(call);
    return permission && JSON.stringify({ hookSpecificOutput: { hookEventName, ...permission } });
  }
  if (isStalePointer) return JSON.stringify({ decision: "block", reason: STALE_POINTER });
  if (!mail) return undefined;
  if (hookEventName === "Stop") return JSON.stringify({ decision: "block", reason: CONTINUATION + mail });
  // Qwen Code writes the envelope's < and > as entities, but leaves &, so a body could spell the same ones.
  return addingContext(hookEventName, { text: mail.replace(/&(?=(lt|gt|amp);)/g, "&amp;") });
}
