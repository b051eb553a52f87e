import { addressOf } from "../delivery/envelope.ts";
import { firstDue } from "../delivery/policy/due.ts";
import type { PromptOrigin, TurnEvent } from "../delivery/turn/events.ts";
import { factsOf } from "../delivery/turn/facts.ts";
import { type Recipient, type Report, reportEvent } from "../delivery/turn/runner.ts";
import { mayWake } from "../delivery/turn/step.ts";
import { glanceAt, type Viewpoint } from "../delivery/viewpoint.ts";
import { plainLine } from "../operations/mail/inbox.ts";
import { type Peer, peerById } from "../store/peers.ts";
import type { Store } from "../store/store.ts";

/** Mail for a model. An empty batch has no ids. */
export interface MailBatch {
  ids: string[];
  /** For the model. */
  text: string;
  /** The mail without its envelopes, for the person. */
  display: string;
  /** A short line of sender and text for each message, for the person. */
  glance: string;
}

/** Who begins a turn: the person, c2c's `wake` event, or anything else. */
export type Origin = "person" | "wake" | "other";

const ORIGINS: Record<Origin, PromptOrigin> = { person: "person", wake: "pointer", other: "notification" };
const WAKE_REPEAT_MS = 900;

/** Translates what a harness reports into events of the turn machine, and their outcome back. */
export class PluginAdapter {
  readonly #store: Store;
  readonly #peerId: number;
  readonly #recipient: Recipient;
  #lastWakeAt = -Infinity;
  /** The end of a turn that could not be stored yet. A harness reports it only once. */
  #unstoredEnd?: TurnEvent;

  constructor(store: Store, { peerId, limit, viewpoint }: { peerId: number; limit: number; viewpoint: Viewpoint }) {
    this.#store = store;
    this.#peerId = peerId;
    this.#recipient = { maxExtensions: 0, settlesById: true, limit, form: "tool", viewpoint };
  }

  /** Whether to tell the harness now of mail that should wake it. */
  shouldWake(peer: Peer): boolean {
    if (performance.now() < this.#lastWakeAt + WAKE_REPEAT_MS) return false;
    if (!mayWake(peer.turn, factsOf(this.#store, peer))) return false;
    this.#lastWakeAt = performance.now();
    return true;
  }

  /** Begins a turn, and gives the mail for its start. A wake whose mail has gone begins none. */
  turn(origin: Origin, prompt?: string): MailBatch {
    return mailBatchOf(this.report({ type: "prompt", origin: ORIGINS[origin], prompt }));
  }

  /** The mail that may join a running turn. */
  take(): MailBatch {
    this.catchUp();
    const peer = peerById(this.#store, this.#peerId), { state, failure } = peer.turn;
    const hasNothingToDo = state === "working" && !failure && !firstDue(this.#store, peer, "tool");
    return mailBatchOf(hasNothingToDo ? {} : this.report({ type: "tool" }));
  }

  /** Reports the end of a turn. If the store cannot take it now, {@link catchUp} stores it later. */
  endTurn(event: TurnEvent): void {
    this.#unstoredEnd ??= event;
    this.#lastWakeAt = -Infinity;
    this.catchUp();
  }

  /** Stores the end of the last turn, if that is still to do. */
  catchUp(): void {
    if (this.#unstoredEnd) reportEvent(this.#store, this.#peerId, this.#unstoredEnd, this.#recipient);
    this.#unstoredEnd = undefined;
  }

  /** Reports an event, after storing the end of the last turn if that is still to do. */
  report(event: TurnEvent): Report {
    this.catchUp();
    return reportEvent(this.#store, this.#peerId, event, this.#recipient);
  }
}

function mailBatchOf({ batch }: Pick<Report, "batch">): MailBatch {
  const { copies = [], text = "", items = [] } = batch ?? {};
  const lines = items.map(({ copy, body }) =>
    plainLine({ from_alias: copy.fromAlias, to_alias: addressOf(copy), content: body }, { form: "tool" })
  );
  const again = items.length < copies.length ? ["(the mail above, again)"] : [];
  return {
    ids: copies.map(({ messageId }) => messageId),
    text,
    display: [...again, ...lines].join("\n"),
    glance: [...again, glanceAt(items)].join("\n").trimEnd(),
  };
}
