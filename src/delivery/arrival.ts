import { type AgentProcess, describeProcess, findAgentProcess, isProcessOf } from "../identity/agent_process.ts";
import type { Context } from "../identity/context.ts";
import { livenessOf } from "../identity/liveness.ts";
import { repositoryAt } from "../identity/repository.ts";
import { type Env, isOn } from "../platform/env.ts";
import { isSameProcess } from "../platform/pid_space.ts";
import { outputOf } from "../platform/run_program.ts";
import { cloneAt } from "../store/clones.ts";
import { clearPending, removeDoorbells } from "../store/doorbell.ts";
import {
  addSessionId,
  isEnded,
  type Peer,
  peerById,
  peerBySession,
  peersInProcess,
  removeSessionId,
  updatePeer,
} from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../util/errors.ts";
import { parseSessionId } from "../util/names.ts";
import type { Client, SessionFacts } from "./client.ts";
import { startListening } from "./listening.ts";
import { prepareToRegister, register } from "./registration.ts";
import { endSession, reportEvent } from "./turn/runner.ts";

/** The variables by which a launcher tells c2c which session it has started. */
export const IDENTITY_VARIABLES: readonly string[] = [
  "C2C_MCP_SESSION_ID",
  "C2C_MCP_CLIENT_PID",
  "C2C_MCP_CLIENT_TYPE",
  "C2C_MCP_AUTO_REGISTER_ALIAS",
];

type Arrival = SessionFacts & { process?: AgentProcess };

/** The peer of the calling hook or plugin, if the store has the same conversation and pid. Starts no program. */
export function runningPeer(context: Context, session: SessionFacts): Peer | undefined {
  const peer = peerBySession(context.store, session.nativeId);
  const isSameRun = peer?.nativeId === session.nativeId && (session.pid === undefined || session.pid === peer.pid);
  return isSameRun ? peer : undefined;
}

/** The peer of a session whose hook or plugin is calling, registered if need be. Safe to repeat, even concurrently. */
export function ensureRegistered(outer: Context, client: Client, session: SessionFacts): Peer | undefined {
  const running = session.isStarting ? undefined : runningPeer(outer, session);
  if (running) return !isEnded(running) ? running : undefined;
  const shared = sharedProcessOf(outer, client, session);
  const process = shared ?? processOf(outer, client, session);
  if (!shared && !session.isSeparate) return enrol(outer, client, { ...session, process });
  // A shared process has the variables of whichever terminal started it, and its sessions belong to different
  // terminals. So this session inherits no identity, and its process does not tell which session it continues.
  const env: Env = (name) => IDENTITY_VARIABLES.includes(name) ? undefined : outer.env(name);
  return enrol(outer.fork({ env }), client, { ...session, process, isContinuation: false, isSeparate: true });
}

/**
 * Moves a running peer to the conversation that its terminal has opened, before any hook has reported that. If the
 * conversation is another agent's, the peer ends instead. Starts no program.
 */
export function followTerminal(store: Store, peer: Peer, opened: { nativeId: string; clientState?: string }): void {
  const { nativeId, clientState = null } = opened;
  store.write(() => {
    const current = peerById(store, peer.id);
    if (current.nativeId !== peer.nativeId || isEnded(current)) return; // A hook has come first.
    const holder = peerBySession(store, nativeId);
    if (holder && hasLeft(holder, nativeId) && !isEnded(holder)) removeSessionId(store, nativeId);
    const isLaunched = current.sessionId !== current.nativeId;
    if (!isLaunched && (peerBySession(store, nativeId) ?? current).id !== current.id) return endSession(store, current);
    adoptIds(store, current, { sessionId: isLaunched ? current.sessionId : nativeId, nativeId });
    updatePeer(store, current.id, { clientState });
    reportEvent(store, current.id, { type: "start" });
  });
}

/** Records that a running session has moved to another folder, if that is in some worktree of its own repository. */
export function followIntoFolder(context: Context, peer: Peer, session: SessionFacts): void {
  if (peer.cwd === null || [session.cwd ?? peer.cwd, context.cwdIfAny].includes(peer.cwd) || !context.headFile) return;
  const cwd = folderOf(context, session), { path, worktree } = repositoryAt(cwd), { store } = context;
  if (path && cloneAt(store, path)?.brokerId === peer.brokerId) updatePeer(store, peer.id, { cwd, worktree });
}

/** Whether a peer that once had this conversation has gone on to another. */
export function hasLeft(peer: Peer, nativeId: string): boolean {
  return peer.nativeId !== null && peer.nativeId !== nativeId && peer.sessionId !== nativeId;
}

function processOf(context: Context, client: Client, { pid }: SessionFacts): AgentProcess | undefined {
  return pid ? describeProcess(context, pid) : findAgentProcess(context, client);
}

function sharedProcessOf(context: Context, client: Client, { pid }: SessionFacts): AgentProcess | undefined {
  if (!client.isSharedProcess) return undefined;
  const host = pid ? context.processes.get(pid) : context.ancestors().find((process) => isProcessOf(client, process));
  return host && client.isSharedProcess(host) ? describeProcess(context, host.pid) : undefined;
}

