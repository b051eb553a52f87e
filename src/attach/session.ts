import { mailOpenWorkSummary } from "../coordination/open_work.ts";
import { keepWatching, reportToWatcher } from "../delivery/conflict_watch.ts";
import { POINTER } from "../delivery/envelope.ts";
import { firstDue } from "../delivery/policy/due.ts";
import { watchAsReceiver } from "../delivery/receiver/inbox_watch.ts";
import { viewpointOf } from "../delivery/viewpoint.ts";
import type { Call } from "../operations/operation.ts";
import { Toolbox } from "../operations/tools.ts";
import { watchForUpgrade } from "../platform/upgrade.ts";
import type { Peer } from "../store/peers.ts";
import { StoreError, StoreOutage, unlessOutage } from "../store/store_errors.ts";
import { isInTurn } from "../store/turn_states.ts";
import { UserError } from "../util/errors.ts";
import { escapeUntrustedLine } from "../util/escape.ts";
import { Attachment, type Harness, type StartParams } from "./attachment.ts";
import { PluginAdapter } from "./plugin_adapter.ts";

/** How a session reaches its harness unasked. */
export interface EventSink {
  emit(event: { event: string } & Record<string, unknown>): void;
  /** The session cannot go on: its harness has gone, another process has resumed it, or `error` was thrown. */
  close(error?: unknown): void;
  /** Whether a request is waiting for its answer. */
  isAnswering(): boolean;
}

/** Who a session is. */
export interface Identity {
  alias: string;
  session_id: string;
  /** For the model's system prompt. */
  introduction: string;
}

// c2c's plugins give up on an answer after 2 s.
const WATCHER_WAIT_MS = 1000;

/** One harness's session, from before it has started until it ends. */
export class Session implements Disposable {
  readonly toolbox: Toolbox;
  readonly #call: Call;
  readonly #harness: Harness;
  readonly #sink: EventSink;
  readonly #isReplaced = watchForUpgrade();
  #isMoving = false;
  #started?: { attachment: Attachment; adapter: PluginAdapter; watch: AbortController };

  constructor(call: Call, { harness, sink }: { harness: Harness; sink: EventSink }) {
    this.toolbox = new Toolbox(call.clients);
    this.#call = call;
    this.#harness = harness;
    this.#sink = sink;
  }

  /** Joins the bus, or goes on under another id. Either way the session is then idle, and holds no mail. */
  async start(arrival: StartParams & { max_chars: number }): Promise<Identity & { shell_env: Record<string, string> }> {
    try {
      return await this.#start(arrival);
    } catch (error) {
      if (error instanceof StoreOutage) {
        // No harness repeats a `start`, but each restarts c2c, so c2c exits. The timer lets the answer be written
        // first.
        this.#isMoving = true;
        setTimeout(() => this.#sink.close(error));
      }
      throw error;
    }
  }

  async #start(
    arrival: StartParams & { max_chars: number },
  ): Promise<Identity & { shell_env: Record<string, string> }> {
    const attachment = await Attachment.take(this.#call, this.#harness, {
      ...arrival,
      current: this.#started?.attachment,
    });
    this.#started?.watch.abort();
    const adapter = new PluginAdapter(attachment.call.store, {
      peerId: attachment.peerId,
      limit: arrival.max_chars,
      viewpoint: viewpointOf(attachment.call),
    });
    adapter.report({ type: "start" });
    const watch = new AbortController();
    this.#started = { attachment, adapter, watch };
    // The watch starts from a timer, so that no event comes before the answer to `start`.
    setTimeout(() => this.#watch(attachment, adapter, watch.signal).catch((error) => this.#stopFor(error)));
    mailOpenWorkSummary(attachment.call.store, attachment.peer, { midTurn: false });
    return { ...identityOf(attachment.peer), shell_env: attachment.shellEnv(this.#call.env, arrival.session_id) };
  }

  get adapter(): PluginAdapter {
    return this.#requireStarted().adapter;
  }

  get attachment(): Attachment {
    return this.#requireStarted().attachment;
  }

  /** The context of one operation by this session, which settles its mail with the reply to `request`. */
  newCall({ signal, afterReply }: Call): Call {
    return Object.assign(this.attachment.call.fork({ signal }), { afterReply });
  }

  /** Tells the repository's conflict watcher of a step in a turn, and starts one if it is needed. */
  async tellWatcher(step: "prompt" | "tool"): Promise<void> {
    const { call, peer } = this.attachment;
    if (keepWatching(call, peer)) await reportToWatcher(call.store, peer, { step, waitMs: WATCHER_WAIT_MS });
  }

  /** The model's context has been compacted, so it is told again what it owes and awaits. */
  compacted(): void {
    const { turn } = this.adapter.report({ type: "start", midTurn: true });
    mailOpenWorkSummary(this.attachment.call.store, this.attachment.peer, { midTurn: isInTurn(turn) });
  }

  [Symbol.dispose](): void {
    this.#started?.watch.abort();
    if (this.#isMoving) this.#started?.attachment.vacate();
    else this.#started?.attachment.leave();
  }

  /** Exits, so that the harness starts the c2c that has replaced this one. */
  #move(): void {
    this.#isMoving = true;
    this.#sink.close();
  }

  /**
   * Exits without ending the session, since the harness restarts c2c. A store error after an upgrade counts as a clean
   * exit.
   */
  #stopFor(error: unknown): void {
    this.#isMoving = true;
    this.#sink.close(error instanceof StoreError && this.#isReplaced() ? undefined : error);
  }

  #requireStarted(): { attachment: Attachment; adapter: PluginAdapter } {
    if (this.#started) return this.#started;
    throw new UserError("The session has not started: send `start` first");
  }

  async #watch(attachment: Attachment, adapter: PluginAdapter, signal: AbortSignal): Promise<void> {
    const first = attachment.peer;
    let { alias } = first;
    let isMailWaiting = false;
    for await (const { trigger, peer } of watchAsReceiver(attachment.call.store, first, { signal })) {
      // The input also ends when the harness exits, but not if another of its children has inherited the pipe.
      if (Deno.ppid !== this.#harness.pid || peer.pid !== attachment.pid) return this.#sink.close();
      if (attachment.isLasting && this.#isReplaced() && !isInTurn(attachment.peer.turn) && !this.#sink.isAnswering()) {
        return this.#move();
      }
      unlessOutage(() => adapter.catchUp());
      if (peer.alias !== alias) this.#sink.emit({ event: "renamed", ...identityOf(peer) });
      alias = peer.alias;
      if (trigger === "tick" && !isMailWaiting) continue;
      const current = attachment.peer;
      isMailWaiting = !isInTurn(current.turn) && firstDue(attachment.call.store, current, "idle") !== undefined;
      if (isMailWaiting && adapter.shouldWake(current)) this.#sink.emit({ event: "wake", pointer: POINTER });
    }
    if (!signal.aborted) this.#sink.close();
  }
}

function identityOf({ alias, sessionId }: Peer): Identity {
  const introduction = `You are "${escapeUntrustedLine(alias)}" on c2c, the message bus between coding agents. ` +
    "The c2c_ tools reach the others. Mail arrives by itself, even when you are idle: end your turn, and never poll.";
  return { alias, session_id: sessionId, introduction };
}
