import { confirmHanded, endTurn } from "../../delivery/turn/turns.ts";
import type { Context } from "../../identity/context.ts";
import type { Env } from "../../platform/env.ts";
import { exists, namesIn } from "../../platform/files.ts";
import { sizeOf, tailOf } from "../../platform/log_tail.ts";
import { heldByAgent, release } from "../../store/inbox.ts";
import { type Peer, peerById, updatePeer } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import { kimiFolder } from "./mod.ts";
import { stateOf } from "./state.ts";

// Kimi logs each agent's events in a `wire.jsonl`, a little after they happen.
const TAIL_BYTES = 32 * 1024;
// In JSON a line break within a text is escaped, so no text can pose as one of these lines.
const TURN_EVENT = /^\{"type":"(turn\.prompt|turn\.ended|context\.append_loop_event)".*"time":\d+\}$/gm;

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
export function isInTurn(peer: Peer): boolean {
  const event = lastMainEvent(peer);
  // A turn that a crash cut short never ends.
  return event !== undefined && event.type !== "turn.ended" && event.time / 1000 > (peer.pidStart ?? 0);
}

/** Ends a turn that fired no Stop of its own: one that mail kept going, or that ended beside a subagent. */
export function catchUp({ store }: Context, peer: Peer): void {
  const event = peer.busy ? lastMainEvent(peer) : undefined;
  if (event?.type !== "turn.ended" || event.time / 1000 <= peer.lastActiveAt) return;
  store.write(() => {
    if (peerById(store, peer.id).lastActiveAt !== peer.lastActiveAt) return; // The next turn has begun.
    releaseUnlogged(store, peer);
    if (event.reason === "completed") confirmHanded(store, peer);
    updatePeer(store, peer.id, { extensions: 0 });
    endTurn(store, peer);
  });
}

/** Where several Stop hooks keep a turn going, Kimi takes the words of the first alone. */
function releaseUnlogged(store: Store, peer: Peer): void {
  const held = heldByAgent(store, peer.id);
  if (held.length === 0) return;
  const { agents, loggedBytes = 0 } = stateOf(peer), path = mainLog(agents);
  const logged = tailOf(path, Math.max(sizeOf(path) - loggedBytes, 0));
  release(store, held.filter(({ messageId }) => !logged.includes(messageId)));
}

interface TurnEvent {
  type: string;
  time: number;
  reason?: string;
}

function lastMainEvent(peer: Peer): TurnEvent | undefined {
  const { agents } = stateOf(peer);
  return agents ? lastEventOf(`${agents}/main`) : undefined;
}

function lastEventOf(agent: string): TurnEvent | undefined {
  const line = tailOf(`${agent}/wire.jsonl`, TAIL_BYTES).match(TURN_EVENT)?.at(-1);
  try {
    return line && JSON.parse(line);
  } catch {
    return undefined; // A crash left half a line, and the next run wrote on behind it.
  }
}
