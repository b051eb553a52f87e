import { encodeBody, MAX_BODY_BYTES } from "../../store/bodies.ts";
import { unreadFromStrangers } from "../../store/inbox.ts";
import { withoutHost } from "../../store/machines.ts";
import { isInboxFull, post } from "../../store/mail.ts";
import { messageById } from "../../store/messages.ts";
import { addressedTo } from "../../store/notices.ts";
import { humanPeer } from "../../store/peers.ts";
import { digest } from "../digest.ts";
import type { PlainMessage } from "../wire.ts";
import { type InboundHandlers, recipientOf } from "./inbound.ts";

/** How much unread mail from unpaired keys one peer may have. Strangers must not be able to fill its inbox. */
export const MAX_UNREAD_FROM_STRANGERS = 1000;

/** Stores mail from an unpaired sender. It is marked `unpaired`, so the delivery policy lets it wake nobody. */
export function receivePlain(
  handlers: InboundHandlers,
  { from, message }: { from: string | null; message: PlainMessage },
): void {
  const { store } = handlers;
  // The id is derived here, so that an unpaired sender cannot choose the id of an existing or future message.
  const messageId = `unpaired-${digest(`${from} ${message.message_id}`).slice(0, 32)}`;
  if (messageById(store, messageId) || encodeBody(message.content).length > MAX_BODY_BYTES) return;
  const found = recipientOf(handlers, { alias: withoutHost(message.to_alias), session: null });
  // The relay has already told the sender that it was accepted, so mail for an unknown alias goes to the user.
  const peer = typeof found === "string" ? humanPeer(store) : found;
  if (unreadFromStrangers(store, peer.id) >= MAX_UNREAD_FROM_STRANGERS || isInboxFull(store, peer.id)) {
    return store.warn(`Dropped mail from an unpaired key: ${peer.alias} has too much of it unread`);
  }
  const fromAlias = `${withoutHost(message.from_alias)}@unpaired`;
  post(store, { messageId, fromAlias, kind: "direct", body: message.content }, [{
    ...addressedTo(peer),
    reach: "unpaired",
  }]);
}
