// What paired machines tell each other about mail and agents.
import * as v from "../util/schema.ts";
import { ID, LOCAL_ALIAS } from "./wire.ts";

/** A whole number from 0 up. */
export const COUNT = v.pipe(v.number(), v.safeInteger(), v.minValue(0));

const LATEST_TIME = 1e11;

/** Seconds since the epoch. */
export const TIME = v.pipe(v.number(), v.minValue(0), v.maxValue(LATEST_TIME));

/** A short name. */
export const WORD = v.pipe(v.string(), v.regex(/^[\w.-]{1,128}$/));

/** A line of text. */
export const LINE = v.pipe(v.string(), v.maxLength(1000));

/** An alias which, for a member of a room, may be that of a third machine's agent. */
export const ADDRESS = v.pipe(v.string(), v.regex(/^[\w-][\w.-]{0,63}(@[\w.-]{1,48})?$/));

/** A word that only describes. If it cannot be read, it is left out, so that the rest still counts. */
export const LABEL = v.fallback(v.nullable(WORD), null);

/** The most ids of one agent that travel with its mail. */
export const MAX_AGENT_IDS = 16;

/** The most projects that one agent, or its namesakes, are reported to be in. */
export const MAX_PROJECTS = 10;

/** The most agents that a machine tells another of. */
export const MAX_ROSTER = 500;

/** A message on its way to one recipient. */
export const MAIL = v.object({
  type: v.literal("mail"),
  id: ID,
  ts: TIME,
  /** Without a session, it is a notice of c2c's own. */
  from: v.object({
    alias: LOCAL_ALIAS,
    session: v.nullable(WORD),
    client: LABEL,
    /** The writer's lasting ids, the present one first. The person has none. */
    agents: v.optional(v.pipe(v.array(ID), v.maxLength(MAX_AGENT_IDS)), []),
  }),
  /** Without an agent's id the alias is looked up, and the session tells namesakes apart. */
  to: v.object({ alias: LOCAL_ALIAS, session: LABEL, agent: v.optional(ID) }),
  body: v.string(),
  kind: v.picklist(["direct", "broadcast"]),
  tag: v.fallback(v.nullable(v.picklist(["fail", "blocking", "urgent"])), null),
  replyTo: v.fallback(v.nullable(ID), null),
  conversationId: v.fallback(v.nullable(ID), null),
  hop: COUNT,
  addressed: v.boolean(),
  deferred: v.boolean(),
  ephemeral: v.boolean(),
  free: v.boolean(),
  /** Set if the message is an ask: the time at which the ask expires. */
  expiresAt: v.optional(v.pipe(v.number(), v.toMaxValue(LATEST_TIME), TIME)),
  /** Set if the message answers the ask that it replies to. Any value but `open` closes that ask. */
  answer: v.optional(v.picklist(["acked", "declined", "open"])),
  /** Set on the notice that the message which it replies to has been taken back. */
  retracts: v.optional(v.literal(true)),
  staleAt: v.optional(TIME),
  branch: v.fallback(v.optional(LINE), undefined),
  /** Set if the user wrote it: the digest of their words. */
  usersWord: v.optional(WORD),
});

/** A message on its way to one recipient. */
export type MailItem = v.InferOutput<typeof MAIL>;

/** One thing that must arrive exactly once, and in its turn. */
export const ITEM = v.variant("type", [
  MAIL,
  v.object({ type: v.literal("seen"), id: ID, to: ADDRESS }),
  v.object({ type: v.literal("returned"), id: ID, to: ADDRESS, reason: v.fallback(LINE, "it was refused") }),
  v.object({ type: v.literal("withdrawn"), id: ID }),
  v.object({
    type: v.literal("awaited"),
    id: ID,
    by: LOCAL_ALIAS,
    agent: v.optional(ID),
    scope: v.picklist(["reply", "conversation"]),
  }),
]);

/** One thing that must arrive exactly once, and in its turn. */
export type Item = v.InferOutput<typeof ITEM>;

/** What any c2c can make out of mail that it cannot read, which is enough to give it back. */
export const ADDRESSED_ITEM = v.object({ id: ID, to: v.object({ alias: LOCAL_ALIAS }) });

const PROJECTS = v.pipe(v.array(WORD), v.maxLength(MAX_PROJECTS));

/** A machine's running agents. */
export const ROSTER = v.pipe(
  v.array(v.object({
    alias: LOCAL_ALIAS,
    session_id: WORD,
    client_type: LABEL,
    state: v.fallback(v.picklist(["alive", "unknown"]), "unknown"),
    activity: v.nullable(WORD),
    task: v.nullable(LINE),
    repo_fp: WORD,
    wake: v.object({ expected: v.nullable(v.boolean()), code: v.optional(WORD), reason: LINE }),
    failure: v.optional(v.object({ kind: WORD })),
    holds: v.optional(v.pipe(v.array(WORD), v.maxLength(10))),
    max_hops: v.optional(COUNT),
    agent_id: v.optional(ID),
    projects: v.optional(PROJECTS),
    ended_namesakes: v.optional(
      v.pipe(v.array(v.object({ agent_id: ID, projects: PROJECTS })), v.maxLength(MAX_PROJECTS)),
    ),
  })),
  v.maxLength(MAX_ROSTER),
);
