import { startListening } from "../delivery/listening.ts";
import { conditionsOf, decisionOn, spendWake } from "../delivery/policy/due.ts";
import { isDue } from "../delivery/policy/policy.ts";
import { take } from "../delivery/take.ts";
import { senderFilter } from "../identity/addressing.ts";
import type { Context } from "../identity/context.ts";
import { bodyOf } from "../store/bodies.ts";
import { brokerById } from "../store/brokers.ts";
import { collectUpstreamMail } from "../store/doorbell.ts";
import { available, isHanded, unread } from "../store/inbox.ts";
import { copiesAfter, copiesOf, type Copy, isVoid } from "../store/messages.ts";
import { type Peer, peerById } from "../store/peers.ts";
import { now } from "../store/store.ts";

/** Which mail to follow. */
export interface FollowOptions {
  /** The peer whose mail to follow. Without a peer, only the mail that `everyone` selects is shown. */
  peer?: Peer;
  /** Also the mail of everyone else in this broker. */
  everyone?: { brokerId: number; includeOwnSends: boolean };
  from?: string;
  /** Only mail that should start a turn. Each burst then counts as a wake. */
  wakeOnly: boolean;
  /** Take the mail, and not only look at it. */
  drain: boolean;
  /** The reader may truncate long lines, so draining withholds the bodies of ephemeral messages. */
  mayBeCut?: boolean;
  /** Where an earlier follower left off. */
  place?: FollowerPlace;
}

/** How far a follower has read. It is handed to the new process when c2c is upgraded. */
export interface FollowerPlace {
  cursor: number;
  /** The copies that it has shown, of which some may have been read since. */
  shown: number[];
}

/** A message that a follower has not shown before. */
export interface MonitoredMessage {
  copy: Copy;
  body: string;
  /** `body` is only a preview of the message. */
  isPreview?: boolean;
}

const CHARACTERS_PER_DRAIN = 8 * 1024 * 1024;
// More than an inbox holds, and few enough for the one variable in which a successor is given them.
const IDS_WORTH_PRUNING = 12_000;

/** Gives each message once: first what is waiting, then what arrives, even if a hook has taken it meanwhile. */
export class Follower {
  readonly #startedAt: number;
  #cursor: number;
  #shown: Set<number>;
  #lastConditions = "";
  #lastOverheard = 0;

  constructor(readonly call: Context, readonly options: FollowOptions) {
    this.#cursor = options.place?.cursor ?? call.store.latestCopyId();
    this.#startedAt = options.place ? 0 : now();
    this.#shown = new Set(options.place?.shown);
    if (options.peer) startListening(call.store, options.peer);
  }

  /** It does not read the store, which the newer c2c may have migrated by now. */
  get place(): FollowerPlace {
    return { cursor: this.#cursor, shown: [...this.#shown] };
  }

  /** The next mail to show; call it until it gives none. With `drain`, finish the reply after each batch. */
  next(): MonitoredMessage[] {
    const { store } = this.call;
    const { wakeOnly, drain, from, mayBeCut } = this.options;
    if (this.options.peer) collectUpstreamMail(store, this.options.peer.id);
    const peer = this.options.peer && peerById(store, this.options.peer.id);
    const conditions = peer && conditionsOf(store, peer);
    const isFromSender = senderFilter(store, from, peer?.brokerId ?? this.options.everyone?.brokerId ?? 0);
    const isWanted = (copy: Copy): boolean => {
      if ((copy.ending !== null && copy.ending !== "seen") || isVoid(copy)) return false;
      if (!isFromSender(copy)) return false;
      if (copy.seenAt !== null && copy.seenAt < this.#startedAt) return false; // A restore has added old history.
      if (copy.peerId !== peer?.id) return this.#isOverheard(copy);
      return isDue(decisionOn(copy, conditions!).verdict, wakeOnly ? "idle" : "turn");
    };

    const messages: MonitoredMessage[] = [];
    if (peer && drain) {
      const copies = (): Iterable<Copy> => available(store, peer.id).filter(isWanted);
      const batch = { limit: CHARACTERS_PER_DRAIN, withholdsEphemeral: mayBeCut, copies };
      messages.push(...take(this.call, peer, { ...batch, render: ({ body }) => body }).items);
    }
    // Waiting mail is looked at again only when something has changed that may let it through.
    const situation = JSON.stringify([conditions, peer?.alias]);
    const waiting = peer && !drain && situation !== this.#lastConditions ? [...unread(store, peer.id)] : [];
    this.#lastConditions = situation;
    for (const copy of [...waiting, ...this.#arrivals()]) {
      const isOwn = copy.peerId === peer?.id;
      if ((isOwn && drain) || this.#shown.has(copy.id) || !isWanted(copy)) continue;
      if (isOwn && wakeOnly && copy.attempts > 0 && (isHanded(copy) || copy.seenAt)) continue; // The agent has it.
      const body = bodyOf(store, copy.messageRow);
      if (body !== undefined) messages.push({ copy, body });
      if (isOwn) this.#shown.add(copy.id);
    }

    const cause = messages.find(({ copy }) => copy.peerId === peer?.id)?.copy;
    if (wakeOnly && cause) spendWake(store, peer!, cause);
    if (this.#shown.size > IDS_WORTH_PRUNING) this.#shown = this.#shownAndUnread();
    return messages;
  }

  #shownAndUnread(): Set<number> {
    const { peer } = this.options;
    return this.#shown.intersection(new Set(peer && unread(this.call.store, peer.id).map(({ id }) => id)));
  }

  *#arrivals(): Generator<Copy> {
    for (let page; (page = copiesAfter(this.call.store, this.#cursor)).length > 0;) {
      this.#cursor = page.at(-1)!.id;
      yield* page;
    }
  }

  /**
   * Whether to show a copy of another peer's mail. A post or a broadcast has many consecutive copies, and at most one
   * is shown.
   */
  #isOverheard(copy: Copy): boolean {
    const { everyone, peer } = this.options;
    if (!everyone || copy.topic !== null || copy.ephemeral) return false;
    if (copy.brokerId !== brokerById(this.call.store, everyone.brokerId).id) return false;
    if (copy.senderId === peer?.id && !everyone.includeOwnSends) return false;
    if (copy.messageRow === this.#lastOverheard) return false;
    this.#lastOverheard = copy.messageRow;
    return copy.kind === "direct" || !copiesOf(this.call.store, copy).some(({ peerId }) => peerId === peer?.id);
  }
}
