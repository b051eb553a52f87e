import type { HookAdapter, HookAnswer, HookCall, HookEvent, SessionFacts } from "../../delivery/client.ts";
import { POINTER } from "../../delivery/envelope.ts";
import { isNudge } from "../../delivery/pane/nudge.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import { isProcessOf } from "../../identity/agent_process.ts";
import type { Context } from "../../identity/context.ts";
import { livenessOf } from "../../identity/liveness.ts";
import { sizeOf } from "../../platform/log_tail.ts";
import { parsePid } from "../../platform/processes.ts";
import { isRow, text as textOf } from "../../platform/rows.ts";
import { portServedBy } from "./servers.ts";
import { mayType, type SessionState } from "./state.ts";
import { agentsFolder, hasRunningSubagent, mainLog } from "./wire.ts";

/** Kimi's hooks. None of them can reach the model after a tool call. */
export const adapter: HookAdapter = {
  outputLimit: 20_000,
  // Kimi fires no second Stop in a turn.
  maxExtensions: 1,
  detachesReceiver: true,
  read,
  identify,
  catchesUp: true,
  reply,
  waker: async (context, peer) => await (await import("./waker.ts")).wakerFor(context, peer),
};

function read({ payload, env }: HookCall): HookEvent | undefined {
  const { session_id: nativeId, hook_event_name: name, cwd } = payload;
  if (typeof nativeId !== "string") return undefined;
  const session: SessionFacts = {
    nativeId,
    cwd: typeof cwd === "string" ? cwd : undefined,
    pid: parsePid(env("C2C_MCP_CLIENT_PID")),
    isStarting: name === "SessionStart",
  };
  const agents = agentsFolder(env, nativeId);
  const state: SessionState = { agents, loggedBytes: sizeOf(mainLog(agents)), mayType: mayType(env) };
  const common = { session, clientState: JSON.stringify(state) };

  switch (name) {
    case "SessionStart":
      return { ...common, type: "start" };
    case "UserPromptSubmit": {
      if (payload.is_steer) return undefined; // It joins the running turn, whose mail is still in flight.
      const prompt = [payload.prompt].flat().map((part) => isRow(part) ? textOf(part, "text") ?? "" : "").join("");
      const origin = prompt === POINTER || isNudge(prompt) ? "pointer" : "person";
      return { ...common, type: "prompt", origin, prompt };
    }
    case "Stop":
      return hasRunningSubagent(agents) ? undefined : { ...common, type: "stop" };
    case "Interrupt":
      return hasRunningSubagent(agents) ? undefined : { ...common, type: "abort" };
    case "StopFailure": {
      const failure = failureFrom(textOf(payload, "error_message"), payload.error_type);
      return hasRunningSubagent(agents) ? undefined : { ...common, type: "fail", ...failure, keepsText: true };
    }
    case "SessionEnd":
      return { session, type: "end", mayContinue: true };
  }
}

function identify(context: Context, { session }: HookEvent): SessionFacts | undefined {
  const known = context.peer(session.nativeId);
  if (!session.isStarting && known?.pid === session.pid) return session;
  if (portServedBy(context.env, session.pid) !== undefined) {
    // A server loads a copy of any session that it is asked about, also of one that a terminal has open.
    const isOpenElsewhere = known && known.pid !== session.pid && livenessOf(context, known) === "alive";
    return isOpenElsewhere ? undefined : session;
  }
  // Nothing marks `kimi -p`, so a Kimi that was started from another agent's shell is taken to be headless.
  const above = context.ancestors().filter(({ pid }) => pid !== session.pid);
  const isHeadless = session.pid !== undefined && context.env("C2C_MCP_CLIENT_TYPE") !== "kimi" &&
    above.some((process) => context.clients.some((client) => isProcessOf(client, process)));
  return { ...session, isHeadless, isContinuation: true };
}

// A stale pointer is let through: after a blocked prompt, Kimi was seen to queue the next ones and never run them.
function reply({ payload }: HookCall, { text }: HookAnswer): string | undefined {
  if (!text) return undefined;
  if (payload.hook_event_name === "Stop") return denial(text);
  // Kimi wraps this text in a tag of its own, which no peer may close.
  const message = text.replace(/<(?=[\s/]*hook_result)/gi, "‹");
  return payload.hook_event_name === "UserPromptSubmit" ? JSON.stringify({ message }) : undefined;
}

function denial(permissionDecisionReason: string): string {
  return JSON.stringify({ hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason } });
}
