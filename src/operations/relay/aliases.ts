// Upstream's way of using a relay: an inbox there for each alias, which its owner polls. The relay can read this mail.
import { inboxFields } from "../../relay/compat/subscription.ts";
import { RELAY_ALIAS } from "../../relay/wire.ts";
import { encodeBody, MAX_BODY_BYTES, oversizeBody } from "../../store/bodies.ts";
import { BadCombination } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { flag, text } from "../fields.ts";
import { type MessageRow, messageRow } from "../mail/message_row.ts";
import { operation } from "../operation.ts";
import { clientFor, RELAY_FIELDS } from "./access.ts";

const AS_ALIAS = { ...RELAY_FIELDS, alias: RELAY_ALIAS };
const LEASE = v.looseObject({ alias: v.string(), alive: v.optional(v.boolean()) });
const ROW = v.object({
  message_id: v.optional(v.string()),
  from_alias: v.string(),
  to_alias: v.optional(v.string()),
  content: v.string(),
  ts: v.optional(v.number()),
});

/** Takes an alias on the relay. */
export const registerOnRelay = operation({
  name: "relay_register",
  description: "Take an alias on the relay, with an inbox there.",
  input: v.object(AS_ALIAS),
  async run(call, { alias, ...relay }) {
    const body = { alias, ...inboxFields(alias), client_type: "cli" };
    return await (await clientFor(call, relay)).request("POST /register", { body });
  },
});

/** The aliases on the relay. */
export const listOnRelay = operation({
  name: "relay_list",
  description: "The aliases that are registered on the relay.",
  input: v.object({ ...RELAY_FIELDS, dead: flag("Include those that have not been heard from for a day") }),
  async run(call, { dead, ...relay }) {
    const answer = v.looseObject({ peers: v.array(LEASE) });
    return await (await clientFor(call, relay)).request(`GET /list${dead ? "?include_dead=1" : ""}`, { answer });
  },
});

/** The relay's health. */
export const relayStatus = operation({
  name: "relay_status",
  description: "Whether the relay answers, and what it says of itself.",
  input: v.object(RELAY_FIELDS),
  run: async (call, relay) => await (await clientFor(call, relay)).request("GET /health"),
});

/** Writes to an alias on the relay. */
export const sendOnRelay = operation({
  name: "relay_dm_send",
  description: "Write to an alias on the relay. The relay can read it.",
  input: v.object({ ...AS_ALIAS, to_alias: RELAY_ALIAS, content: text("The message") }),
  async run(call, { alias, to_alias, content, ...relay }) {
    const body = { ...letter(alias, content), to_alias };
    const answer = v.object({ ts: v.optional(v.number()) });
    const { ts } = await (await clientFor(call, relay)).request("POST /send", { body, answer });
    return { ok: true, ...relayRow({ ...body, ts }, { alias, state: "accepted" }) };
  },
});

/** Writes to every alias on the relay. */
export const sendAllOnRelay = operation({
  name: "relay_dm_send_all",
  description: "Write to every live alias on the relay. The relay can read it.",
  input: v.object({ ...AS_ALIAS, content: text("The message") }),
  run: async (call, { alias, content, ...relay }) =>
    await (await clientFor(call, relay)).request("POST /send_all", { body: letter(alias, content) }),
});

/** Reads an alias's inbox on the relay. Call `acknowledge` once the mail has reached its reader. */
export const readOnRelay = operation({
  name: "relay_dm_poll",
  description: "The mail that waits for an alias on the relay.",
  input: v.object({ ...AS_ALIAS, peek: flag("Leave it there") }),
  async run(call, { alias, peek, ...relay }) {
    const client = await clientFor(call, relay);
    const { messages, cursor } = await client.request(peek ? "POST /peek_inbox" : "POST /poll_inbox", {
      body: { ...inboxFields(alias), will_ack: true },
      answer: v.object({ messages: v.array(v.unknown()), cursor: v.optional(v.number()) }),
    });
    const rows = messages.filter((row) => v.is(ROW, row));
    // A row that is not understood is shown as it came, since a relay of upstream's has already deleted it.
    const others = messages.filter((row) => !v.is(ROW, row));
    return {
      result: {
        ok: true,
        messages: rows.map((row) => relayRow(row, { alias, state: peek ? "queued" : "delivered" })),
        ...others.length > 0 && { malformed: others },
      },
      async acknowledge(): Promise<void> {
        if (!peek && cursor) await client.request("POST /ack_inbox", { body: { ...inboxFields(alias), cursor } });
      },
    };
  },
});

function letter(from_alias: string, content: string): { from_alias: string; content: string; message_id: string } {
  if (content === "") throw new BadCombination("The message is empty: give some text to send");
  if (encodeBody(content).length > MAX_BODY_BYTES) throw oversizeBody();
  return { from_alias, content, message_id: crypto.randomUUID() };
}

function relayRow(row: v.InferOutput<typeof ROW>, { alias, state }: { alias: string; state: string }): MessageRow {
  const facts = {
    messageId: row.message_id ?? crypto.randomUUID(),
    ts: row.ts ?? Date.now() / 1000,
    fromAlias: row.from_alias,
    toAlias: row.to_alias ?? alias,
    ...{ room: null, replyTo: null, conversationId: null, intent: null },
  };
  return { ...messageRow(facts, row.content, state), source: "relay" };
}
