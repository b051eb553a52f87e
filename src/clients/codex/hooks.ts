import type { HookAdapter, HookAnswer, HookCall, HookEvent, SessionFacts } from "../../delivery/client.ts";
import { POINTER, STALE_POINTER } from "../../delivery/envelope.ts";
import { isNudge } from "../../delivery/pane/nudge.ts";
import { isProcessOf } from "../../identity/agent_process.ts";
import type { Context } from "../../identity/context.ts";
import { text } from "../../platform/rows.ts";
import { now } from "../../store/store.ts";
import type { ThreadState } from "./state.ts";
import { originatorOf, sandboxCanWrite } from "./transcript.ts";

/** Codex's hooks. */
export const adapter: HookAdapter = {
  // Above this limit, Codex cuts out the middle of the text.
  outputLimit: 10_000,
  countsBytes: true,
  maxExtensions: 5,
  // A turn that a hook keeps going has its answer folded away, under the words "Blocked by hook".
  prefersNewTurn: true,
  detachesReceiver: true,
  read,
  identify,
  // A command with a here-document runs in the sandbox, where a read-only session cannot reach the store.
  textForm: ({ roots }, { payload }) =>
    sandboxCanWrite(text(payload, "transcript_path"), roots.storeFolder) ? "heredoc" : "quotes",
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
    isContinuation: field("source") === "clear",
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
        origin: field("prompt") === POINTER || isNudge(field("prompt") ?? "") ? "pointer" : "person",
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
      return { ...common, type: "end" };
  }
}

/** Checks the process before calling a session headless, since a person may resume a thread that `codex exec` began. */
function identify(context: Context, { session }: HookEvent): SessionFacts {
  const host = session.isHeadless && context.ancestors().find((above) => isProcessOf(context.client("codex")!, above));
  return host ? { ...session, isHeadless: host.words.some((word) => /^(exec|e|review)$/.test(word)) } : session;
}

function reply({ payload }: HookCall, { text, isStalePointer }: HookAnswer): string | undefined {
  if (isStalePointer) return JSON.stringify({ decision: "block", reason: STALE_POINTER });
  if (!text) return undefined;
  const hookEventName = payload.hook_event_name;
  if (hookEventName === "Stop") return JSON.stringify({ decision: "block", reason: text });
  return JSON.stringify({ hookSpecificOutput: { hookEventName, additionalContext: text } });
}
