import { ensureRegistered } from "../delivery/arrival.ts";
import type { Client } from "../delivery/client.ts";
import { isReceiverDismissed } from "../delivery/receiver/dismissal.ts";
import { becomeReceiver } from "../delivery/receiver/receiver.ts";
import { endSession } from "../delivery/turn/runner.ts";
import { hasReceiver } from "../identity/liveness.ts";
import type { Call } from "../operations/operation.ts";
import type { Env } from "../platform/env.ts";
import { selfCommand } from "../platform/self.ts";
import { unreadCount } from "../store/inbox.ts";
import { unlist } from "../store/names.ts";
import { addSessionId, type Peer, peerById } from "../store/peers.ts";
import { UserError } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import { parseSessionId } from "../util/names.ts";
import { dirname } from "../util/paths.ts";

/** The harness at the other end. */
export interface Harness {
  client: Client;
  pid: number;
}

/** A session, as its harness reports it. */
export interface StartParams {
  session_id: string;
  alias?: string;
  parent_session_id?: string;
  passing: boolean;
  /** The process that the person works in, for a harness that may stop and start its plugin during a session. */
  pid?: number;
}

const LONGEST_PARENT_ALIAS = 56;

/** One attached session: its peer, and the lock that makes this process its receiver. */
export class Attachment {
  readonly peerId: number;
  /** The process whose life stands for the session's. */
  readonly pid: number;
  /** The base of every call that the session makes. */
  readonly call: Call;
  readonly #harness: Harness;
  readonly #lock: Deno.FsFile;
  readonly #isTemporary: boolean;
  readonly #endsWithProcess: boolean;

  private constructor(
    outer: Call,
    harness: Harness,
    taken: { peer: Peer; lock: Deno.FsFile; isTemporary: boolean; pid?: number },
  ) {
    this.peerId = taken.peer.id;
    this.pid = taken.pid ?? harness.pid;
    this.#endsWithProcess = taken.pid !== undefined && !taken.isTemporary;
    this.#harness = harness;
    this.#lock = taken.lock;
    this.#isTemporary = taken.isTemporary;
    // Whatever identity the harness inherited from an outer agent is not this session's.
    const env = overriding(outer.env, {
      C2C_MCP_CLIENT_TYPE: harness.client.name,
      C2C_MCP_CLIENT_PID: String(this.pid),
      C2C_MCP_AUTO_REGISTER_ALIAS: undefined,
    });
    this.call = outer.fork({ sessionId: taken.peer.sessionId, peerId: taken.peer.id, env });
  }

  /** Registers a session. A new id stays with the peer of `current`; an id that c2c knows goes back to its own peer. */
  static async take(
    outer: Call,
    harness: Harness,
    arrival: StartParams & { current?: Attachment },
  ): Promise<Attachment> {
    const { current, passing, pid = harness.pid } = arrival;
    const { store } = outer;
    const isAnothers = (id: string | undefined): boolean => {
      const peer = id === undefined ? undefined : outer.peer(parseSessionId(id));
      const isOwn = peer?.id === current?.peerId || peer?.pid === arrival.pid;
      return peer !== undefined && !isOwn && hasReceiver(store, peer);
    };
    // Two processes may have one conversation open, and neither may pull the mail from under the other.
    const nativeId = isAnothers(arrival.session_id) ? `${arrival.session_id}-${pid}` : arrival.session_id;
    const parent = arrival.parent_session_id ? outer.peer(parseSessionId(arrival.parent_session_id)) : undefined;
    const isLaunchersIdOwn = !parent && !isAnothers(outer.env("C2C_MCP_SESSION_ID"));
    const isKnown = outer.peer(nativeId)?.listed;
    const alias = parent ? subagentAlias(parent, nativeId) : arrival.alias;
    const env = overriding(outer.env, {
      ...(!isLaunchersIdOwn && { C2C_MCP_SESSION_ID: undefined }),
      ...(alias && { C2C_MCP_AUTO_REGISTER_ALIAS: alias, C2C_MCP_AUTO_REGISTER_ALIAS_FROM_AUTO_GEN: parent && "1" }),
      ...((isKnown || current) && { C2C_MCP_AUTO_REGISTER_ALIAS: undefined }), // It may have renamed itself since.
    });
    if (current && !outer.peer(nativeId)) addSessionId(store, current.peerId, nativeId);

    const peer = ensureRegistered(outer.fork({ env }), harness.client, {
      nativeId,
      pid,
      isStarting: true,
      isContinuation: arrival.pid !== undefined,
      isHeadless: passing && !parent,
    });
    if (!peer) throw new UserError("This session is not to be registered: unset C2C_NO_AUTO_REGISTER to let it join");
    if (peer.id === current?.peerId) return current;
    if (isReceiverDismissed(store, peer)) {
      throw new UserError(
        "c2c was uninstalled, so this session gets no mail: install it again, then restart the session",
      );
    }
    const lock = await becomeReceiver(store, peer, "plugin");
    if (!lock) throw new UserError(`${peer.alias} has a receiver already: end that, or start with another session_id`);
    if (current) current.#end();
    return new Attachment(outer, harness, {
      peer,
      lock,
      isTemporary: passing || parent !== undefined,
      pid: arrival.pid,
    });
  }

  /** The peer as it stands. */
  get peer(): Peer {
    return peerById(this.call.store, this.peerId);
  }

  /** The variables that make a bare `c2c` in the session's shells run this program as this session. */
  shellEnv(outer: Env, requestedId: string): Record<string, string> {
    const { sessionId, nativeId } = this.peer;
    const [program, ...args] = selfCommand();
    const path = (outer("PATH") ?? "").split(":").filter(Boolean);
    const isMisleading = nativeId !== requestedId || outer("C2C_MCP_SESSION_ID") || outer("C2C_MCP_CLIENT_TYPE");
    const { named } = this.call.roots;
    return {
      ...(args.length === 0 && !path.includes(dirname(program!)) && { PATH: [...path, dirname(program!)].join(":") }),
      ...(isMisleading && { C2C_MCP_SESSION_ID: sessionId, C2C_MCP_CLIENT_TYPE: this.#harness.client.name }),
      ...(named && { C2C_MCP_BROKER_ROOT: named }),
    };
  }

  /** Whether a harness that loses its c2c starts another for this session. */
  get isLasting(): boolean {
    return !this.#isTemporary;
  }

  /** Releases the receiver lock for the next c2c process, and leaves the session running. */
  vacate(): void {
    this.#lock.close();
  }

  /** The harness has let go, which ends the session unless that has a process of its own. */
  leave(): void {
    if (this.#endsWithProcess) this.vacate();
    else this.#end();
  }

  /** Ends the session, unless another process has resumed it meanwhile. */
  #end(): void {
    using _ = this.#lock;
    const { store } = this.call;
    store.write(() => {
      const { peer } = this;
      if (peer.pid !== this.pid) return;
      endSession(store, peer);
      if (this.#isTemporary && unreadCount(store, peer.id) === 0) unlist(store, peer);
    });
  }
}

function subagentAlias(parent: Peer, sessionId: string): string {
  return `${parent.alias.slice(0, LONGEST_PARENT_ALIAS)}-a${sha256Hex(sessionId).slice(0, 6)}`;
}

function overriding(env: Env, values: Record<string, string | undefined>): Env {
  return (name) => Object.hasOwn(values, name) ? values[name] : env(name);
}
