import { concernsPhone } from "../delivery/status/phone_status.ts";
import { bodyOf } from "../store/bodies.ts";
import { brokerById } from "../store/brokers.ts";
import { unread } from "../store/inbox.ts";
import { type Copy, type Message, SYSTEM, uniqueShortId } from "../store/messages.ts";
import { humanPeer, peerById } from "../store/peers.ts";
import { forwardingOf, type Pairing, saveForwarding, saveShown } from "../store/phone.ts";
import { now, type Store } from "../store/store.ts";
import { sha256Hex } from "../util/hash.ts";
import { basename } from "../util/paths.ts";
import { partsOf } from "./_parts.ts";
import { type Bot, TelegramError } from "./_telegram.ts";

/** A digest of what the phone shows of a message, by which a reply can tell that the store still says the same. */
export function digestOf(store: Store, { messageRow, senderId, fromAlias }: Message): string {
  return sha256Hex(JSON.stringify([senderId !== null, fromAlias, bodyOf(store, messageRow)]));
}

/** Sends the person's unread mail to their phone, in order. It stays unread, since nothing shows that they looked. */
export class Outbound {
  #lastCopyId = 0;

  constructor(readonly store: Store, readonly line: { bot: Bot; pairing: Pairing }) {}

  /** Sends whatever has not gone yet. It is safe to repeat after a failure. */
  async catchUp(): Promise<void> {
    const { store } = this;
    // Each copy is fetched afresh, since it may be read or retracted while the one before it is on its way.
    for (let copy; (copy = unread(store, humanPeer(store).id, this.#lastCopyId).next().value);) {
      if (!copy.ephemeral && concernsPhone(copy, this.line.pairing)) await this.#forward(copy);
      this.#lastCopyId = copy.id;
    }
  }

  async #forward(copy: Copy): Promise<void> {
    const { store, line: { bot, pairing } } = this, { messageId } = copy;
    let { partsSent = 0, sentAt, refusal } = forwardingOf(store, copy) ?? {};
    if (sentAt || refusal) return;
    const body = bodyOf(store, copy.messageRow)!, shown = { messageId, digest: digestOf(store, copy) };
    const parts = partsOf({ heading: headingOf(store, copy), body, id: uniqueShortId(store, messageId) });
    const isQuiet = Boolean(copy.deferred) || !copy.addressed;
    try {
      for (const part of parts.slice(partsSent)) {
        saveShown(
          store,
          await bot.send(pairing.userId, { ...part, disable_notification: isQuiet || partsSent > 0 }),
          shown,
        );
        partsSent++;
        saveForwarding(store, copy, { partsSent, sentAt: partsSent === parts.length ? now() : undefined });
      }
    } catch (error) {
      if (!(error instanceof TelegramError) || error.code) throw error;
      saveForwarding(store, copy, { partsSent, refusal: error.message });
    }
  }
}

function headingOf(store: Store, { fromAlias, senderId, intent, room, isFromScript }: Copy): string {
  if (fromAlias === SYSTEM) return "c2c";
  const repository = senderId === null ? null : brokerById(store, peerById(store, senderId).brokerId).repoPath;
  const place = isFromScript ? " (a script)" : repository ? ` (${basename(repository)})` : "";
  const verb = intent === "ask" || intent === "todo" ? "asks" : intent === "answer" ? "answers" : "writes";
  return `${fromAlias}${place} ${verb}${room === null ? "" : ` in #${room}`}`;
}
