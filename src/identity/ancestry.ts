import { isFromOtherNamespace, isSameProcess } from "../platform/pid_space.ts";
import { isEnded, type Peer, peerBySession, peersInProcess } from "../store/peers.ts";
import { isInTurn } from "../store/turn_states.ts";
import { UserError } from "../util/errors.ts";
import { describeProcess, isProcessOf } from "./agent_process.ts";
import type { Context } from "./context.ts";

/** The caller's session, for a client whose shells do not name it: the one in the nearest agent above this process. */
export function sessionAbove(context: Context): Peer | undefined {
  const { clients, env } = context;
  const suspects = clients.filter((client) => client.mayBeShellOf?.(env)).map(({ name }) => name);
  if (suspects.length === 0) return undefined;
  const sessions = sessionsOfNearestAgent(context).filter(({ client }) => suspects.includes(client ?? ""));
  if (sessions.length === 0 || isChosenByHand(context, sessions)) return undefined;
  // Of the sessions in one server, only one that is in a turn runs commands.
  const [only, ...others] = sessions.length === 1 ? sessions : sessions.filter(({ turn }) => isInTurn(turn));
  if (only && others.length === 0) return only;
  const choices = sessions.map(({ alias, sessionId }) => `${sessionId} for ${alias}`).join(", ");
  throw new UserError(`Cannot tell which of this agent's sessions is calling: set C2C_MCP_SESSION_ID to ${choices}`);
}

function sessionsOfNearestAgent(context: Context): Peer[] {
  const sessionsIn = (pid: number): Peer[] =>
    peersInProcess(context.store, pid).filter((peer) => peer.nativeId && !isEnded(peer) && !isFromOtherNamespace(peer));
  const parents = sessionsIn(Deno.ppid); // Spares a run of `ps`.
  if (parents.length > 0) return parents;
  for (const process of context.ancestors()) {
    const sessions = sessionsIn(process.pid).filter((peer) =>
      process.startedAt <= (peer.pidStart ?? 0) + 1 || isSameProcess(peer, describeProcess(context, process.pid))
    );
    if (sessions.length > 0 || context.clients.some((client) => isProcessOf(client, process))) return sessions;
  }
  return [];
}

/** Whether `C2C_MCP_SESSION_ID` was set on purpose, rather than inherited from an outer agent's launcher. */
function isChosenByHand(context: Context, sessions: Peer[]): boolean {
  const id = context.env("C2C_MCP_SESSION_ID");
  if (!id) return false;
  const named = peerBySession(context.store, id);
  if (sessions.some(({ id }) => id === named?.id)) return sessions.length > 1;
  return !context.ancestors().some(({ pid }) => pid === named?.pid);
}
