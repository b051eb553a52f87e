// What paired machines say to each other, inside the seal.
import * as v from "../util/schema.ts";
import { ID, LOCAL_ALIAS } from "./wire.ts";

const COUNT = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const TIME = v.pipe(v.number(), v.minValue(0), v.maxValue(1e11));
const WORD = v.pipe(v.string(), v.regex(/^[\w.-]{1,128}$/));
const LINE = v.pipe(v.string(), v.maxLength(1000));

/** The most agents that a machine tells another of. */
export const MAX_ROSTER = 500;

const MAIL = v.object({
  type: v.literal("mail"),
  id: ID,
  ts: TIME,
  /** Without a session, it is a notice of c2c's own. */
  from: v.object({ alias: LOCAL_ALIAS, session: v.nullable(WORD), client: v.nullable(WORD) }),
  /** The session tells namesakes in different repositories apart. */
  to: v.object({ alias: LOCAL_ALIAS, session: v.nullable(WORD) }),
  body: v.string(),
  kind: v.picklist(["direct", "broadcast"]),
  tag: v.nullable(v.picklist(["fail", "blocking", "urgent"])),
  replyTo: v.nullable(ID),
  conversationId: v.nullable(ID),
  hop: COUNT,
  addressed: v.boolean(),
  deferred: v.boolean(),
  ephemeral: v.boolean(),
  free: v.boolean(),
  /** It is an ask, which is open until then. */
  expiresAt: v.optional(TIME),
  /** It is about the ask that it replies to, and perhaps closes it. */
  answer: v.optional(v.picklist(["acked", "declined", "open"])),
});

/** A message on its way to one recipient. */
export type MailItem = v.InferOutput<typeof MAIL>;

/** One thing that must arrive exactly once, and in its turn. */
export const ITEM = v.variant("type", [
  MAIL,
  v.object({ type: v.literal("seen"), id: ID, to: LOCAL_ALIAS }),
  v.object({ type: v.literal("returned"), id: ID, to: LOCAL_ALIAS, reason: LINE }),
  v.object({ type: v.literal("withdrawn"), id: ID }),
  v.object({ type: v.literal("awaited"), id: ID, by: LOCAL_ALIAS, scope: v.picklist(["reply", "conversation"]) }),
]);

/** One thing that must arrive exactly once, and in its turn. */
export type Item = v.InferOutput<typeof ITEM>;

/** A machine's running agents. */
export const ROSTER = v.pipe(
  v.array(v.object({
    alias: LOCAL_ALIAS,
    session_id: WORD,
    client_type: v.nullable(WORD),
    state: v.picklist(["alive", "unknown"]),
    activity: v.nullable(WORD),
    task: v.nullable(LINE),
    repo_fp: WORD,
    wake: v.object({ expected: v.nullable(v.boolean()), code: v.optional(WORD), reason: LINE }),
    failure: v.optional(v.object({ kind: WORD })),
    holds: v.optional(v.pipe(v.array(WORD), v.maxLength(10))),
    max_hops: v.optional(COUNT),
  })),
  v.maxLength(MAX_ROSTER),
);

/** What a connector sends another. Each says how far its sender has stored the other's items. */
export const PACKET = v.variant("type", [
  // Stored by the relay. It counts only if `after` has been received; an empty one asks whether it has.
  v.object({
    type: v.literal("items"),
    received: COUNT,
    after: COUNT,
    round: ID,
    items: v.array(v.object({ seq: COUNT, item: v.unknown() })),
  }),
  // Passed on only to a machine that is connected.
  v.object({
    type: v.literal("state"),
    received: COUNT,
    at: TIME,
    /** The sender has just connected, and wants the other's state. */
    hello: v.optional(v.boolean()),
    /** A packet of this round came after a gap. */
    gapIn: v.optional(ID),
    roster: v.optional(ROSTER),
  }),
]);

/** What a connector sends another. */
export type Packet = v.InferOutput<typeof PACKET>;

/** A question that changes nothing. The nonce ties its answer to it. */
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
