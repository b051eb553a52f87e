import { messageOf, UserError } from "../util/errors.ts";
import { escapeUntrusted } from "../util/escape.ts";
import { shellCommand } from "../util/shell.ts";
import type { DeliveryResult, Evidence, Harness, Host, MissionAdapter, MissionDelivery } from "./adapter.ts";
import { admit } from "./binding.ts";
import { type BoundState, fullInbox } from "./bound_state.ts";
import { wrap } from "./envelope.ts";
import type { Entry } from "./inbox.ts";
import { type Run, Stop } from "./run.ts";

/** What a receiver is to do. */
export interface ReceiverOptions {
  adapter: MissionAdapter;
  target: object;
  run: Run;
  pipes: Host["pipes"];
  maxDeliveries: number;
  /** The peer's route, to which a receipt goes for each message that is proved read. */
  ackTo?: string;
}

/** How a run ended. */
export interface Received {
  stopped: Stop["reason"] | "max_deliveries";
  /** The events that became `processed`. */
  processed: string[];
  adapter_calls: number;
  cursor: string;
}

const POLL_MS = 500;
const CHECK_MS = 1000;
const RECEIPT = "Read receipt: the message was read. This is no agreement with it, and nothing it asks has been done.";

/** Delivers one binding's messages to its harness, one at a time and for a limited time. It never retries. */
export class Receiver {
  readonly #state: BoundState;
  readonly #options: ReceiverOptions;
  readonly #processed: string[] = [];
  #calls = 0;
  #harness?: Harness;

  constructor(state: BoundState, options: ReceiverOptions) {
    this.#state = state;
    this.#options = options;
  }

  /** Runs to its end. It throws if it leaves an outcome unknown, or cannot go on. */
  async receive(): Promise<Received> {
    const { run } = this.#options;
    let stopped: Received["stopped"] = "max_deliveries";
    const checks = setInterval(() => run.endIfFails(() => this.#state.requireIntact()), CHECK_MS);
    try {
      await this.#work();
    } catch (error) {
      if (!(error instanceof Stop)) throw error;
      stopped = error.reason;
    } finally {
      clearInterval(checks);
      await this.#harness?.[Symbol.asyncDispose]();
    }
    return { stopped, processed: this.#processed, adapter_calls: this.#calls, cursor: this.#state.inbox.cursor };
  }

  async #work(): Promise<void> {
    const { inbox } = this.#state;
    const { adapter, run, maxDeliveries } = this.#options;
    this.#state.requireIntact();
    // A `delivered` message may still be acknowledged. One left `dispatching` may or may not have reached the harness,
    // so a person must decide.
    if (inbox.open?.state === "dispatching") throw this.#uncertain(inbox.open);
    if (adapter.command === "channel") await this.#open();
    while (this.#processed.length < maxDeliveries) {
      run.signal.throwIfAborted();
      const next = inbox.entries.find(({ state }) => state === "pending");
      if (next && !inbox.open) {
        await this.#dispatch(next);
        continue;
      }
      const { saved, has_more, is_full } = await this.#state.poll(run.signal);
      if (is_full && saved.length === 0 && !next && !inbox.open) throw fullInbox();
      if (saved.length === 0 && (is_full || !has_more)) await run.pause(POLL_MS);
    }
  }

  async #open(): Promise<Harness> {
    const { adapter, target, run, pipes } = this.#options;
    return this.#harness ??= await adapter.open(target, {
      ...run.environment,
      pipes,
      acknowledge: (ids, evidence) => this.#acknowledge(ids, evidence),
      hangUp: (failure) => run.end(failure ?? new Stop("closed")),
    });
  }

  async #dispatch({ event_id, observation }: Entry): Promise<void> {
    const { inbox, binding, participant } = this.#state;
    const { run, ackTo } = this.#options;
    const message = await admit(observation, binding);
    if (message?.event_id !== event_id || message.kind !== "message") {
      throw new UserError(`The saved event ${event_id} is not what the peer signed: put the inbox back as it was`);
    }
    const harness = await this.#open();
    await participant.requireScopes(ackTo ? ["read", "append"] : ["read"], run.signal);
    this.#state.requireIntact();
    run.signal.throwIfAborted();

    const delivery_id = crypto.randomUUID();
    inbox.advance(event_id, { state: "dispatching", delivery_id, evidence: { kind: "intent_saved" } });
    this.#calls++;
    let outcome: DeliveryResult;
    try {
      outcome = await harness.deliver({
        mission_id: binding.mission_id,
        event_id,
        delivery_id,
        from_identity_id: binding.peer.identity_id,
        ...(message.in_reply_to && { in_reply_to: message.in_reply_to }),
        text: escapeUntrusted(message.text),
      });
    } catch (error) {
      inbox.amend(event_id, { evidence: { kind: "intent_saved", problem: messageOf(error) } });
      throw this.#uncertain(inbox.find(event_id)!);
    }
    if (inbox.find(event_id)!.state === "processed") return; // The harness has already acknowledged it.
    const receipt = ackTo ? { state: "intent" as const, event_id: crypto.randomUUID(), to: ackTo } : undefined;
    inbox.advance(event_id, { ...outcome, delivery_id, receipt });
    if (outcome.state === "processed") this.#processed.push(event_id);
    if (!receipt) return;
    await participant.observe(wrap({ to: receipt.to, kind: "ack", text: RECEIPT, in_reply_to: event_id }), {
      eventId: receipt.event_id,
    });
    inbox.amend(event_id, { receipt: { ...receipt, state: "stored" } });
  }

  #acknowledge({ event_id, delivery_id }: Pick<MissionDelivery, "event_id" | "delivery_id">, evidence: Evidence): void {
    const { inbox } = this.#state;
    const entry = inbox.find(event_id);
    if (entry?.delivery_id !== delivery_id) {
      throw new UserError("There is no such delivery: give the event_id and delivery_id that came with the message");
    }
    if (entry.state === "processed") return;
    this.#options.run.signal.throwIfAborted();
    inbox.advance(event_id, { state: "processed", delivery_id, evidence });
    this.#processed.push(event_id);
  }

  #uncertain({ event_id, delivery_id, evidence }: Entry): UserError {
    const ids = ["--event-id", event_id, "--delivery-id", delivery_id!];
    const resolve = shellCommand(["c2c", "mission", "resolve", "--state", this.#state.folder, ...ids]);
    return new UserError(
      `The outcome of event ${event_id} is uncertain, and it will not be tried again by itself. ` +
        `${evidence.problem ?? "Its receiver ended while dispatching it"}. Look at the harness's session, then run ` +
        `\`${resolve} --outcome processed\`, or the same with \`--outcome retry\``,
    );
  }
}
