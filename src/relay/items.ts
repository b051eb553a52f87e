// What paired machines tell each other about mail and agents.
import * as v from "../util/schema.ts";
import { ID, LOCAL_ALIAS } from "./wire.ts";

/** A whole number from 0 up. */
export const COUNT = v.pipe(v.number(), v.safeInteger(), v.minValue(0));

/** Seconds since the epoch. */
export const TIME = v.pipe(v.number(), v.minValue(0), v.maxValue(1e11));

/** A short name. */
export const WORD = v.pipe(v.string(), v.regex(/^[\w.-]{1,128}$/));

const LINE = v.pipe(v.string(), v.maxLength(1000));

/** The most agents that a machine tells another of. */
export const MAX_ROSTER = 500;

const MAIL = v.object({
  type: v.literal("mail"),
  id: ID,
  ts: TIME,
  /** Without a session, it is a notice of c2c's own. */
  from: v.object({ alias: LOCAL_ALIAS, session: v.nullable(WORD), client: v.nullable(WORD) }),
  /** The session id tells apart agents that have the same alias in different repositories. */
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
  /** Set if the message is an ask: the time at which the ask expires. */
  expiresAt: v.optional(TIME),
  /** Set if the message answers the ask that it replies to. Any value but `open` closes that ask. */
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
