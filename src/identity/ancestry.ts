import { isFromOtherNamespace, isSameProcess } from "../platform/pid_space.ts";
import { isEnded, type Peer, peerBySession, peersInProcess } from "../store/peers.ts";
import { isInTurn } from "../store/turn_states.ts";
import { UserError } from "../util/errors.ts";
import { describeProcess, isProcessOf } from "./agent_process.ts";
import type { Context } from "./context.ts";

/** The variable in which a launcher repeats the session id that it sets, which tells that from an id set by hand. */
export const LAUNCHED_SESSION_VARIABLE = "C2C_LAUNCHED_SESSION_ID";

/** The caller's session id, if it is the one that a launcher gave to this agent or to an agent above it. */
export function launchedSessionId({ env }: Context): string | undefined {
  const id = env("C2C_MCP_SESSION_ID");
  return id === env(LAUNCHED_SESSION_VARIABLE) ? id : undefined;
}

/** The caller's session, if it is an agent that a managed session or a job has started, and whose id it inherited. */
export function nestedSession(context: Context): Peer | undefined {
  const launchedId = launchedSessionId(context);
  if (!launchedId) return undefined;
  const sessions = context.clients.filter((client) => client.isShellOf(context.env))
    .flatMap((client) => peerBySession(context.store, client.sessionId(context) ?? "") ?? []);
  const outer = sessions.length > 0 ? peerBySession(context.store, launchedId) : undefined;
  if (!outer) return undefined;
  // A shell has the variables of every agent above it, and the innermost began last. Start times are good to a second.
  const startOf = ({ pidStart }: Peer): number => pidStart ?? 0;
  return sessions
    .filter((peer) => peer.id !== outer.id && peer.nativeId && !isEnded(peer) && startOf(peer) + 1 >= startOf(outer))
    .sort((a, b) => startOf(b) - startOf(a))[0];
}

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