function enrol(outer: Context, client: Client, session: Arrival): Peer | undefined {
  const { process } = session;
  const nativeId = parseSessionId(session.nativeId);
  const sessionId = launchersSessionId(outer, client, process) ?? nativeId;
  const context = outer.fork({ sessionId, cwd: folderOf(outer, session) });
  const { store, env } = context;
  const known = context.peer(sessionId);
  if (!known && isOn(env("C2C_NO_AUTO_REGISTER")) && !predecessorOf(store, client, session)) return undefined;
  // A second process that resumes a running session must not pull it from under the first.
  const isRival = known && session.isHeadless &&
    (known.pid !== process?.pid || (known.nativeId ?? nativeId) !== nativeId);
  if (isRival && livenessOf(context, known) === "alive") return;
  const repositoryBroker = context.broker;
  prepareToRegister(context);

  return store.write(() => {
    const previous = predecessorOf(store, client, session);
    // An agent that has left this conversation and runs on in another terminal stays there.
    const holder = peerBySession(store, nativeId);
    if (holder && hasLeft(holder, nativeId) && livenessOf(context, holder) === "alive") {
      const isHere = holder.id === previous?.id || (!session.isSeparate && isRunOf(holder, client, process));
      if (!isHere) removeSessionId(store, nativeId);
    }
    const predecessor = peerBySession(store, sessionId) ? undefined : previous;
    if (predecessor) addSessionId(store, predecessor.id, sessionId);
    // A headless session takes no inherited or remembered alias. The same holds for a client with `keepsItsPrefix`,
    // unless a launcher has named the session.
    const skipsRememberedAlias = session.isHeadless || (client.keepsItsPrefix && sessionId === nativeId);
    const request = { sessionId, client: client.name, process, skipsRememberedAlias };
    const peer = registerUnderWantedAlias(context, predecessor ? context.broker : repositoryBroker, request);
    // A conversation that is known, and is not starting, may be one that the terminal has just left.
    const isSwitch = peer.nativeId !== null && peer.nativeId !== nativeId && (!holder || session.isStarting);
    if (session.mayStartLate && isSwitch) reportEvent(store, peer.id, { type: "start" });
    adoptIds(store, peer, { sessionId, nativeId });
    if (previous && previous.id === session.predecessorId && previous.id !== peer.id) endSession(store, previous);
    if (!session.isHeadless) startListening(store, peer);
    return peerById(store, peer.id);
  });
}

/** The peer that a session's terminal ran before it. That may have ended, if its client reported the end first. */
function predecessorOf(store: Store, client: Client, session: Arrival): Peer | undefined {
  const { predecessorId, isContinuation, process } = session;
  if (predecessorId !== undefined) return peerById(store, predecessorId);
  if (!isContinuation || !process) return undefined;
  const earlier = peersInProcess(store, process.pid).filter((peer) => isRunOf(peer, client, process));
  return earlier.find((peer) => !isEnded(peer)) ?? earlier.find((peer) => peer.listed);
}

/** A client may name its folder by way of a link, while git and c2c's other commands know it by its real path. */
function folderOf(context: Context, { cwd }: SessionFacts): string {
  if (cwd === undefined || cwd === context.cwdIfAny) return context.cwd;
  // A shell resolves the path, since a hook has no permission to read the folder.
  return outputOf("/bin/sh", { args: ["-c", 'CDPATH= cd -P -- "$0" && pwd', cwd] }) ?? cwd;
}

function isRunOf(peer: Peer, client: Client, process: AgentProcess | undefined): boolean {
  return peer.client === client.name && isSameProcess(peer, process);
}

/** The id that a launcher gave this agent. An id inherited from an outer agent does not count. */
function launchersSessionId(context: Context, client: Client, process: AgentProcess | undefined): string | undefined {
  const sessionId = context.env("C2C_MCP_SESSION_ID");
  if (!sessionId || (context.env("C2C_MCP_CLIENT_TYPE") ?? client.name) !== client.name) return undefined;
  const owner = context.peer(parseSessionId(sessionId));
  if (!owner || isRunOf(owner, client, process)) return sessionId;
  const isOtherAgents = (owner.client ?? client.name) !== client.name ||
    (owner.nativeId !== null && livenessOf(context, owner) === "alive");
  return isOtherAgents ? undefined : sessionId;
}

/**
 * Registers under the alias in the environment or, if that is refused, under another. A hook has nobody to report the
 * error to, and any alias is better than none.
 */
function registerUnderWantedAlias(...[context, broker, request]: Parameters<typeof register>): Peer {
  const alias = context.env("C2C_MCP_AUTO_REGISTER_ALIAS");
  try {
    const generated = isOn(context.env("C2C_MCP_AUTO_REGISTER_ALIAS_FROM_AUTO_GEN"));
    return register(context, broker, request.skipsRememberedAlias ? request : { ...request, alias, generated });
  } catch (error) {
    if (!alias || !(error instanceof UserError)) throw error;
    context.note(error.message);
    return register(context, broker, request);
  }
}

/** Makes these the peer's current ids. The earlier ones still lead to it. */
function adoptIds(store: Store, peer: Peer, ids: { sessionId: string; nativeId: string }): void {
  const former = peerBySession(store, ids.nativeId);
  if (former && former.id !== peer.id) {
    // A launcher has resumed another peer's conversation, whose hooks must now find the launcher's peer.
    const sessionId = former.sessionId === ids.nativeId ? `${ids.nativeId}-${former.id}` : undefined;
    updatePeer(store, former.id, { sessionId, nativeId: null });
  }
  if (ids.nativeId !== ids.sessionId) addSessionId(store, peer.id, ids.nativeId);
  if (peer.nativeId !== ids.nativeId) clearPending(store, peer);
  if (peer.sessionId !== ids.sessionId) {
    addSessionId(store, peer.id, peer.sessionId);
    // Removing the old doorbell also makes a running receiver look up the new doorbell.
    store.afterCommit(() => removeDoorbells(store, peer));
  }
  updatePeer(store, peer.id, ids);
}
