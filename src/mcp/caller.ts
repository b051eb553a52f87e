import { registerCaller } from "../delivery/registration.ts";
import { type AgentProcess, describeProcess } from "../identity/agent_process.ts";
import { launchedSessionId } from "../identity/ancestry.ts";
import { findCaller } from "../identity/caller.ts";
import type { Call } from "../operations/operation.ts";
import { autoJoin } from "../operations/rooms/membership.ts";
import { isOn } from "../platform/env.ts";
import { isSameProcess } from "../platform/pid_space.ts";
import { isEnded, type Peer, peerBySession, peersInProcess } from "../store/peers.ts";
import { UserError } from "../util/errors.ts";

/** What a server knows of its callers. It is handed to the new process when c2c is upgraded. */
export interface CallerMemory {
  /** The client's process. */
  parent: number;
  /** For a client that gives no session id: the id that it registered under, or a generated one. */
  ownId: string;
  welcomed: string[];
}

/** Tells, call by call, which session is using the server: one server may serve several, or outlive a session id. */
export class McpCallers {
  readonly #parent: number;
  #ownId: string;
  #parentProcess?: AgentProcess;
  readonly #welcomed: Set<string>;

  constructor(readonly root: Call, memory?: CallerMemory) {
    this.#parent = memory?.parent ?? Deno.ppid;
    this.#ownId = memory?.ownId ?? `mcp-${crypto.randomUUID()}`;
    this.#welcomed = new Set(memory?.welcomed);
  }

  get memory(): CallerMemory {
    return { parent: this.#parent, ownId: this.#ownId, welcomed: [...this.#welcomed] };
  }

  /** Whether the server was told to join the bus before anything is called. */
  get joinsAtOnce(): boolean {
    return ["C2C_MCP_AUTO_REGISTER_ALIAS", "C2C_MCP_AUTO_JOIN_ROOMS"].some((name) => this.root.env(name));
  }

  /** The context of one tool call. `claimedId` is what a client with no identity of its own registers as. */
  callFor(meta: Record<string, unknown> = {}, claimedId?: string): Call {
    const known = this.knownSessionId(meta);
    if (!known && claimedId) this.#ownId = claimedId;
    return this.root.fork({ sessionId: known ?? this.#ownId });
  }

  /** The session that the call, the environment or the parent process names. */
  knownSessionId(meta: Record<string, unknown> = {}): string | undefined {
    const { clients, env } = this.root;
    const perCall = clients.map((client) => client.sessionIdOfToolCall?.(meta)).find(Boolean);
    return perCall ?? this.#nestedSession()?.sessionId ?? env("C2C_MCP_SESSION_ID") ??
      this.#parentsSession()?.sessionId ?? this.root.statedSessionId;
  }

  /** Registers a session at its first call, and joins the rooms that the environment names. */
  welcome(call: Call): Peer | undefined {
    const sessionId = call.statedSessionId!;
    if (this.#welcomed.has(sessionId) || isOn(call.env("C2C_NO_AUTO_REGISTER"))) return;
    const known = findCaller(call);
    const peer = known?.listed && (known.nativeId || known.pid === this.#parent) ? known : registerAnyhow(call);
    this.#welcomed.add(sessionId);
    for (const room_id of call.env("C2C_MCP_AUTO_JOIN_ROOMS")?.split(",").map((name) => name.trim()) ?? []) {
      if (room_id) orNote(call, () => autoJoin(call, room_id));
    }
    return peer;
  }

  // A client that a managed session has started passes that session's id on to its servers.
  #nestedSession(): Peer | undefined {
    const launchedId = launchedSessionId(this.root), outer = launchedId && peerBySession(this.root.store, launchedId);
    return outer && outer.nativeId && outer.pid !== this.#parent ? this.#parentsSession() : undefined;
  }

  // The variable that a client set when it started the server goes stale when the user changes conversation.
  #parentsSession(): Peer | undefined {
    const sessions = peersInProcess(this.root.store, this.#parent).filter((peer) => peer.nativeId && !isEnded(peer));
    if (sessions.length === 0) return undefined;
    this.#parentProcess ??= describeProcess(this.root, this.#parent);
    return sessions.find((peer) => isSameProcess(peer, this.#parentProcess));
  }
}

/** The configured alias is shared by every session of a project, so only the first of them can have it. */
function registerAnyhow(call: Call): Peer {
  const { env } = call;
  return orNote(call, () => registerCaller(call)) ??
    registerCaller(call.fork({ env: (name) => name === "C2C_MCP_AUTO_REGISTER_ALIAS" ? undefined : env(name) }));
}

function orNote<Result>(call: Call, action: () => Result): Result | undefined {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    call.note(error.message);
  }
}
