// What a room's holder and the machines of its members tell each other. `store/room_outbox.ts` explains the terms.
import { VISIBILITIES } from "../store/rooms.ts";
import * as v from "../util/schema.ts";
import { ADDRESS, LABEL, LINE, MAIL, MAX_AGENT_IDS, MAX_PROJECTS, TIME, WORD } from "./items.ts";
import { ID, LOCAL_ALIAS, MACHINE_NAME } from "./wire.ts";

const ROOM_NAME = v.pipe(v.string(), v.regex(/^[\w-]{1,128}$/));
const VISIBILITY = v.picklist(VISIBILITIES);
const ACTOR = v.object({
  alias: LOCAL_ALIAS,
  agents: v.pipe(v.array(ID), v.transform((ids) => ids.slice(0, MAX_AGENT_IDS))),
  client: LABEL,
});
const PARTY = v.object({ alias: ADDRESS, agent: v.optional(ID), isYours: v.optional(v.boolean()) });
const READER = { alias: LOCAL_ALIAS, agent: v.optional(ID) };

const { id, body, tag, replyTo, conversationId, hop, deferred, free, staleAt, branch, usersWord } = MAIL.entries;
const POST = {
  ...{ id, body, tag, replyTo, conversationId, hop, deferred, free, staleAt, branch, usersWord },
  room: ID,
  isFromScript: v.boolean(),
};

/** What every form of a post has. */
export type PostContent = v.InferOutput<v.ObjectSchema<typeof POST, undefined>>;

/** One thing about a room that must arrive exactly once, and in its turn. */
export const ROOM_ITEM = v.variant("type", [
  v.object({
    type: v.literal("room_request"),
    id,
    name: ROOM_NAME,
    /** Without it, the name is looked up, and the asker's projects tell rooms of one name apart. */
    room: v.optional(ID),
    projects: v.pipe(v.array(WORD), v.transform((ids) => ids.slice(0, MAX_PROJECTS))),
    by: ACTOR,
    what: v.variant("action", [
      v.object({ action: v.literal("join") }),
      v.object({ action: v.literal("knock") }),
      v.object({ action: v.picklist(["invite", "approve", "deny"]), whom: PARTY }),
      v.object({ action: v.literal("visibility"), visibility: VISIBILITY }),
    ]),
  }),
  v.object({ type: v.literal("room_member"), room: ID, by: ACTOR, standing: v.picklist(["member", "away", "left"]) }),
  v.object({
    type: v.literal("room_post"),
    ...POST,
    by: ACTOR,
    /** It speaks to the writer of the post that it answers. */
    addressesParent: v.boolean(),
    /** What the writer calls the holder, as in a mention. */
    holderName: v.fallback(v.optional(MACHINE_NAME), undefined),
  }),
  v.object({
    type: v.literal("room_answer"),
    id,
    refusal: v.optional(v.fallback(LINE, "it gave no reason")),
    told: v.optional(v.array(ADDRESS)),
  }),
  v.object({ type: v.literal("room_joined"), id, room: ID, visibility: VISIBILITY }),
  v.object({
    type: v.literal("room_ended"),
    room: ID,
    why: v.picklist(["revoked", "deleted", "unknown"]),
    /** Without it, all of the machine's members are out. */
    alias: v.optional(LOCAL_ALIAS),
  }),
  v.object({
    type: v.literal("room_state"),
    room: ID,
    visibility: VISIBILITY,
    /** What the holder calls the machine that is told. */
    yourName: v.pipe(v.string(), v.regex(/^[\w.-]{1,48}$/)),
    people: v.array(
      v.object({ ...PARTY.entries, standing: v.picklist(["member", "invited", "knocking"]), since: TIME }),
    ),
  }),
  /** A line of history, for a mirror that was not there for it. Without `from`, it is a notice of c2c's own. */
  v.object({ type: v.literal("room_line"), room: ID, ts: TIME, from: v.optional(PARTY), body, staleAt }),
  /** A post in its place. The writer's machine has the body already, and learns who has a copy and who has none. */
  v.object({
    type: v.literal("room_mail"),
    ...POST,
    ts: TIME,
    from: PARTY,
    client: LABEL,
    readers: v.array(v.object({ ...READER, addressed: v.boolean() })),
    others: v.array(PARTY),
    skipped: v.optional(v.array(PARTY), []),
  }),
  v.object({ type: v.literal("room_notice"), room: ID, ts: TIME, who: PARTY, verb: v.picklist(["joined", "left"]) }),
  v.object({
    type: v.literal("room_call"),
    name: ROOM_NAME,
    event: v.picklist(["invite", "knock"]),
    who: PARTY,
    reader: v.object(READER),
  }),
  v.object({
    type: v.literal("room_retraction"),
    id,
    replacement: v.optional(ID),
    /** From the holder: where the post is in the history. */
    line: v.optional(v.object({ room: ID, ts: TIME })),
  }),
]);

/** An item about a room, of any type or of one. */
export type RoomItem<Type = string> = v.InferOutput<typeof ROOM_ITEM> & { type: Type };
