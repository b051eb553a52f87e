import type { Machine } from "../../store/machines.ts";
import { dequeue } from "../../store/outbox_repair.ts";
import type { Item } from "../items.ts";
import { type InboundHandlers, receiveItem } from "./inbound.ts";
import { nextItems } from "./outbound.ts";

/** An item of an outbox, ready to be sealed. */
export interface NumberedItem {
  seq: number;
  item: Item | null;
}

/** Whose mail comes back, and why. The reason has no full stop. */
export interface Return {
  machine: Machine;
  reason: string;
}

/** Takes a message out of the outbox and gives it back to its sender. Other items stay. */
export function giveBack(handlers: InboundHandlers, { seq, item }: NumberedItem, { machine, reason }: Return): void {
  if (item?.type !== "mail") return;
  handlers.store.write(() => {
    if (!dequeue(handlers.store, machine.id, seq)) return;
    receiveItem(handlers, machine, { type: "returned", id: item.id, to: item.to.alias, reason: reason.slice(0, 1000) });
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
