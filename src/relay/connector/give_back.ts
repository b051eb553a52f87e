import { closeRequest } from "../../coordination/room_endings.ts";
import type { Machine } from "../../store/machines.ts";
import { outboxItemsThrough } from "../../store/outbox.ts";
import { dequeue } from "../../store/outbox_repair.ts";
import { type InboundHandlers, receiveItem } from "./inbound.ts";
import { nextItems, type NumberedItem } from "./outbound.ts";

/** Whose mail comes back, and why. The reason has no full stop. */
export interface Return {
  machine: Machine;
  reason: string;
}

/** Takes a message out of the outbox and gives it back to its sender. Other items stay. */
export function giveBack(handlers: InboundHandlers, { seq, item }: NumberedItem, { machine, reason }: Return): void {
  if (!item || !("body" in item)) return;
  handlers.store.write(() => {
    if (!dequeue(handlers.store, machine.id, seq)) return;
    if (item.type === "room_line") return;
    const recipients = item.type === "room_mail" ? item.readers : [item.type === "mail" ? item.to : item.by];
    for (const { alias } of recipients) {
      receiveItem(handlers, machine, { type: "returned", id: item.id, to: alias, reason: reason.slice(0, 1000) });
    }
  });
}

/** Gives back each message that the relay has not taken. Those that it has taken may have arrived. */
export function giveBackUnsent(handlers: InboundHandlers, { machine, reason }: Return): void {
  for (let { relayed } = machine;;) {
    const items = nextItems(handlers.store, { ...machine, relayed });
    if (items.length === 0) return;
    for (const item of items) giveBack(handlers, item, { machine, reason });
    relayed = items.at(-1)!.seq;
  }
}

/** Ends the requests and posts, up to a number, that a c2c with no rooms across machines has acknowledged and dropped. */
export function giveBackRoomItems(handlers: InboundHandlers, machine: Machine, through: number): void {
  const reason = "its c2c is too old to share rooms: upgrade c2c there";
  for (const item of outboxItemsThrough(handlers.store, machine.id, through)) {
    if (item.type === "room_request") closeRequest(handlers.store, machine, { id: item.id, refusal: reason });
    if (item.type === "room_post") {
      receiveItem(handlers, machine, { type: "returned", id: item.id, to: "room", reason });
    }
  }
}
