import type { Client, HookAdapter, HookAnswer, HookCall, HookEvent, SessionFacts } from "../../delivery/client.ts";
import { POINTER, SHORT_POINTER, STALE_POINTER } from "../../delivery/envelope.ts";
import { addingContext } from "../../delivery/hook_output.ts";
import { endLeftConversations } from "../../delivery/one_conversation.ts";
import { NO_INBOX } from "../../delivery/subagent.ts";
import type { PromptOrigin } from "../../delivery/turn/events.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import type { PreparedHook } from "../../delivery/turn/prepared.ts";
import { type Viewpoint, viewpointOf } from "../../delivery/viewpoint.ts";
import type { Context } from "../../identity/context.ts";
import { parsePid } from "../../platform/processes.ts";
import { text } from "../../platform/rows.ts";
import type { Peer } from "../../store/peers.ts";
import { isAllowedByRule } from "./approval.ts";
import { takesParentsMail } from "./subagent.ts";
import { rewakeWaker } from "./waker.ts";

/** The word after `c2c hook claude` that makes the hook the session's receiver. */
export const LISTEN = "listen";

// Grok, Cursor and Copilot CLI run these hooks too, and would wait for the receiver to end.
const KEYS_OF_OTHER_CLIENTS = ["hookEventName", "cursor_version", "timestamp"];
// /clear, /branch and /resume each end one session and start another in the same process.
const SOURCES_OF_A_SWITCH = ["clear", "fork", "resume"];
const REASONS_OF_A_SWITCH = ["clear", "resume"];

// Above this limit, the model gets the path of a file in place of the text.
const OUTPUT_LIMIT = 10_000;

/** The hooks of Claude Code in its terminal interface. */
export const adapter: HookAdapter = {
  outputLimit: OUTPUT_LIMIT,
  // Claude Code ignores the ninth extension in a row, and other tools' hooks count too.
  maxExtensions: 5,
  read,
  refine,
  reply,
  waker: (context, peer) => ({ ...rewakeWaker(context, peer), preparedHook: preparedHook(context) }),
};

function read(call: HookCall): HookEvent | undefined {
  const { args, payload, env } = call;
  const field = (name: string): string | undefined => text(payload, name);
  const nativeId = field("session_id");
  // A subagent has its parent's session id.
  if (!nativeId || field("agent_id") || isFromOtherClient(call)) return undefined;
  const name = eventName(call), pid = parsePid(env("CLAUDE_PID"));
  const session: SessionFacts = {
    nativeId,
    cwd: field("cwd"),
    pid,
    isStarting: name === "SessionStart",
    // Claude Code runs a prompt's hooks without waiting for those of the start, so a prompt may be a switch's first sign.
    isContinuation: name === "UserPromptSubmit" || SOURCES_OF_A_SWITCH.includes(field("source") ?? ""),
    // Without a pid, nothing but the start itself shows that a session has been resumed.
    mayStartLate: pid !== undefined && field("source") !== "compact",
  };
  const common = { session, turnId: field("prompt_id") };
  if (args[0] === LISTEN) return { ...common, type: "listen" };

  switch (name) {
    case "SessionStart":
      return { ...common, type: "start", midTurn: field("source") === "compact", isLate: session.mayStartLate };
    case "UserPromptSubmit": {
      const prompt = field("prompt"), origin = originOf(prompt ?? "");
      return { ...common, type: "prompt", origin, prompt, clientState: origin === "person" ? "{}" : undefined };
    }
    case "PostToolBatch":
    case "PostToolUse":
      return { ...common, type: "tool" };
    case "Stop":
      return { ...common, type: "stop", answer: field("last_assistant_message") };
    case "StopFailure":
      return {
        ...common,
        type: "fail",
        ...failureFrom(field("last_assistant_message"), field("error")),
        keepsText: true,
      };
    case "SessionEnd":
      // The start that follows tells whether the same agent goes on.
      return REASONS_OF_A_SWITCH.includes(field("reason") ?? "") ? undefined : { ...common, type: "end" };
  }
}

/**
 * The payload tells, since any client's variables may be inherited. Only Claude Code names the hook's own session in
 * its variable, which keeps its hooks working should it gain one of these keys.
 */
function isFromOtherClient({ payload, env }: HookCall): boolean {
  return KEYS_OF_OTHER_CLIENTS.some((key) => key in payload) && env("CLAUDE_CODE_SESSION_ID") !== payload.session_id;
}

/** Ends the agent that a terminal has left by resuming another agent's conversation. */
function refine({ store }: Context, peer: Peer, event: HookEvent): HookEvent {
  if (event.type === "start" && event.session.isContinuation) endLeftConversations(store, peer);
  return event;
}

function reply(call: HookCall, { text, glance, isStalePointer }: HookAnswer): string | undefined {
  // Unlike PermissionRequest, PreToolUse comes before any dialog, and the person's ask and deny rules outrank its
  // answer.
  if (eventName(call) === "PreToolUse" && !isFromOtherClient(call)) {
    if (takesParentsMail(call)) return permission("deny", NO_INBOX);
    if (isAllowedByRule(call)) return permission("allow");
  }
  if (isStalePointer) return JSON.stringify({ decision: "block", reason: STALE_POINTER });
  // Claude Code shows the person all that a Stop hook adds.
  return text && addingContext(eventName(call), { text, glance: eventName(call) === "Stop" ? undefined : glance });
}

function permission(permissionDecision: "allow" | "deny", permissionDecisionReason?: string): string {
  return JSON.stringify({
    hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason },
  });
}

/** The prompt hook, for a receiver to prepare its answer. */
export function preparedHook(context: Context<Client>): PreparedHook {
  const viewpoint = (peer: Peer): Viewpoint =>
    viewpointOf(context, { client: context.client("claude"), sessionId: peer.nativeId! });
  return {
    turnIdKey: "prompt_id",
    limits: (peer) => ({ limit: OUTPUT_LIMIT, form: "heredoc", viewpoint: viewpoint(peer) }),
    output: (answer) => addingContext("UserPromptSubmit", answer),
  };
}

function eventName({ args, payload }: HookCall): unknown {
  return payload.hook_event_name ?? (args[0] === "stop" ? "Stop" : "PostToolUse");
}

function originOf(prompt: string): PromptOrigin {
  if (!prompt.startsWith("<task-notification>")) return "person";
  // A finished subagent's report is a notification too, and may quote the pointer.
  return [POINTER, SHORT_POINTER].some((pointer) => prompt.includes(pointer)) && !prompt.includes("<task-id>")
    ? "pointer"
    : "notification";
}
