// Registering also starts a run of the session, which is an event of the turn machine.
import { endClaimsOfDead } from "../coordination/claims_holders.ts";
import { welcomeBack } from "../coordination/comeback.ts";
import { type AgentProcess, findAgentProcess, nearestClient } from "../identity/agent_process.ts";
import { clientOfAlias } from "../identity/aliases.ts";
import {
  findCaller,
  requireCaller,
  requireSameClient,
  requireScript,
  requireSessionId,
  type Sender,
} from "../identity/caller.ts";
import type { Context } from "../identity/context.ts";
import { livenessOf } from "../identity/liveness.ts";
import { chooseAlias, type Registration } from "../identity/naming.ts";
import { isOn } from "../platform/env.ts";
import { isSameProcess } from "../platform/pid_space.ts";
import type { Broker } from "../store/brokers.ts";
import { ring } from "../store/doorbell.ts";
import { claimAlias, rememberName } from "../store/names.ts";
import {
  aliasOwner,
  ensureInbox,
  humanPeer,
  isEnded,
  type Peer,
  peerById,
  registrationsOf,
  updatePeer,
} from "../store/peers.ts";
import { now } from "../store/store.ts";
import { BadCombination, UserError } from "../util/errors.ts";
import { parseAlias, sameAlias } from "../util/names.ts";
import { keepWatching } from "./conflict_watch.ts";
import { noteSignOfLife } from "./listening.ts";
import { spotCheckSessions } from "./turn/reaper.ts";
import { reportEvent } from "./turn/runner.ts";

/**
 * The part of {@link register} that runs git and `ps`. Whoever registers inside a write calls this before it, and a
 * context keeps their results, so that the second call runs neither.
 */
export function prepareToRegister(context: Context): void {
  context.preload("repository");
  endClaimsOfDead(context); // Or they would pass to the session that continues their agent.
}

/** Lists a session in a broker, or refreshes it there. Safe to repeat. */
export function register(context: Context, broker: Broker, request: Registration): Peer {
  const { store } = context;
  const { worktree } = context.repository;
  context.peer(request.sessionId); // This imports the session from upstream's files, if it is there.
  prepareToRegister(context);
  return store.write(() => {
    const peer = ensureInbox(store, request.sessionId, broker.id);
    const client = request.client ?? peer.client ?? undefined;
    const alias = chooseAlias(context, broker, { ...request, client, peer });
    claimAlias(store, { peerId: peer.id, brokerId: broker.id, alias });
    if (client && request.alias && !request.generated && !clientOfAlias(context, alias)) {
      rememberName(store, { worktree, client }, alias);
    }
    revive(context, peer, request.process);
    updatePeer(store, peer.id, { client, role: request.role, worktree, cwd: request.anonymous ? null : context.cwd });
    welcomeBack(store, peer.id);
    // Each new session pays for tidying up after some old ones.
    if (!peer.listed) store.afterCommit(() => spotCheckSessions(context));
    ring(store, peer.id);
    const registered = peerById(store, peer.id, broker.root);
    store.afterCommit(() => keepWatching(context, registered));
    return registered;
  });
}

/** Lists the calling session in the broker of this call, finding out its client and its process. */
export function registerCaller(context: Context, request: Partial<Registration> = {}): Peer {
  const { env } = context;
  const sessionId = request.sessionId ?? requireSessionId(context);
  const fromEnv = request.alias === undefined && env("C2C_MCP_AUTO_REGISTER_ALIAS");
  const alias = fromEnv || request.alias;
  const generated = request.generated ?? (Boolean(fromEnv) && isOn(env("C2C_MCP_AUTO_REGISTER_ALIAS_FROM_AUTO_GEN")));
  // A shell's variables may come from an outer agent, so they decide first only if they also name this session id.
  const { shellClient } = context;
  const client = request.client ?? env("C2C_MCP_CLIENT_TYPE")?.toLowerCase() ?? (
    (shellClient?.sessionId(context) === sessionId ? shellClient : undefined) ??
      context.client(context.peer(sessionId)?.client) ?? clientOfAlias(context, alias ?? "") ??
      (env("C2C_MCP_CLIENT_PID") ? undefined : nearestClient(context)) ?? shellClient
  )?.name;
  const process = request.process ?? findAgentProcess(context, context.client(client));
  return register(context, context.broker, { ...request, sessionId, alias, generated, client, process });
}

/** Who a message is from: the caller, registered on the spot if need be. `claimed` must be its own alias. */
export function requireSender(context: Context, claimed?: string): Peer {
  let peer = findCaller(context);
  const mayImpersonate = isOn(context.env("C2C_COORDINATOR"));
  if (claimed && mayImpersonate && !sameAlias(parseAlias(claimed), peer?.alias ?? "")) {
    return impersonate(context, claimed, peer);
  }
  if (!peer?.listed && !claimed) {
    const sessionId = requireSessionId(context);
    if (isOn(context.env("C2C_NO_AUTO_REGISTER"))) return requireCaller(context);
    peer = registerCaller(context, { sessionId });
    context.note(`Registered this session as ${peer.alias}`);
  }
  const own = claimed
    ? peer && registrationsOf(context.store, peer.id).find((row) => row.listed && sameAlias(row.alias, claimed))
    : peer;
  if (!own) {
    const actual = peer?.listed ? `this session is "${peer.alias}"` : "this session has no alias";
    throw new UserError(
      `Cannot send as "${parseAlias(claimed!)}": ${actual}. Leave out --from, or in a script give --as`,
    );
  }
  requireSameClient(context, own);
  noteSignOfLife(context.store, own);
  return own;
}

/** {@link requireSender}, for the ways of sending that a script may use too. */
export function requireSenderOrScript(context: Context, claimed?: string): Sender {
  const { scriptName } = context.options;
  if (scriptName === undefined) return requireSender(context, claimed);
  if (claimed) throw new BadCombination("Give --as or --from, and not both");
  return requireScript(context, scriptName);
}

function impersonate(context: Context, alias: string, caller: Peer | undefined): Peer {
  const { store, broker } = context;
  const holder = aliasOwner(store, broker.id, alias);
  return holder ?? { ...(caller ?? humanPeer(store)), alias };
}

function revive(context: Context, peer: Peer, process: AgentProcess | undefined): void {
  const { store } = context;
  const isSameRun = process ? isSameProcess(peer, process) : livenessOf(context, peer) !== "dead";
  if (!isSameRun) updatePeer(store, peer.id, { pid: null, pidStart: null, pidSpace: null, wakeRoute: null });
  if (!isSameRun || isEnded(peer)) reportEvent(store, peer.id, { type: "start" });
  // A command in a sandbox may know less of the process than is recorded.
  const known = isSameRun && process?.pidStart === null ? {} : process;
  updatePeer(store, peer.id, { ...known, failedChecks: 0, lastActiveAt: now() });
}
