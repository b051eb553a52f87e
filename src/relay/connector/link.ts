import { GREETING_SECONDS } from "../../delivery/status/connector_status.ts";
import { type Machine, machineById, type RosterEntry, updateMachine } from "../../store/machines.ts";
import { acknowledge } from "../../store/outbox.ts";
import { now } from "../../store/store.ts";
import { Backoff } from "../../util/backoff.ts";
import { Bell } from "../../util/bell.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { RelayError } from "../client.ts";
import type { Packet } from "../packets.ts";
import { retryDelayMs } from "../retry.ts";
import type { RelaySession } from "../session.ts";
import { type InboundHandlers, receiveItem } from "./inbound.ts";
import { nextItems } from "./outbound.ts";

/** What a link works with. */
export interface LinkOptions {
  relaySession: RelaySession;
  handlers: InboundHandlers;
  roster(): RosterEntry[];
}

/**
 * The traffic with one machine, for the life of one socket. Items are numbered, and stay in the outbox until that
 * machine says that it has stored them. So a relay that loses, repeats or reorders packets only delays mail.
 */
export class Link {
  readonly #machineId: number;
  readonly #options: LinkOptions;
  readonly #work = new Bell();
  readonly #relief = new Bell();
  readonly #retries = new Backoff({ firstMs: 250, longestMs: 30_000 });
  // A probe is an empty packet that asks for an acknowledgment. The relay stores each, so probes to an offline machine
  // must back off.
  readonly #probes = new Backoff({ firstMs: 2000, longestMs: 3_600_000 });
  #probeAt = 0;
  /** Changes each time the outbox is sent again, so that one gap is answered once. */
  #round = crypto.randomUUID();
  /** What the next signal must say; `undefined` if none is due. */
  #owed?: { hello?: true; gapIn?: string; withRoster?: true } = { hello: true, withRoster: true };
  #greetedAt = 0;

  constructor(machine: Machine, options: LinkOptions) {
    this.#machineId = machine.id;
    this.#options = options;
  }

  /** Wakes the send loop, because there may be something new in the outbox. */
  look(): void {
    this.#work.ring();
  }

  /** Tells the other machine who is running here. */
  greet(): void {
    this.#owe({ withRoster: true });
  }

  /** Acts on a packet. Call it inside a write; what it stores is on the disk before anything is acknowledged. */
  receive(packet: Packet): void {
    const { store } = this.#options.relaySession;
    const machine = this.#machine;
    if (machine.revokedAt !== null) return;
    if (packet.received > machine.acked) {
      acknowledge(store, machine.id, packet.received);
      this.#probes.reset();
      this.#postponeProbe();
    }
    if (packet.type === "items") return this.#receiveItems(machine, packet);
    if (packet.roster && packet.at > machine.rosterAt - GREETING_SECONDS) {
      updateMachine(store, machine.id, { roster: JSON.stringify(packet.roster), rosterAt: packet.at, heardAt: now() });
    }
    if (packet.gapIn === this.#round) {
      this.#round = crypto.randomUUID();
      // The other machine may have less than it once acknowledged, if its store was restored from a backup.
      updateMachine(store, machine.id, { relayed: packet.received, acked: packet.received });
      this.look();
    }
    if (packet.hello) {
      this.#probes.reset();
      this.#postponeProbe();
      this.#relief.ring();
      this.greet();
    }
  }

  /** Sends whatever is due, until an abort. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        const isBusy = await this.#sendNext(signal);
        this.#retries.reset();
        this.#report(null);
        if (!isBusy) await this.#work.wait(1000, signal);
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        if (signal.aborted) return;
        this.#report(problemIn(error, this.#machine));
        // A greeting from the other machine shows that it is reachable and ends the wait early, unless the relay sent
        // `Retry-After`.
        const isToldToWait = error instanceof RelayError && error.failure.retryAfterMs !== undefined;
        await (isToldToWait ? new Bell() : this.#relief).wait(retryDelayMs(this.#retries, error), signal);
      }
    }
  }

  get #machine(): Machine {
    return machineById(this.#options.relaySession.store, this.#machineId);
  }

  #receiveItems(machine: Machine, { after, round, items }: Packet & { type: "items" }): void {
    if (after > machine.received) return this.#owe({ gapIn: round });
    let received = machine.received;
    for (const { seq, item } of items) {
      if (seq <= received) continue;
      receiveItem(this.#options.handlers, machine, item);
      received = seq;
    }
    if (received > machine.received) updateMachine(this.#options.relaySession.store, machine.id, { received });
    this.#owe({});
  }

  #owe(more: { gapIn?: string; withRoster?: true }): void {
    this.#owed = { ...this.#owed, ...more };
    this.look();
  }

  async #sendNext(signal: AbortSignal): Promise<boolean> {
    const { store, sealer } = this.#options.relaySession;
    if (this.#machine.ownKey !== sealer.own.key) {
      throw new UserError(`This machine's key has changed since it paired with ${this.#machine.name}: pair them again`);
    }
    if (performance.now() - this.#greetedAt > GREETING_SECONDS * 1000) this.greet();
    if (this.#owed) await this.#signal(signal);
    const machine = this.#machine, round = this.#round;
    const items = nextItems(store, machine);
    if (items.length === 0 && (machine.acked >= machine.relayed || performance.now() < this.#probeAt)) return false;
    const { received, relayed: after } = machine;
    await this.#post("POST /packets", { packet: { type: "items", received, after, round, items }, signal });
    if (items.length > 0) this.#probes.reset();
    this.#postponeProbe();
    store.write(() => {
      const { relayed, pairedAt } = this.#machine;
      const through = items.at(-1)?.seq ?? 0;
      if (round === this.#round && pairedAt === machine.pairedAt && through > relayed) {
        updateMachine(store, machine.id, { relayed: through });
      }
    });
    return true;
  }

  async #signal(signal: AbortSignal): Promise<void> {
    const owed = this.#owed!;
    this.#owed = undefined;
    const { hello, gapIn, withRoster } = owed;
    try {
      const roster = withRoster && this.#options.roster();
      const packet: Packet = { type: "state", received: this.#machine.received, at: now(), hello, gapIn, roster };
      await this.#post("POST /signals", { packet, signal });
      if (withRoster) this.#greetedAt = performance.now();
    } catch (error) {
      this.#owed = { ...owed, ...this.#owed as object | undefined };
      throw error;
    }
  }

  async #post(route: `POST /${string}`, { packet, signal }: { packet: Packet; signal: AbortSignal }): Promise<void> {
    const { client, sealer } = this.#options.relaySession;
    const machine = this.#machine;
    await client.request(route, { body: { to: machine.key, sealed: await sealer.seal(machine, packet) }, signal });
  }

  #postponeProbe(): void {
    this.#probeAt = performance.now() + retryDelayMs(this.#probes);
  }

  #report(problem: string | null): void {
    const { store } = this.#options.relaySession;
    if (this.#machine.problem !== problem) updateMachine(store, this.#machineId, { problem });
  }
}

function problemIn(error: UserError, { name }: Machine): string {
  if (!(error instanceof RelayError) || error.failure.code !== "forbidden") return messageOf(error);
  return `${name} does not take mail from this machine: if it ran \`c2c relay unpair\`, pair the two again`;
}
