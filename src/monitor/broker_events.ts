import { survey } from "../delivery/status/survey.ts";
import type { Context } from "../identity/context.ts";
import { type Broker, brokerById } from "../store/brokers.ts";
import { lastSettledAt } from "../store/inbox.ts";
import { listedPeers } from "../store/peers.ts";
import { peopleIn, roomsIn } from "../store/rooms.ts";

/** Something that happened in a broker, other than mail. */
export interface BrokerEvent {
  type: "drain" | "sweep" | "peer.alive" | "peer.dead" | "room.join" | "room.leave" | "room.invite";
  alias: string;
  room_id?: string;
}

/** Which events are wanted. */
export interface EventChoice {
  drains: boolean;
  sweeps: boolean;
  live: boolean;
}

/** A condition that holds in one snapshot of the broker, with the events to report when it starts or stops holding. */
interface Fact {
  came?: BrokerEvent;
  went?: BrokerEvent;
}

/** Finds events by comparing the broker with how it was at the last look. */
export class BrokerEvents {
  #facts: Map<string, Fact>;

  constructor(readonly call: Context, readonly broker: Broker, readonly choice: EventChoice) {
    this.#facts = new Map(this.#currentFacts());
  }

  /** What has happened since the last call. */
  next(): BrokerEvent[] {
    const before = this.#facts;
    const after = this.#facts = new Map(this.#currentFacts());
    return [
      ...[...before].flatMap(([key, { went }]) => went && !after.has(key) ? [went] : []),
      ...[...after].flatMap(([key, { came }]) => came && !before.has(key) ? [came] : []),
    ];
  }

  *#currentFacts(): Generator<[string, Fact]> {
    const { store } = this.call;
    const { drains, sweeps, live } = this.choice;
    const broker = brokerById(store, this.broker.id); // It may have become part of another.
    for (const { id, alias } of drains || sweeps ? listedPeers(store, sweeps ? "all" : "recent", broker.id) : []) {
      const settledAt = drains && lastSettledAt(store, id);
      if (settledAt) yield [`settled ${id} ${settledAt}`, { came: { type: "drain", alias } }];
      if (sweeps) yield [`listed ${id}`, { went: { type: "sweep", alias } }];
    }
    if (!live) return;
    for (const { peer: { id, alias }, state } of survey(this.call.fork(), "unended", broker)) {
      if (state === "dead") continue;
      yield [`running ${id}`, { came: { type: "peer.alive", alias }, went: { type: "peer.dead", alias } }];
    }
    for (const room of roomsIn(store, broker.id)) {
      const event = (type: BrokerEvent["type"], alias: string): BrokerEvent => ({ type, room_id: room.name, alias });
      for (const { alias } of peopleIn(store, room, "member")) {
        yield [`member ${room.id} ${alias}`, { came: event("room.join", alias), went: event("room.leave", alias) }];
      }
      for (const { alias } of peopleIn(store, room, "invited")) {
        yield [`invited ${room.id} ${alias}`, { came: event("room.invite", alias) }];
      }
    }
  }
}
