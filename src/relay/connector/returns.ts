import { closeAsk } from "../../coordination/asks.ts";
import { reportSkipped } from "../../coordination/room_notices.ts";
import { askOf } from "../../store/asks.ts";
import { endUnseen } from "../../store/inbox.ts";
import type { Copy } from "../../store/messages.ts";
import { notify } from "../../store/notices.ts";
import { enqueue } from "../../store/outbox.ts";
import { peerById } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";

/** Ends a copy that another machine will not take, and any ask that it carried, and tells its sender why. */
export function returnToSender(store: Store, copy: Copy, reason: string): void {
  if (copy.ending !== null) return;
  const { messageId: id, senderId } = copy, ask = copy.intent === "ask" ? askOf(store, copy) : undefined;
  endUnseen(store, [copy], "returned");
  if (ask?.outcome === null && ask.assigneeId === copy.peerId) closeAsk(store, ask, "declined");
  if (senderId === null) return;
  if (copy.room !== null && !copy.toAlias.startsWith("#")) {
    const { machineId } = peerById(store, senderId);
    if (machineId === null) return reportSkipped(store, copy, { aliases: [copy.toAlias], reason });
    return enqueue(store, machineId, { type: "returned", id, to: copy.toAlias, reason });
  }
  const body = `Your message to ${copy.toAlias} was not delivered: ${reason}. ` +
    `\`c2c list --relay\` shows who is there, and \`c2c read ${id}\` what you wrote.`;
  notify(store, senderId, { body, intent: "answer", replyTo: id });
}
