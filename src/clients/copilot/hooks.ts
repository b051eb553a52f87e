import { isStartedWith } from "../../client_api/command_line.ts";
import type { HookAdapter, HookAnswer, HookCall, HookEvent, SessionFacts } from "../../delivery/client.ts";
import { CONTINUATION, SHORT_POINTER, STALE_POINTER } from "../../delivery/envelope.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import { describeProcess } from "../../identity/agent_process.ts";
import type { Context } from "../../identity/context.ts";
import { hasReceiver } from "../../identity/liveness.ts";
import { isSameProcess } from "../../platform/pid_space.ts";
import { parsePid } from "../../platform/processes.ts";
import { number, type Row, text } from "../../platform/rows.ts";
import { isEnded, type Peer, peersInProcess } from "../../store/peers.ts";
import { permissionFor } from "./approval.ts";

const HAS_NO_TERMINAL = /^(-p|-s|--(prompt|silent|output-format|acp))(=|$)/;

/** Copilot CLI's hooks. Most payloads do not name their event, so the first argument does. */
export const adapter: HookAdapter = {
  // After a tool call, a hook's text is cut at 10 KiB.
  outputLimit: 10_000,
  countsBytes: true,
  maxExtensions: 5,
  // Text that keeps a turn going is drawn whole, as if the person had typed it.
  prefersNewTurn: true,
  catchesUp: true,
  read,
  identify,
  reply,
  waker: async () => (await import("./waker.ts")).extensionWaker(),
};

function read({ args: [name], payload, env }: HookCall): HookEvent | undefined {
  const field = (key: string): string | undefined => text(payload, key);
  const nativeId = field("sessionId");
  if (!nativeId || field("agentId")) return undefined;
  const session: SessionFacts = {
    nativeId,
    cwd: field("cwd"),
    // The receiver's parent is the extension, which names its own.
    pid: number(payload, "pid") ?? parsePid(env("C2C_MCP_CLIENT_PID")),
    isStarting: name === "listen" || name === "sessionStart",
  };

  switch (name) {
    case "listen":
      return { session, type: "listen" };
    case "sessionStart":
      // It runs at the same time as the first prompt's hook.
      return { session, type: "start", isLate: true };
    case "userPromptSubmitted": {
      const prompt = field("prompt") ?? "";
      if (prompt.includes(CONTINUATION)) return undefined;
      return { session, type: "prompt", origin: prompt === SHORT_POINTER ? "pointer" : "person", prompt };
    }
    case "notification":
      return field("notification_type") === "permission_prompt"
        ? { session, type: "approval", isOpen: true }
        : undefined;
    case "postToolUse":
      // It fires for each of several parallel calls, before the model has seen any.
      return { session, type: "tool", isNoProof: true };
    case "errorOccurred": {
      if (field("errorContext") !== "model_call") return undefined;
      // Even the last attempt is called recoverable. The session's events tell when the turn is over.
      const message = field("error") ?? text({ ...payload.error as Row }, "message");
      return { session, type: "fail", ...failureFrom(message), willRetry: true };
    }
    case "agentStop":
      return { session, type: "stop" };
    case "sessionEnd":
      return { session, type: "end", mayContinue: true };
  }
}

/** /clear ends a session, whose agent the next one continues. /new opens another agent beside it. */
function identify(context: Context, { session, type }: HookEvent): SessionFacts | undefined {
  const { pid, nativeId } = session;
  if (!pid || !(session.isStarting || type === "end")) return session;
  if (isStartedWith(context.processes.get(pid), HAS_NO_TERMINAL)) {
    return type === "listen" ? undefined : { ...session, isHeadless: true };
  }
  const process = describeProcess(context, pid), { store } = context;
  const peers = peersInProcess(store, pid).filter((peer) => peer.nativeId && isSameProcess(peer, process));
  if (peers.some((peer) => peer.nativeId === nativeId)) return session;
  // The old session's extension is stopped at once, while its last hook may still be running.
  const isClosed = (peer: Peer): boolean => isEnded(peer) || (peer.wakeRoute !== null && !hasReceiver(store, peer));
  const [cleared] = peers.filter((peer) => peer.listed && isClosed(peer)).sort((a, b) => b.turn.since - a.turn.since);
  return cleared ? { ...session, predecessorId: cleared.id } : { ...session, isSeparate: peers.length > 0 };
}

function reply(call: HookCall, { text, glance, isStalePointer }: HookAnswer): string | undefined {
  const [name] = call.args;
  if (name === "permissionRequest") return JSON.stringify(permissionFor(call));
  if (isStalePointer) return JSON.stringify({ decision: "block", reason: STALE_POINTER });
  if (!text) return undefined;
  // Copilot CLI wraps a hook's text in a tag of its own, which no peer may close.
  const safe = text.replace(/<(?=[\s/]*system_(reminder|notification))/gi, "‹");
  if (name === "agentStop") return JSON.stringify({ decision: "block", reason: CONTINUATION + safe });
  const progress = glance ? [{ type: "progress", message: glance }] : [];
  return [...progress, { additionalContext: safe }].map((line) => JSON.stringify(line)).join("\n");
}
