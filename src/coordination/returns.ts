import { askOf } from "../store/asks.ts";
import { endUnseen } from "../store/inbox.ts";
import type { Copy } from "../store/messages.ts";
import { notify } from "../store/notices.ts";
import { enqueue } from "../store/outbox.ts";
import { peerById } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { closeAsk } from "./asks.ts";
import { reportSkipped } from "./room_notices.ts";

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

/** Returns copies of posts to a machine that has lost its grant. A writer hears once of each member, however many. */
export function returnPosts(store: Store, copies: readonly Copy[]): void {
  for (const own of Map.groupBy(copies, ({ senderId, room, peerId }) => `${senderId} ${room} ${peerId}`).values()) {
    const earlier = own.slice(0, -1),
      more = earlier.length > 0 ? `, which also missed ${earlier.length} earlier post(s)` : "";
    endUnseen(store, earlier, "returned");
    returnToSender(store, own.at(-1)!, `the room is closed to its machine${more}`);
  }
}
