import { remindOfAsks } from "../coordination/open_work.ts";
import type { Batch } from "../delivery/batch.ts";
import { addressOf } from "../delivery/envelope.ts";
import { firstDue, spendWake } from "../delivery/policy/due.ts";
import { captureEnd, captureStart } from "../delivery/turn/capture.ts";
import { beginTurn, creditPrompt, endTurn, handOver, takeBackHanded, textOf } from "../delivery/turn/turns.ts";
import { plainLine } from "../operations/mail/inbox.ts";
import { heldByAgent, settleShown } from "../store/inbox.ts";
import { type Peer, peerById, updatePeer } from "../store/peers.ts";
import { settingsFor } from "../store/settings.ts";
import type { Store } from "../store/store.ts";

/** Mail for a model. An empty one has no ids. */
export interface MailBatch {
  ids: string[];
  /** For the model. */
  text: string;
  /** The same without its wrapping, for the person. */
  display: string;
}

/** Who begins a turn: the person, c2c's `wake` event, or anything else. */
export type Origin = "person" | "wake" | "other";

const EMPTY: MailBatch = { ids: [], text: "", display: "" };
const WAKE_REPEAT_MS = 900;
const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 600_000;

/** Takes one peer's mail through the turns that its harness reports. */
export class PluginAdapter {
  readonly #store: Store;
  readonly #peerId: number;
  readonly #limit: number;
  /** Turns in a row that ended with mail unsettled. */
  #failures = 0;
  #quietUntil = 0;
  /** The end of a turn that the store could not take. A harness reports it only once. */
  #owedIdle?: { answer?: string };

  constructor(store: Store, { peerId, limit }: { peerId: number; limit: number }) {
    this.#store = store;
    this.#peerId = peerId;
    this.#limit = limit;
  }

  /** Whether to tell an idle harness now of mail that should wake it. */
  shouldWake(): boolean {
    if (performance.now() < this.#quietUntil) return false;
    this.#quietUntil = performance.now() + WAKE_REPEAT_MS;
    return true;
  }

  /** Begins a turn, and gives the mail for its start. A wake whose mail has gone begins none. */
  turn(origin: Origin, prompt?: string): MailBatch {
    const store = this.#store;
    return this.#write((peer) => {
      if (origin === "wake") {
        const cause = peer.busy ? undefined : firstDue(store, peer, "idle");
        if (!cause) return EMPTY;
        beginTurn(store, peer, { origin: "pointer" });
        spendWake(store, peer, cause);
        this.#capture(peer, () => captureStart(store, peer, { origin: "pointer" }));
        return this.#handOver("turn");
      }
      if (origin === "person") creditPrompt(store, peer);
      const turn = { origin: origin === "person" ? "person" : "notification", prompt } as const;
      // A prompt that joins a running turn must leave what is in flight there.
      if (!peer.busy) beginTurn(store, peer, turn);
      if (!peer.busy || origin === "person") this.#capture(peer, () => captureStart(store, peer, turn));
      return this.#handOver("turn");
    });
  }

  /** The mail that may join a running turn. */
  take(): MailBatch {
    this.catchUp();
    const peer = peerById(this.#store, this.#peerId);
    if (peer.busy && !firstDue(this.#store, peer, "tool")) return EMPTY; // With no write.
    return this.#write(() => {
      updatePeer(this.#store, peer.id, { busy: true });
      return this.#handOver("tool");
    });
  }

  /** Settles those of `ids` that the harness holds, and says which they were. */
  settle(ids: readonly string[]): string[] {
    const wanted = new Set(ids);
    return this.#write((peer) => {
      const copies = heldByAgent(this.#store, peer.id).filter(({ messageId }) => wanted.has(messageId));
      settleShown(this.#store, copies);
      return copies.map(({ messageId }) => messageId);
    });
  }

  /** Ends the turn. What it left unsettled is offered again, ever more slowly, since the harness may be unable. */
  idle(answer?: string): void {
    this.#owedIdle = { answer };
    this.catchUp();
  }

  /** Records the end of the last turn, if that is still to do. */
  catchUp(): void {
    if (!this.#owedIdle) return;
    const { answer } = this.#owedIdle;
    this.#store.write(() => {
      const peer = peerById(this.#store, this.#peerId);
      const hasFailed = heldByAgent(this.#store, peer.id).length > 0;
      if (!peer.busy && !hasFailed) return;
      const pause = hasFailed ? Math.min(FIRST_PAUSE_MS * 2 ** this.#failures, LONGEST_PAUSE_MS) : 0;
      this.#failures = hasFailed ? this.#failures + 1 : 0;
      this.#quietUntil = performance.now() + pause;
      takeBackHanded(this.#store, peer);
      if (!hasFailed) remindOfAsks(this.#store, peer, "tool");
      endTurn(this.#store, peer);
      this.#capture(peer, () => captureEnd(this.#store, peer, answer));
    });
    this.#owedIdle = undefined;
  }

  /** Records why the harness cannot start a turn, or that it can again. */
  setObstacle(reason?: string): void {
    updatePeer(this.#store, this.#peerId, { wakeObstacle: reason ?? null });
  }

  #capture(peer: Peer, record: () => void): void {
    if (settingsFor(this.#store, peer.id).captureTurns) this.#store.afterCommit(record);
  }

  #handOver(moment: "turn" | "tool"): MailBatch {
    const peer = peerById(this.#store, this.#peerId);
    return mailBatchOf(handOver(this.#store, peer, { moment, limit: this.#limit, form: "tool" }));
  }

  #write<Result>(work: (peer: Peer) => Result): Result {
    this.catchUp();
    return this.#store.write(() => work(peerById(this.#store, this.#peerId)));
  }
}

function mailBatchOf(batch: Batch): MailBatch {
  return {
    ids: batch.items.map(({ copy }) => copy.messageId),
    text: textOf(batch) ?? "",
    display: batch.items.map(({ copy, body }) =>
      plainLine({ from_alias: copy.fromAlias, to_alias: addressOf(copy), content: body }, "tool")
    ).join("\n"),
  };
}
