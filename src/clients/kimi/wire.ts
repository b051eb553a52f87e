import type { TurnEvent } from "../../delivery/turn/events.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import type { Env } from "../../platform/env.ts";
import { exists, namesIn } from "../../platform/files.ts";
import { sizeOf, tailOf } from "../../platform/log_tail.ts";
import { heldByAgent } from "../../store/inbox.ts";
import type { Peer } from "../../store/peers.ts";
import { now, type Store } from "../../store/store.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { shortId } from "../../util/message_id.ts";
import { kimiFolder } from "./folder.ts";
import { stateOf } from "./state.ts";

// Kimi logs each agent's events in a `wire.jsonl`, a little after they happen.
const TAIL_BYTES = 32 * 1024;
// Kimi queues a line that is typed during a turn, so taking a silent turn for ended does no harm.
const SECONDS_OF_A_SILENT_TURN = 20;
// In JSON a line break within a text is escaped, so no text can pose as one of these lines.
const TURN_EVENT =
  /^\{"type":"(turn\.prompt|turn\.ended|turn\.step\.retrying|context\.append_loop_event)".*"time":\d+\}$/gm;

/** The folder of a session's agents. */
export function agentsFolder(env: Env, nativeId: string): string | undefined {
  const sessions = `${kimiFolder(env)}/sessions`;
  if (!/^[\w-]+$/.test(nativeId)) return undefined;
  return namesIn(sessions).filter((name) => name.startsWith("wd_"))
    .map((name) => `${sessions}/${name}/${nativeId}/agents`).find(exists);
}

/** The main agent's log. */
export function mainLog(agents: string | undefined): string | undefined {
  return agents && `${agents}/main/wire.jsonl`;
}

/** Whether a subagent is at work. Its Stop hook cannot be told from the main agent's. */
export function hasRunningSubagent(agents: string | undefined): boolean {
  return agents !== undefined &&
    namesIn(agents).some((name) => name !== "main" && lastEventOf(`${agents}/${name}`)?.type !== "turn.ended");
}

/** Whether the main agent is in a turn, also in one that a background task began and no hook announced. */
export function logShowsTurn(peer: Peer): boolean {
  const event = lastMainEvent(peer);
  // A turn that a crash cut short never ends. It may be this process's, or that of a server with a copy of the session.
  const believedSince = Math.max(peer.pidStart ?? 0, now() - SECONDS_OF_A_SILENT_TURN);
  return event !== undefined && event.type !== "turn.ended" && event.time / 1000 > believedSince;
}

/** The end of a turn that fired no Stop of its own: one that mail kept going, or that ended beside a subagent. */
export function turnEndOf(store: Store, peer: Peer): TurnEvent[] {
  const event = isInTurn(peer.turn) ? lastMainEvent(peer) : undefined;
  if (event?.type !== "turn.ended" || event.time / 1000 <= peer.lastActiveAt) return [];
  if (peer.turn.dialog?.interrupts === "idle") return [];
  if (event.reason === "failed") {
    return [{ type: "fail", ...failureFrom(event.error?.message, event.error?.code), keepsText: true }];
  }
  if (event.reason !== "completed") return [{ type: "abort" }];
  // Where several Stop hooks keep a turn going, Kimi takes the words of the first alone.
  const { agents, loggedBytes = 0 } = stateOf(peer), path = mainLog(agents);
  const logged = tailOf(path, Math.max(sizeOf(path) - loggedBytes, 0));
  const ids = heldByAgent(store, peer.id).map(({ messageId }) => messageId).filter((id) =>
    logged.includes(shortId(id))
  );
  return [{ type: "settle", ids }, { type: "stop", isNoProof: true }];
}

/** The failure of a request that Kimi is trying again, and the answer that ends such failures. No hook reports either. */
export function retryOf(peer: Peer): TurnEvent[] {
  const { state, startedAt = 0, failure } = peer.turn;
  const event = state === "working" ? lastMainEvent(peer) : undefined;
  if (!event || event.time / 1000 <= Math.max(startedAt, failure?.at ?? 0)) return [];
  if (event.type === "turn.step.retrying") {
    return [{ type: "fail", ...failureFrom(event.errorMessage, event.errorName), willRetry: true }];
  }
  return failure && /^(tool|content)\./.test(event.event?.type ?? "") ? [{ type: "settle", ids: [] }] : [];
}

interface LogEvent {
  type: string;
  time: number;
  reason?: string;
  /** A step of the loop, such as a part of an answer or a tool call. */
  event?: { type?: string };
  /** The name of the error, for a request that is being retried. */
  errorName?: string;
  errorMessage?: string;
  error?: { code?: string; message?: string };
}

function lastMainEvent(peer: Peer): LogEvent | undefined {
  const { agents } = stateOf(peer);
  return agents ? lastEventOf(`${agents}/main`) : undefined;
}

function lastEventOf(agent: string): LogEvent | undefined {
  const line = tailOf(`${agent}/wire.jsonl`, TAIL_BYTES).match(TURN_EVENT)?.at(-1);
  try {
    return line && JSON.parse(line);
  } catch {
    return undefined; // A crash left half a line, and the next run wrote on behind it.
  }
}
