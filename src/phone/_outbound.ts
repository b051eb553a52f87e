import { tellOfRetraction } from "../coordination/retraction_notice.ts";
import { retryWhileUnavailable } from "../delivery/receiver/outage.ts";
import { concernsPhone } from "../delivery/status/phone_status.ts";
import { bodyOf } from "../store/bodies.ts";
import { brokerById } from "../store/brokers.ts";
import { markHandedOver, unread } from "../store/inbox.ts";
import { type Copy, copyOf, type Message, messageById, SYSTEM, uniqueShortId } from "../store/messages.ts";
import { humanPeer, peerById } from "../store/peers.ts";
import {
  forgetQuestion,
  forwardingOf,
  isShownOpen,
  type OpenQuestion,
  openQuestions,
  type Pairing,
  saveForwarding,
  saveQuestion,
  saveShown,
} from "../store/phone.ts";
import { now, type Store } from "../store/store.ts";
import { messageOf } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import { basename } from "../util/paths.ts";
import { describeFate, isQuestion } from "./_fate.ts";
import { partsOf } from "./_parts.ts";
import { type Bot, replyingTo, unlessRefusal } from "./_telegram.ts";
import { inChatWords } from "./_wording.ts";

/** A digest of what the phone shows of a message, by which a reply can tell that the store still says the same. */
export function digestOf(store: Store, { messageRow, senderId, fromAlias }: Message): string {
  return sha256Hex(JSON.stringify([senderId !== null, fromAlias, bodyOf(store, messageRow)]));
}

/** Sends the person's unread mail to their phone, in order, and says when an ask that is there has been closed. */
export class Outbound {
  #lastCopyId = 0;

  constructor(readonly store: Store, readonly line: { bot: Bot; pairing: Pairing; signal: AbortSignal }) {}

  /** Sends whatever has not gone yet. It is safe to repeat after a failure. */
  async catchUp(): Promise<void> {
    const { store } = this;
    // These are found first, so that any notice of how one has ended is among the mail, and the person is told once.
    const closed = openQuestions(store).filter(({ messageId }) => fateOfId(store, messageId));
    // Each copy is fetched afresh, since it may be read or retracted while the one before it is on its way.
    for (let copy; (copy = unread(store, humanPeer(store).id, this.#lastCopyId).next().value);) {
      if (!copy.ephemeral && concernsPhone(copy, this.line.pairing)) await this.#forward(copy);
      this.#lastCopyId = copy.id;
    }
    for (const question of closed) await this.#close(question);
  }

  async #forward(copy: Copy): Promise<void> {
    const { store, line: { bot, pairing, signal } } = this, { messageId, replyTo } = copy;
    let progress = forwardingOf(store, copy) ?? { partsSent: 0 };
    if (progress.sentAt || progress.refusal) return;
    const isNotice = copy.fromAlias === SYSTEM, body = bodyOf(store, copy.messageRow)!;
    const shown = { messageId, digest: digestOf(store, copy) }, id = uniqueShortId(store, messageId);
    const parts = partsOf({ heading: headingOf(store, copy), body: isNotice ? inChatWords(body) : body, id });
    const isQuiet = Boolean(copy.deferred) || !copy.addressed, thread = replyingTo(chatIdOfParent(store, copy));
    try {
      for (const { isCut, ...part } of parts.slice(progress.partsSent)) {
        const disable_notification = isQuiet || progress.partsSent > 0, partsSent = progress.partsSent + 1;
        const chatId = await bot.send(pairing.userId, { ...part, ...thread, disable_notification });
        progress = { partsSent, lastChatId: chatId, isCut, sentAt: partsSent === parts.length ? now() : undefined };
        // If a locked store or a full disk ended this, every retry would show the part again.
        await retryWhileUnavailable(() => {
          saveShown(store, chatId, shown);
          if (isQuestion(copy)) saveQuestion(store, { messageId, chatId });
          if (isNotice && replyTo !== null && fateOfId(store, replyTo)) forgetQuestion(store, replyTo);
          if (partsSent === 1) handOver(store, copy);
          saveForwarding(store, copy, progress);
        }, () => signal.aborted);
      }
    } catch (error) {
      unlessRefusal(error);
      saveForwarding(store, copy, { ...progress, refusal: messageOf(error) });
    }
  }

  async #close({ messageId, chatId }: OpenQuestion): Promise<void> {
    const { store, line: { bot, pairing } } = this, text = fateOfId(store, messageId);
    if (!text || !isShownOpen(store, messageId)) return;
    await bot.send(pairing.userId, { text, ...replyingTo(chatId), disable_notification: true }).catch(unlessRefusal);
    forgetQuestion(store, messageId);
  }
}

/** Records that the phone shows a copy. One that was retracted on its way there has had no notice yet. */
function handOver(store: Store, copy: Copy): void {
  store.write(() => {
    if (markHandedOver(store, copy)) return;
    const latest = copyOf(store, copy, copy.peerId);
    if (latest?.ending === "retracted" && latest.attempts === 0) tellOfRetraction(store, latest);
  });
}

function fateOfId(store: Store, messageId: string): string | undefined {
  const message = messageById(store, messageId);
  return message ? describeFate(store, message) : "That ask is no longer in c2c's store.";
}

function chatIdOfParent(store: Store, { replyTo, peerId }: Copy): number | undefined {
  const parent = replyTo === null ? undefined : messageById(store, replyTo);
  const copy = parent && copyOf(store, parent, peerId);
  return copy && forwardingOf(store, copy)?.lastChatId;
}

function headingOf(store: Store, { fromAlias, senderId, intent, room, isFromScript }: Copy): string {
  if (fromAlias === SYSTEM) return "c2c";
  const repository = senderId === null ? null : brokerById(store, peerById(store, senderId).brokerId).repoPath;
  const place = isFromScript ? " (a script)" : repository ? ` (${basename(repository)})` : "";
  const verb = intent === "ask" || intent === "todo" ? "asks" : intent === "answer" ? "answers" : "writes";
  return `${fromAlias}${place} ${verb}${room === null ? "" : ` in #${room}`}`;
}
