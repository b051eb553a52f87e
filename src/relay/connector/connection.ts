import { endRoomsWith } from "../../coordination/room_endings.ts";
import { allMachines, type Machine, pairedMachines, pinMachine } from "../../store/machines.ts";
import type { Store } from "../../store/store.ts";
import { Bell } from "../../util/bell.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { sleep } from "../../util/wait.ts";
import { RelayError } from "../client.ts";
import { framesOf } from "../frames.ts";
import { forgetInvitation, openInvitation } from "../invitations.ts";
import { PACKET, QUESTION } from "../packets.ts";
import { PairingCode } from "../pairing_code.ts";
import { MACHINE_FRAME, parseFrame, type PlainEntry, RELAY_ENTRY, type RelayEntry } from "../wire.ts";
import { Link, type LinkOptions } from "./link.ts";
import { adoptUnrouted } from "./outbound.ts";
import { receivePlain, returnPlain } from "./plain_mail.ts";
import { DuplicateKey, Presence } from "./presence.ts";
import { briefRoster, isDueToSize } from "./size_trouble.ts";

const ENROL_MS = 5000;
const TURN_MS = 200;
// SQLite has no queue for its write lock: a writer that waits gets it only by trying while it is free.
const MS_BETWEEN_TURNS = 120;

/** What a connection works with. */
export interface ConnectionOptions extends LinkOptions {
  /** Answers a machine's question, or throws a UserError. */
  answer(machine: Machine, question: { topic: string; request?: unknown }): Promise<unknown>;
  /** Called when the first frame arrives, which shows that the connection works. */
  onOpen(): void;
}

/** One socket to the relay, and a link to each machine that is paired when it opens. */
export class Connection {
  readonly #options: ConnectionOptions;
  readonly #links = new Map<string, Link>();
  readonly #ended = new AbortController();
  readonly #pairings: string;
  readonly #presence: Presence;
  readonly #changed = new Bell();
  /** What the relay was last told; `undefined` while it has had no room for the enrolment. */
  #enrolment?: { isFull: boolean };

  constructor(options: ConnectionOptions) {
    this.#options = options;
    this.#pairings = this.#currentPairings();
    this.#presence = new Presence(options.relaySession);
    for (const machine of pairedMachines(options.relaySession.store)) {
      this.#links.set(machine.key, new Link(machine, options));
    }
  }

