// Which agent a thread continues. /clear, /new, /fork and /resume each open another thread in the same terminal, and
// Codex names the thread that they leave in none of its hooks.
import type { SessionFacts } from "../../delivery/client.ts";
import { describeProcess } from "../../identity/agent_process.ts";
import type { Context } from "../../identity/context.ts";
import type { Env } from "../../platform/env.ts";
import { isSameProcess, type Recorded } from "../../platform/pid_space.ts";
import type { Process } from "../../platform/processes.ts";
import { isEnded, type Peer, peerBySession, peersInProcess } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { AppServer } from "./app_server.ts";
import { daemonSocket, isDaemon, isEmbedded, loadedAt } from "./folder.ts";

/** A thread that a terminal has opened. */
export interface Opened {
  threadId: string;
  /** Its hook says that /clear has opened it. */
  isCleared?: boolean;
}

// A hook must not hold its turn up, and the thread's receiver has usually asked the daemon already.
const HOOK_TIMEOUT_MS = 1000;

/** How a thread whose hook runs under `host` stands to the agents of its terminal. */
export async function placeInTerminal(
  context: Context,
  opened: Opened & { host: Process },
): Promise<Pick<SessionFacts, "predecessorId" | "isSeparate">> {
  const { store, env } = context, { threadId, host } = opened;
  const inProcess = agentsIn(store, describeProcess(context, host.pid));
  if (isDaemon(host)) {
    if (inProcess.every((peer) => isEnded(peer) || peer.nativeId === threadId)) return {};
    using server = await AppServer.connect({ socket: daemonSocket(env) }, HOOK_TIMEOUT_MS).catch(() => undefined);
    const neighbours = server ? await sharingTerminal(server, threadId, inProcess) : [];
    return { predecessorId: predecessorAmong(context, neighbours, opened)?.id };
  }
  // Only a launcher's server is known to have one terminal.
  if (!isEmbedded(host) && inProcess.every(({ sessionId }) => sessionId !== env("C2C_MCP_SESSION_ID"))) return {};
  const predecessor = predecessorAmong(context, inProcess, opened);
  const hasOwnIdentity = predecessor ? predecessor.sessionId === threadId : inProcess.length > 0;
  return { predecessorId: predecessor?.id, isSeparate: hasOwnIdentity };
}

/** The agents that have had a thread in a process, most recently active first. */
export function agentsIn(store: Store, process: Recorded): Peer[] {
  return peersInProcess(store, process.pid!)
    .filter((peer) => peer.listed && peer.nativeId !== null && isSameProcess(peer, process));
}

/** Those of the daemon's running agents whose terminal has opened this thread. None, if the daemon does not tell. */
export async function sharingTerminal(server: AppServer, threadId: string, agents: readonly Peer[]): Promise<Peer[]> {
  const running = agents.filter((peer) => !isEnded(peer));
  const [terminal, ...theirs] = await Promise.all(
    [threadId, ...running.map(({ nativeId }) => nativeId!)].map((id) => server.terminalOf(id)),
  );
  return terminal === undefined ? [] : running.filter((_, index) => theirs[index] === terminal);
}

/** Of the agents of one terminal, the one whose place a thread takes. */
export function predecessorAmong(
  { store, env }: Context,
  agents: readonly Peer[],
  { threadId, isCleared }: Opened,
): Peer | undefined {
  const running = agents.filter((peer) => !isEnded(peer)).sort((a, b) => a.id - b.id);
  const holderId = peerBySession(store, threadId)?.id;
  const holder = running.find(({ id }) => id === holderId);
  if (holder) return holder;
  // The terminal's own agent is its oldest. Any other runs in a thread that a model has made.
  const first = running[0] ?? agents[0];
  return first && (isCleared || !wasOpenedInTurn(env, threadId, first)) ? first : undefined;
}

/**
 * Whether a thread was loaded during a peer's latest turn. Then its model has made it, to run beside its own, since
 * Codex lets no person change the conversation during a turn.
 */
export function wasOpenedInTurn(env: Env, threadId: string, { turn }: Peer): boolean {
  const openedAt = loadedAt(env, threadId) / 1000;
  if (turn.startedAt === undefined || openedAt < turn.startedAt) return false;
  return isInTurn(turn) || (turn.state === "idle" && openedAt < turn.since);
}
