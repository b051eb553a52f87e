import { endRoomsWith } from "../../coordination/room_endings.ts";
import { GREETING_SECONDS } from "../../delivery/status/connector_status.ts";
import { type Machine, machineById, type RosterEntry, updateMachine } from "../../store/machines.ts";
import { acknowledge } from "../../store/outbox.ts";
import { firstSeq, renumber } from "../../store/outbox_repair.ts";
import { now } from "../../store/store.ts";
import { Backoff } from "../../util/backoff.ts";
import { Bell } from "../../util/bell.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { RelayError } from "../client.ts";
import type { Packet } from "../packets.ts";
import { retryDelayMs } from "../retry.ts";
import type { PeerKeys } from "../sealing.ts";
import type { RelaySession } from "../session.ts";
import { giveBack, giveBackRoomItems } from "./give_back.ts";
import { type InboundHandlers, receiveItem } from "./inbound.ts";
import { nextItems, type NumberedItem } from "./outbound.ts";
import { briefRoster, isDueToSize } from "./size_trouble.ts";

/** What a link works with. */
export interface LinkOptions {
  relaySession: RelaySession;
  handlers: InboundHandlers;
  roster(): RosterEntry[];
}

const STATE_WAIT_MS = 1000;
// A message comes back once the relay has refused it this often, and taken an empty packet right after each time.
const MAX_REFUSALS = 4;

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
  /** A backlog waits until then for the other machine's state, which may show that it needs new numbers. */
  #backlogAt: number;
  /** Items up to this number go one to a packet, to find the one that is too large. */
  #singlyThrough = 0;
  #refusals = 0;

  constructor(machine: Machine, options: LinkOptions) {
    this.#machineId = machine.id;
    this.#options = options;
    this.#backlogAt = firstSeq(options.relaySession.store, machine.id) ? performance.now() + STATE_WAIT_MS : 0;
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
  receive(packet: Packet, { key, sealKey }: PeerKeys): void {
    const { store } = this.#options.relaySession;
    // A grant belongs to the keys that opened the packet, whatever the store says by now.
    const machine = { ...this.#machine, key, sealKey };
    if (machine.revokedAt !== null) return;
    if (packet.received > machine.acked) {
      if (!packet.knowsRooms) giveBackRoomItems(this.#options.handlers, machine, packet.received);
      this.#acknowledge(packet.received);
    }
    if (packet.type === "items") return this.#receiveItems(machine, packet);
    this.#backlogAt = 0;
    this.look();
    // An older roster counts too if none has come lately, as after a clock has gone back.
    const isOverdue = Math.abs(now() - (machine.heardAt ?? 0)) > GREETING_SECONDS;
    if (packet.roster && (isOverdue || packet.at > machine.rosterAt - GREETING_SECONDS)) {
      updateMachine(store, machine.id, { roster: JSON.stringify(packet.roster), rosterAt: packet.at, heardAt: now() });
    }
    if (packet.gapIn === this.#round) {
      this.#round = crypto.randomUUID();
      // The other machine may have less than it once acknowledged, if its store was restored from a backup.
      updateMachine(store, machine.id, { relayed: packet.received, acked: packet.received });
    }
    if (packet.hello) {
      this.#probes.reset();
      this.#postponeProbe();
      this.#relief.ring();
      this.greet();
    }
  }

  /** Sends whatever is due, until an abort. A request that is under way is cut short only by `cancel`. */
  async run(signal: AbortSignal, cancel: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        const isBusy = await this.#sendNext(cancel);
        this.#retries.reset();
        this.#report(null);
        if (!isBusy) await this.#work.wait(1000, signal);
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        if (signal.aborted) return;
        this.#report(problemIn(error, this.#machine));
        if (error instanceof RelayError && error.failure.code === "revoked") this.#endRooms();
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

  /**
   * A number that this store never gave to an item came from a copy of the store, or from the store itself before it
   * was restored. It says nothing of the items here, so they are sent again with numbers above it.
   */
  #acknowledge(through: number): void {
    const { store } = this.#options.relaySession, id = this.#machineId;
    if (firstSeq(store, id, through) !== through && (firstSeq(store, id) ?? Infinity) < through) {
      renumber(store, id, through);
      updateMachine(store, id, { relayed: through });
      this.#round = crypto.randomUUID();
      this.look();
    }
    acknowledge(store, id, through);
    this.#probes.reset();
    this.#postponeProbe();
    // The other machine has made room on the relay.
    this.#retries.reset();
    this.#relief.ring();
  }

  #receiveItems(machine: Machine, { after, round, items }: Packet & { type: "items" }): void {
    // New items must follow on from the last one stored. Those from a copy of the other store may skip over it.
    const numbers = [after, ...items.map(({ seq }) => seq)];
    if (numbers.at(-1)! > machine.received && !numbers.includes(machine.received)) return this.#owe({ gapIn: round });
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
    if (performance.now() < this.#backlogAt) return false;
    const machine = this.#machine, round = this.#round;
    const items = nextItems(store, machine);
    if (items[0] && items[0].seq <= this.#singlyThrough) items.length = 1;
    if (items.length === 0 && (machine.acked >= machine.relayed || performance.now() < this.#probeAt)) return false;
    const { received, relayed: after } = machine;
    const send = (items: NumberedItem[]): Promise<void> =>
      this.#post("POST /packets", { packet: { type: "items", received, after, round, items }, signal });
    try {
      await send(items);
    } catch (error) {
      if (await this.#makeWay(error, { items, probe: () => send([]) })) return true;
      throw error;
    }
    this.#refusals = 0;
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

  /** If the size of a packet is why it failed, splits it or gives its one message back, and gives true. */
  async #makeWay(
    error: unknown,
    { items, probe }: { items: NumberedItem[]; probe(): Promise<void> },
  ): Promise<boolean> {
    const machine = this.#machine, verdict = isDueToSize(error, items), refusals = this.#refusals + 1;
    this.#refusals = 0;
    if (verdict === "no" || !(error instanceof RelayError)) return false;
    // There will be room once the other machine collects what it has been sent.
    if (error.failure.code === "storage_full" && machine.acked < machine.relayed) return false;
    if (verdict === "perhaps") await probe();
    if (items.length > 1) {
      this.#singlyThrough = items.at(-1)!.seq;
      return true;
    }
    if (!items[0]?.item || !("body" in items[0].item)) return false;
    if (verdict === "perhaps" && refusals < MAX_REFUSALS) {
      this.#refusals = refusals;
      return false;
    }
    const reason = "it is too large for the relay, which takes smaller mail. " +
      `Send it in shorter messages, or ask whoever runs the relay to upgrade c2c and check its limits (${error.message})`;
    giveBack(this.#options.handlers, items[0], { machine, reason });
    return true;
  }

  async #signal(signal: AbortSignal): Promise<void> {
    const owed = this.#owed!;
    this.#owed = undefined;
    const { hello, gapIn, withRoster } = owed;
    try {
      const roster = withRoster && this.#options.roster();
      const packet: Packet = { type: "state", received: this.#machine.received, at: now(), hello, gapIn, roster };
      await this.#post("POST /signals", { packet, signal }).catch((error) => {
        if (!roster || isDueToSize(error, roster) === "no") throw error;
        return this.#post("POST /signals", { packet: { ...packet, roster: briefRoster(roster) }, signal });
      });
      if (withRoster) this.#greetedAt = performance.now();
    } catch (error) {
      this.#owed = { ...owed, ...this.#owed as object | undefined };
      throw error;
    }
  }

  async #post(route: `POST /${string}`, { packet, signal }: { packet: Packet; signal: AbortSignal }): Promise<void> {
    const { client, sealer } = this.#options.relaySession;
    const machine = this.#machine;
    const sealed = await sealer.seal(machine, { ...packet, knowsRooms: true });
    await client.request(route, { body: { to: machine.key, sealed }, signal });
  }

  /** A machine that has ended the pairing can no longer say that it has ended the memberships too. */
  #endRooms(): void {
    endRoomsWith(this.#options.relaySession.store, this.#machine);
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
  const code = error instanceof RelayError ? error.failure.code : undefined;
  if (code === "revoked") {
    return `${name} does not take mail from this machine: it ran \`c2c relay unpair\`, so pair the two again`;
  }
  if (code !== "forbidden") return messageOf(error);
  return `The relay has no record that ${name} takes mail from this machine: switch ${name} on, and run ` +
    "`c2c doctor --relay` there";
}
