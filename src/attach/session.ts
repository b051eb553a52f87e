import { mailStandingBusiness } from "../coordination/obligations.ts";
import { POINTER } from "../delivery/envelope.ts";
import { firstDue } from "../delivery/policy/due.ts";
import { watchAsReceiver } from "../delivery/receiver/inbox_watch.ts";
import type { Call } from "../operations/operation.ts";
import { Toolbox } from "../operations/tools.ts";
import { watchForUpgrade } from "../platform/upgrade.ts";
import type { Peer } from "../store/peers.ts";
import { StoreError, StoreOutage, unlessOutage } from "../store/store_errors.ts";
import { Refusal } from "../util/errors.ts";
import { Courier } from "./courier.ts";
import { type Arrival, type Harness, Seat } from "./seat.ts";

/** How a session reaches its harness unasked. */
export interface Outlet {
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

/** One harness's session, from before it has started until it ends. */
export class Session implements Disposable {
  readonly toolbox: Toolbox;
  readonly #call: Call;
  readonly #harness: Harness;
  readonly #outlet: Outlet;
  readonly #isReplaced = watchForUpgrade();
  #isMoving = false;
  #started?: { seat: Seat; courier: Courier; watch: AbortController };

  constructor(call: Call, { harness, outlet }: { harness: Harness; outlet: Outlet }) {
    this.toolbox = new Toolbox(call.clients);
    this.#call = call;
    this.#harness = harness;
    this.#outlet = outlet;
  }

  /** Joins the bus, or goes on under another id. Either way the session is then idle, and holds no mail. */
  async start(arrival: Arrival & { max_chars: number }): Promise<Identity & { shell_env: Record<string, string> }> {
    try {
      return await this.#start(arrival);
    } catch (error) {
      if (error instanceof StoreOutage) {
        // No harness repeats a `start`, but each starts c2c again. From a timer, so that the answer gets out.
        this.#isMoving = true;
        setTimeout(() => this.#outlet.close(error));
      }
      throw error;
    }
  }

  async #start(arrival: Arrival & { max_chars: number }): Promise<Identity & { shell_env: Record<string, string> }> {
    this.#started?.seat.endApproval();
    const seat = await Seat.take(this.#call, this.#harness, { ...arrival, current: this.#started?.seat });
    this.#started?.watch.abort();
    const courier = new Courier(seat.call.store, { peerId: seat.peerId, limit: arrival.max_chars });
    courier.idle();
    courier.setObstacle();
    const watch = new AbortController();
    this.#started = { seat, courier, watch };
    // From a timer, so that no event comes before the answer.
    setTimeout(() =>
      this.#watch(seat, courier, watch.signal).catch((error) =>
        // The new c2c has upgraded the store already.
        error instanceof StoreError && this.#isReplaced() ? this.#move() : this.#outlet.close(error)
      )
    );
    mailStandingBusiness(seat.call.store, seat.peer);
    return { ...identityOf(seat.peer), shell_env: seat.shellEnv(this.#call.env, arrival.session_id) };
  }

  get courier(): Courier {
    return this.#requireStarted().courier;
  }

  get seat(): Seat {
    return this.#requireStarted().seat;
  }

  /** The context of one operation by this session. */
  newCall(): Call {
    return this.#requireStarted().seat.call.fork();
  }

  [Symbol.dispose](): void {
    this.#started?.watch.abort();
    if (this.#isMoving) this.#started?.seat.vacate();
    else this.#started?.seat.leave();
  }

  /** Exits, so that the harness starts the c2c that has replaced this one. */
  #move(): void {
    this.#isMoving = true;
    this.#outlet.close();
  }

  #requireStarted(): { seat: Seat; courier: Courier } {
    if (this.#started) return this.#started;
    throw new Refusal("The session has not started: send `start` first");
  }

  async #watch(seat: Seat, courier: Courier, signal: AbortSignal): Promise<void> {
    const first = seat.peer;
    let { alias } = first;
    let isMailWaiting = false;
    for await (const { cue, peer } of watchAsReceiver(seat.call.store, first, { signal })) {
      // The end of the input says so too, but not if the harness left its end of the pipe to another child.
      if (Deno.ppid !== this.#harness.pid || peer.pid !== this.#harness.pid) return this.#outlet.close();
      if (seat.isLasting && this.#isReplaced() && !seat.peer.busy && !this.#outlet.isAnswering()) return this.#move();
      unlessOutage(() => courier.catchUp());
      if (peer.alias !== alias) this.#outlet.emit({ event: "renamed", ...identityOf(peer) });
      alias = peer.alias;
      if (cue === "tick" && !isMailWaiting) continue;
      const current = seat.peer;
      isMailWaiting = !current.busy && firstDue(seat.call.store, current, "idle") !== undefined;
      if (isMailWaiting && courier.shouldWake()) this.#outlet.emit({ event: "wake", pointer: POINTER });
    }
    if (!signal.aborted) this.#outlet.close();
  }
}

function identityOf({ alias, sessionId }: Peer): Identity {
  const introduction = `You are "${alias}" on c2c, the message bus between the coding agents on this machine. ` +
    "The c2c_list tool shows the others, and c2c_send writes to one. " +
    "Mail comes to you by itself, even when you are idle: end your turn, and never poll or wait for it.";
  return { alias, session_id: sessionId, introduction };
}
