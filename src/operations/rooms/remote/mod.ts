import { closeRequest } from "../../../coordination/room_endings.ts";
import { retract } from "../../../delivery/retraction.ts";
import { type InboundHandlers, isFrom } from "../../../relay/connector/inbound.ts";
import type { RoomItem } from "../../../relay/room_items.ts";
import { addressHere, type Machine } from "../../../store/machines.ts";
import { messageById } from "../../../store/messages.ts";
import { deleteLine, mirrorsOf } from "../../../store/shared_rooms.ts";
import type { Store } from "../../../store/store.ts";
import * as holder from "./holder.ts";
import * as mirror from "./mirror.ts";

/** Acts on what a paired machine says of a room. Call it inside the write that counts the item as received. */
export function receiveRoomItem(handlers: InboundHandlers, machine: Machine, item: RoomItem): void {
  const { store } = handlers;
  switch (item.type) {
    case "room_request":
      return holder.receiveRequest(store, machine, item);
    case "room_member":
      return holder.receiveStanding(store, machine, item);
    case "room_post":
      return holder.receivePost(handlers, machine, item);
    case "room_answer": {
      const isOwn = (alias: string): boolean => !alias.includes("@");
      const told = item.told?.map((alias) => isOwn(alias) ? addressHere(store, machine, alias) : alias);
      return closeRequest(store, machine, { ...item, told });
    }
    case "room_joined":
      return mirror.receiveAdmission(store, machine, item);
    case "room_ended":
      return mirror.receiveEnding(store, machine, item);
    case "room_state":
      return mirror.receiveState(store, machine, item);
    case "room_line":
      return mirror.receiveLine(store, machine, item);
    case "room_mail":
      return mirror.receiveMail(handlers, machine, item);
    case "room_notice":
      return mirror.receiveNotice(store, machine, item);
    case "room_call":
      return mirror.receiveCall(handlers, machine, item);
    case "room_retraction":
      return receiveRetraction(store, machine, item);
  }
}

function receiveRetraction(
  store: Store,
  machine: Machine,
  { id, line, replacement }: RoomItem<"room_retraction">,
): void {
  const message = messageById(store, id);
  if (message?.room && isFrom(store, machine, message)) retract(store, message, { replacement });
  if (line) { for (const room of mirrorsOf(store, machine.id, line.room)) deleteLine(store, room, line.ts); }
}
