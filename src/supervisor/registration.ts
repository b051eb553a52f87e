import type { Client } from "../delivery/client.ts";
import { prepareToRegister, register } from "../delivery/registration.ts";
import { describeProcess } from "../identity/agent_process.ts";
import { clientOfAlias, generateAlias } from "../identity/aliases.ts";
import type { Context } from "../identity/context.ts";
import { hasVacated, livenessOf } from "../identity/liveness.ts";
import { clearPending } from "../store/doorbell.ts";
import { rememberedName } from "../store/names.ts";
import { aliasOwner, type Peer, peerById, updatePeer } from "../store/peers.ts";
import { now } from "../store/store.ts";
import { UserError } from "../util/errors.ts";
import { isFileNameSafe, sameAlias } from "../util/names.ts";
import { Instance, type InstanceRecord, recordedInstances } from "./instance.ts";
import type { LaunchOptions } from "./options.ts";
import { findInstance } from "./places.ts";

/** An instance that somebody wants to start. */
export interface StartRequest extends LaunchOptions {
  client: string;
  alias?: string;
  sessionIdPrefix?: string;
  /** Begin a new conversation, even if the instance has had one. */
  isFresh: boolean;
}

/** A name for an instance that was given none: the worktree's own if that is free, else a new one. */
export function freeName(context: Context, client: string): string {
  const { store } = context;
  const remembered = rememberedName(store, { worktree: context.repository.worktree, client });
  const holder = remembered && aliasOwner(store, context.broker.id, remembered);
  const isFree = remembered && (!holder || hasVacated(context, holder));
  if (isFree && !findInstance(context, remembered)?.isRunning) return remembered;
  const taken = Instance.all(context).map(({ name }) => name);
  const name = generateAlias(context, client);
  return taken.includes(name) ? `${name}${taken.length + 1}` : name;
}

/** Whether a start of a client in this folder goes on from a record. */
export function goesOnFrom(context: Context, { last, client }: { last?: InstanceRecord; client: string }): boolean {
  return last?.client === client && last.cwd === context.cwd;
}

/** Makes the record of an instance that is about to start, and registers its session. */
export function enlist(context: Context<Client>, instance: Instance, request: StartRequest): InstanceRecord {
  const fresh = context.fork();
  fresh.preload("repository", "processes");
  // One write, or two repositories that start one name at once would both take it as their session id.
  const record = fresh.store.write(() => {
    const record = recordFor(fresh, instance, request);
    registerAhead(fresh, record);
    return record;
  });
  instance.save(record);
  return record;
}

function recordFor(context: Context, instance: Instance, request: StartRequest): InstanceRecord {
  const { isFresh, sessionIdPrefix = "", ...wish } = request;
  const last = instance.read();
  const earlier = goesOnFrom(context, { last, client: wish.client }) ? last : undefined;
  const peer = earlier && context.peer(earlier.sessionId);
  if (peer && livenessOf(context, peer) === "alive") {
    throw new UserError(
      `The session of "${instance.name}" is running as ${peer.alias}: end it, or choose another name`,
    );
  }
  const earlierAlias = peer?.listed ? peer.alias : earlier?.alias;
  const alias = wish.alias ?? earlierAlias ?? instance.name;
  const conversation = earlier && !isFresh && { nativeId: peer?.nativeId ?? earlier.nativeId, state: earlier.state };
  return {
    ...wish,
    version: 1,
    sessionId: earlier && sameAlias(alias, earlierAlias!)
      ? earlier.sessionId
      : unusedSessionId(context, sessionIdPrefix + instance.name),
    alias,
    cwd: context.cwd,
    repository: context.repository.path,
    brokerRoot: context.roots.named,
    state: {},
    ...conversation,
    startedAt: now(),
  };
}

/** Makes an instance addressable before its client starts, and leaves its session for that client to claim. */
export function registerAhead(context: Context<Client>, { sessionId, alias, client }: InstanceRecord): Peer {
  const { store, broker } = context;
  const process = describeProcess(context, Deno.pid);
  const generated = clientOfAlias(context, alias)?.name === client;
  const known = context.peer(sessionId);
  // A listed session keeps its current alias, which `c2c rename` may have changed.
  const request = { sessionId, client, process, ...(!known?.listed && { alias, generated }) };
  prepareToRegister(context);
  return store.write(() => {
    const peer = register(context, broker, request);
    clearPending(store, peer);
    updatePeer(store, peer.id, { nativeId: null, clientState: null });
    return peerById(store, peer.id);
  });
}

// Upstream uses the instance's name as its session id, and scripts rely on that. A random suffix is added only if that
// id is reserved or another session has used it.
function unusedSessionId(context: Context, name: string): string {
  const isTaken = name === "human" || !isFileNameSafe(name) || context.peer(name) !== undefined ||
    recordedInstances(context, () => {}).some(({ record }) => record.sessionId === name);
  return isTaken ? `${name.slice(0, 64)}-${crypto.randomUUID().slice(0, 8)}` : name;
}
