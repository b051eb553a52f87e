// What paired machines say to each other, inside the seal.
import * as v from "../util/schema.ts";
import { COUNT, ROSTER, TIME, WORD } from "./items.ts";
import { ID } from "./wire.ts";

const SENDER = {
  received: COUNT,
  /** A c2c that does not say so acknowledges the items about rooms, and drops them. */
  knowsRooms: v.optional(v.boolean()),
};

/** What a connector sends another. Each says how far its sender has stored the other's items. */
export const PACKET = v.variant("type", [
  // An `items` packet is stored by the relay. The recipient accepts it only if it has every item up to `after`. One
  // with no items is a probe, which asks for an acknowledgment.
  v.object({
    type: v.literal("items"),
    ...SENDER,
    after: COUNT,
    round: ID,
    items: v.array(v.object({ seq: COUNT, item: v.unknown() })),
  }),
  // A `state` packet is not stored, so it reaches only a machine that is connected.
  v.object({
    type: v.literal("state"),
    ...SENDER,
    at: TIME,
    /** The sender has just connected, and wants the other's state. */
    hello: v.optional(v.boolean()),
    /** The round in which a packet arrived with earlier items missing. It asks the other machine to resend. */
    gapIn: v.optional(ID),
    roster: v.optional(ROSTER),
  }),
]);

/** What a connector sends another. */
export type Packet = v.InferOutput<typeof PACKET>;

/** A read-only question to another machine. The answer repeats its nonce. */
export const QUESTION = v.object({
  type: v.literal("question"),
  nonce: ID,
  topic: WORD,
  request: v.optional(v.unknown()),
});

/** The answer to a question. */
export const ANSWER = v.object({
  type: v.literal("answer"),
  nonce: ID,
  result: v.optional(v.unknown()),
  refusal: v.optional(v.string()),
});