  /** Looks for new mail. If a machine has been paired or unpaired, it ends, to make way for a new connection. */
  look(): void {
    if (this.#currentPairings() !== this.#pairings) this.#ended.abort();
    for (const link of this.#links.values()) link.look();
    this.#changed.ring();
  }

  /** Tells every machine who is running here. */
  greet(): void {
    for (const link of this.#links.values()) link.greet();
  }

  /** Carries mail until an abort or a change of pairings. It throws if the relay or the store fails. */
  async run(stopping: AbortSignal): Promise<void> {
    const { relaySession, onOpen } = this.#options;
    const signal = AbortSignal.any([stopping, this.#ended.signal]);
    for (const machine of pairedMachines(relaySession.store)) adoptUnrouted(relaySession.store, machine);
    await this.#enrol(stopping);
    const cancel = new AbortController();
    const socket = await relaySession.client.socket("/ws/machine");
    let sending: Promise<unknown>[] | undefined, failure: unknown;
    const fail = (error: unknown): void => {
      failure ??= error;
      this.#ended.abort();
    };
    try {
      for await (const text of framesOf(socket, { client: relaySession.client, signal })) {
        // Sending starts only after the first frame. Before that the relay is not yet forwarding to this socket, so the
        // answer to a greeting would be lost.
        if (!sending) {
          onOpen();
          await this.#presence.announce(signal);
          const links = [...this.#links.values()].map((link) =>
            link.run(signal, AbortSignal.any([stopping, cancel.signal]))
          );
          sending = [...links, this.#keepEnrolled(signal)].map((task) => task.catch(fail));
        }
        const frame = parseFrame(MACHINE_FRAME, text);
        await this.#receive(frame?.deliveries ?? [], { fail, signal });
        if (frame?.cursor !== undefined && socket.readyState === WebSocket.OPEN) {
          socket.send(JSON.stringify({ ack: frame.cursor }));
        }
      }
    } catch (error) {
      if (!signal.aborted || !(error instanceof RelayError)) failure = error;
    }
    this.#ended.abort();
    // A duplicate gives back the mail that the relay has not taken, so it must learn how its last request ends.
    if (!(failure instanceof DuplicateKey)) cancel.abort();
    await Promise.all(sending ?? []);
    if (failure) throw failure;
  }

  async #enrol(signal: AbortSignal): Promise<void> {
    const { relaySession } = this.#options, { isFull } = relaySession;
    if (await relaySession.enrolIfRoom(signal)) this.#enrolment = { isFull };
  }

  async #keepEnrolled(signal: AbortSignal): Promise<void> {
    for (;;) {
      await this.#changed.wait(ENROL_MS, signal);
      if (signal.aborted) return;
      if (this.#enrolment?.isFull === this.#options.relaySession.isFull) continue;
      await this.#enrol(signal).catch((error) => {
        if (!signal.aborted) throw error;
      });
    }
  }

  /** Opens a frame's deliveries, then stores the packets. */
  async #receive(
    deliveries: readonly unknown[],
    { fail, signal }: { fail(error: unknown): void; signal: AbortSignal },
  ): Promise<void> {
    const { relaySession, handlers } = this.#options, { store, sealer } = relaySession;
    const steps: (() => void)[] = [], plain: PlainEntry[] = [];
    for (const delivery of deliveries.filter((delivery) => v.is(RELAY_ENTRY, delivery))) {
      const machine = allMachines(store).find(({ key }) => key === delivery.from);
      if (delivery.type === "pairing") await this.#pair(delivery);
      else if (machine?.revokedAt) continue;
      else if (delivery.type === "plain") plain.push(delivery);
      else if (delivery.from === sealer.own.key) await this.#presence.hear(delivery.sealed, signal);
      else if (machine && delivery.type === "question") this.#answer(machine, delivery).catch(fail);
      else if (machine) {
        const packet = parseFrame(PACKET, await sealer.open(machine, delivery.sealed));
        if (packet) steps.push(() => this.#links.get(machine.key)?.receive(packet, machine));
        else store.warn(`Passed over a packet that ${machine.name} did not seal for this machine's key`);
      }
    }
    await writeInTurns(store, steps);
    if (plain.length === 0) return;
    for (const refused of store.write(() => receivePlain(handlers, plain))) await returnPlain(relaySession, refused);
    this.#changed.ring();
  }

  async #pair({ id, sealed }: RelayEntry & { type: "pairing" }): Promise<void> {
    const { store, sealer } = this.#options.relaySession;
    const code = openInvitation(store, id);
    const card = code ? await (await PairingCode.parse(code)).open("answer", sealed) : undefined;
    if (!card) return store.warn("Passed over an answer to a pairing code that is expired, used or forged");
    store.write(() => endRoomsWith(store, pinMachine(store, { ...card, ownKey: sealer.own.key })));
    forgetInvitation(store, id);
    this.look();
  }

  async #answer(machine: Machine, { id, sealed }: RelayEntry & { type: "question" }): Promise<void> {
    const { relaySession: { client, sealer }, answer } = this.#options;
    const question = parseFrame(QUESTION, await sealer.open(machine, sealed));
    if (!question) return;
    const reply = async (outcome: object): Promise<void> => {
      const sealed = await sealer.seal(machine, { type: "answer", nonce: question.nonce, ...outcome });
      await client.request("POST /answers", { body: { id, sealed } });
    };
    let outcome: object;
    try {
      outcome = { result: await answer(machine, question) };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      outcome = { refusal: error.message };
    }
    await reply(outcome).catch((error) => {
      if (isDueToSize(error, outcome) === "no") return;
      if (question.topic === "roster") return reply({ result: briefRoster(this.#options.roster()) });
      return reply({ refusal: "the answer is too large for the relay: ask for less" });
    }).catch(() => {}); // The asker is told by the relay if no answer comes.
  }

  #currentPairings(): string {
    return pairedMachines(this.#options.relaySession.store).map(({ key, pairedAt }) => `${key} ${pairedAt}`).join();
  }
}

/** Does `steps` in as few writes as leave other processes a turn, so that a long backlog locks out no hook or send. */
async function writeInTurns(store: Store, steps: (() => void)[]): Promise<void> {
  while (steps.length > 0) {
    const isTurnOver = store.write(() => {
      const end = performance.now() + TURN_MS;
      while (steps.length > 0 && performance.now() < end) steps.shift()!();
      return performance.now() >= end;
    });
    if (isTurnOver) await sleep(MS_BETWEEN_TURNS);
  }
}
