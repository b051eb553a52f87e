import { allMachines, type Machine, pairedMachines, pinMachine } from "../../store/machines.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { framesOf } from "../frames.ts";
import { forgetInvitation, openInvitation } from "../invitations.ts";
import { PACKET, QUESTION } from "../packets.ts";
import { PairingCode } from "../pairing_code.ts";
import { MACHINE_FRAME, MAX_TRANSIENT_CHARACTERS, parseFrame, RELAY_ENTRY, type RelayEntry } from "../wire.ts";
import { Link, type LinkOptions } from "./link.ts";
import { adoptUnrouted } from "./outbound.ts";
import { receivePlain } from "./plain_mail.ts";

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

  constructor(options: ConnectionOptions) {
    this.#options = options;
    this.#pairings = this.#currentPairings();
    for (const machine of pairedMachines(options.relaySession.store)) {
      this.#links.set(machine.key, new Link(machine, options));
    }
  }

  /** Looks for new mail. If a machine has been paired or unpaired, it ends, to make way for a new connection. */
  look(): void {
    if (this.#currentPairings() !== this.#pairings) this.#ended.abort();
    for (const link of this.#links.values()) link.look();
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
    await relaySession.enrol(stopping);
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
        if (!sending) onOpen();
        sending ??= [...this.#links.values()].map((link) => link.run(signal).catch(fail));
        const frame = parseFrame(MACHINE_FRAME, text);
        await this.#receive(frame?.deliveries ?? [], fail);
        if (frame?.cursor !== undefined && socket.readyState === WebSocket.OPEN) {
          socket.send(JSON.stringify({ ack: frame.cursor }));
        }
      }
    } finally {
      this.#ended.abort();
      await Promise.all(sending ?? []);
    }
    if (failure) throw failure;
  }

  /** Opens a frame's deliveries, then stores them all in one write. */
  async #receive(deliveries: readonly unknown[], fail: (error: unknown) => void): Promise<void> {
    const { relaySession: { store, sealer }, handlers } = this.#options;
    const steps: (() => void)[] = [];
    for (const delivery of deliveries.filter((delivery) => v.is(RELAY_ENTRY, delivery))) {
      const machine = allMachines(store).find(({ key }) => key === delivery.from);
      if (delivery.type === "pairing") await this.#pair(delivery);
      else if (machine?.revokedAt) continue;
      else if (delivery.type === "plain") steps.push(() => receivePlain(handlers, delivery));
      else if (machine && delivery.type === "question") this.#answer(machine, delivery).catch(fail);
      else if (machine) {
        const packet = parseFrame(PACKET, await sealer.open(machine, delivery.sealed));
        if (packet) steps.push(() => this.#links.get(machine.key)?.receive(packet));
        else store.warn(`Passed over a packet that ${machine.name} did not seal for this machine's key`);
      }
    }
    if (steps.length > 0) store.write(() => steps.forEach((step) => step()));
  }

  async #pair({ id, sealed }: RelayEntry & { type: "pairing" }): Promise<void> {
    const { store, sealer } = this.#options.relaySession;
    const code = openInvitation(store, id);
    const card = code ? await (await PairingCode.parse(code)).open("answer", sealed) : undefined;
    if (!card) return store.warn("Passed over an answer to a pairing code that is expired, used or forged");
    pinMachine(store, { ...card, ownKey: sealer.own.key });
    forgetInvitation(store, id);
    this.look();
  }

  async #answer(machine: Machine, { id, sealed }: RelayEntry & { type: "question" }): Promise<void> {
    const { relaySession: { client, sealer }, answer } = this.#options;
    const question = parseFrame(QUESTION, await sealer.open(machine, sealed));
    if (!question) return;
    const seal = (outcome: object): Promise<string> =>
      sealer.seal(machine, { type: "answer", nonce: question.nonce, ...outcome });
    let reply: string;
    try {
      reply = await seal({ result: await answer(machine, question) });
      if (reply.length > MAX_TRANSIENT_CHARACTERS) {
        throw new UserError("the answer is too large for the relay: ask for less");
      }
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      reply = await seal({ refusal: error.message });
    }
    // The asker is told by the relay if no answer comes.
    await client.request("POST /answers", { body: { id, sealed: reply } }).catch(() => {});
  }

  #currentPairings(): string {
    return pairedMachines(this.#options.relaySession.store).map(({ key, pairedAt }) => `${key} ${pairedAt}`).join();
  }
}
