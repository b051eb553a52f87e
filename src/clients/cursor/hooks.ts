import type { HookAdapter, HookAnswer, HookCall, HookEvent, SessionFacts } from "../../delivery/client.ts";
import { CONTINUATION } from "../../delivery/envelope.ts";
import { isProcessOf } from "../../identity/agent_process.ts";
import type { Context } from "../../identity/context.ts";
import { isPreApprovedScript } from "../../install/pre_approved_script.ts";
import { text } from "../../platform/rows.ts";
import { addSessionId, type Peer, peerBySession } from "../../store/peers.ts";
import { cursor, sessionIdFor, terminalIdIn } from "./mod.ts";

/** Cursor's hooks. */
export const adapter: HookAdapter = {
  outputLimit: 10_000,
  maxExtensions: 5,
  cannotWake: true,
  read,
  identify,
  refine,
  reply,
  waker: () => undefined,
};

function eventName({ payload }: HookCall): string | undefined {
  return text(payload, "hook_event_name")?.replace(/^./, (first) => first.toLowerCase());
}

function read(call: HookCall): HookEvent | undefined {
  const { payload, env } = call, name = eventName(call), id = text(payload, "conversation_id");
  if (!id) return undefined;
  // The user's hooks run in Cursor's own folder.
  const [root] = [payload.workspace_roots].flat();
  const cwd = typeof root === "string" && root.startsWith("/") ? root : env("CURSOR_PROJECT_DIR");
  // The editor reports no start for a chat that is opened again.
  const session = {
    nativeId: sessionIdFor(id),
    cwd,
    isStarting: name === "sessionStart" || name === "beforeSubmitPrompt",
  };

  switch (name) {
    case "sessionStart":
      return { session, type: "start" };
    case "beforeSubmitPrompt": {
      const prompt = text(payload, "prompt");
      if (prompt?.includes(CONTINUATION.trim())) return undefined;
      return { session, type: "prompt", origin: "person", prompt, cannotInject: true };
    }
    case "postToolUse":
      // It fires for each of several parallel calls, before the model has seen any.
      return { session, type: "tool", isNoProof: true };
    case "stop":
      if (payload.status === "aborted") return { session, type: "abort" };
      return payload.status === "error" ? { session, type: "fail", kind: "other" } : { session, type: "stop" };
    case "sessionEnd":
      return { session, type: "end", mayContinue: true };
  }
}

function identify(context: Context, { session }: HookEvent): SessionFacts | undefined {
  // A subagent's tool calls come under a conversation of its own, which never started and is to get no mail.
  if (!session.isStarting) return context.peer(session.nativeId) && session;
  // The CLI has one conversation at a time, and the editor has many.
  const cli = context.ancestors().find((process) => isProcessOf(cursor, process));
  const isHeadless = cli?.words.some((word) => word === "-p" || word === "--print");
  return { ...session, pid: cli?.pid, isContinuation: cli !== undefined, isHeadless };
}

/** Lets a shell find the agent by its variables too, since a sandbox may hide the processes above it. */
function refine({ store, env }: Context, peer: Peer, event: HookEvent): HookEvent {
  const id = terminalIdIn(env);
  if (id && !peerBySession(store, id)) addSessionId(store, peer.id, id);
  return event;
}

function reply(call: HookCall, answer: HookAnswer): string {
  const name = eventName(call);
  if (name === "beforeShellExecution") {
    return JSON.stringify(isPreApprovedScript(text(call.payload, "command") ?? "") ? { permission: "allow" } : {});
  }
  if (name === "beforeSubmitPrompt") return JSON.stringify({ continue: true });
  if (!answer.text) return "{}";
  return JSON.stringify(
    name === "stop" ? { followup_message: CONTINUATION + answer.text } : { additional_context: answer.text },
  );
}
