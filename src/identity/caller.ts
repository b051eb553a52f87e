import { isInAgentSandbox } from "../platform/env.ts";
import { isSameProcess } from "../platform/pid_space.ts";
import type { Process } from "../platform/processes.ts";
import { jobOfPeer } from "../store/jobs.ts";
import { SYSTEM } from "../store/messages.ts";
import {
  HUMAN,
  humanPeer,
  isEnded,
  listedPeers,
  type Peer,
  peerById,
  peersInProcess,
  peersNamed,
} from "../store/peers.ts";
import { UserError } from "../util/errors.ts";
import { parseAlias, quoted, sameAlias } from "../util/names.ts";
import { describeProcess, isProcessOf } from "./agent_process.ts";
import { clientOfAlias } from "./aliases.ts";
import type { Context } from "./context.ts";

/** Who makes a call. */
export type CallerKind = "agent" | "person" | "script";

/** A script that sends under a name of its choice. It has no inbox. */
export interface Script {
  id: null;
  alias: string;
  brokerId: number;
}

/** Whom a message is from. */
export type Sender = Peer | Script;

/**
 * A call that names a session, or comes from a client's shell, is an agent's. Any other is the person's if it is made at
 * a terminal or on the dashboard, and a script's if not.
 */
export function callerKind(context: Context): CallerKind {
  const { peerId, atTerminal } = context.options;
  if (peerId !== undefined) return peerById(context.store, peerId).brokerKind === "person" ? "person" : "agent";
  return context.statedSessionId || context.shellClient ? "agent" : atTerminal ? "person" : "script";
}

/**
 * Whether a call is the user's own word: typed at a terminal that belongs to no agent. An agent can clear its variables
 * and open a terminal, so the processes above this one must be known, and none of them an agent's.
 */
export function speaksForUser(context: Context): boolean {
  const { speaksForUser, isTyped } = context.options;
  if (speaksForUser !== undefined) return speaksForUser;
  if (!isTyped || callerKind(context) !== "person" || isInAgentSandbox() || context.processes.problem) return false;
  const isClient = (process: Process): boolean => context.clients.some((client) => isProcessOf(client, process));
  return !isBelowSession(context) && !context.processes.ancestors(Infinity).some(isClient);
}

/** The script that a call says it is. */
export function requireScript(context: Context, name: string): Script {
  if (callerKind(context) === "agent" || isBelowSession(context)) {
    throw new UserError("An agent or a job sends under its own alias: leave out --as");
  }
  const isTaken = [HUMAN, SYSTEM].some((reserved) => sameAlias(parseAlias(name), reserved)) ||
    peersNamed(context.store, name).length > 0;
  if (isTaken) throw new UserError(`Cannot send as ${quoted(name)}, which is taken: give the script a name of its own`);
  return { id: null, alias: name, brokerId: context.broker.id };
}

/** Whether a process above this one is that of a running job, or of a session that hooks or a plugin report. */
function isBelowSession(context: Context): boolean {
  const { store } = context;
  return context.processes.ancestors(Infinity).some(({ pid }) =>
    peersInProcess(store, pid).some((peer) =>
      !isEnded(peer) && (peer.nativeId || jobOfPeer(store, peer.id)) &&
      isSameProcess(peer, describeProcess(context, pid))
    )
  );
}

/** The caller's peer, listed or not. At a terminal, a caller without a session is the person. */
export function findCaller(context: Context): Peer | undefined {
  if (context.options.peerId !== undefined) return peerById(context.store, context.options.peerId);
  const { sessionId } = context;
  if (sessionId) return context.peer(sessionId);
  return callerKind(context) === "person" ? humanPeer(context.store) : undefined;
}

/** The caller's session id. */
export function requireSessionId(context: Context): string {
  const { sessionId } = context;
  if (sessionId) return sessionId;
  const aliases = listedPeers(context.store, "recent", context.broker.id).slice(-10).map(({ alias }) => alias);
  throw new UserError(
    "Cannot tell which session is calling. A script sends with `c2c send --as NAME`. For an inbox too, set " +
      "C2C_MCP_SESSION_ID to an id of your choice, and run `c2c init`" +
      (aliases.length > 0 ? `. Registered here: ${aliases.join(", ")} (\`c2c sessions\` shows their ids)` : ""),
  );
}

/** The caller, who must be registered. */
export function requireCaller(context: Context): Peer {
  const peer = findCaller(context);
  if (peer?.listed) return peer;
  throw new UserError(`Session ${requireSessionId(context)} has no alias yet: run \`c2c register\` or \`c2c init\``);
}

/** Refuses an identity that belongs to another client than the calling shell's: it was inherited. */
export function requireSameClient(context: Context, peer: Peer): void {
  const shell = context.shellClient;
  const owners = [clientOfAlias(context, peer.alias), context.client(peer.client)];
  const other = owners.find((owner) => owner && owner !== shell && !owner.sharesItsPrefix);
  if (!shell || !other || peer.sessionId === HUMAN) return;
  const error = `"${peer.alias}" belongs to ${other.title}, but this shell is ${shell.title}'s`;
  const fix_steps = ["unset C2C_MCP_SESSION_ID C2C_MCP_CLIENT_PID", "c2c init"];
  throw new UserError(`${error}: its identity was inherited. Run \`${fix_steps.join(" && ")}\``, {
    json: { error, candidate: peer.alias, fix_steps },
  });
}
