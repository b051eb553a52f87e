import { requirePeerNamed } from "../../identity/addressing.ts";
import { findCaller } from "../../identity/caller.ts";
import { askOf } from "../../store/asks.ts";
import { stateOf } from "../../store/inbox.ts";
import { copiesOf, type Copy, type Message, SYSTEM } from "../../store/messages.ts";
import { revisionOf } from "../../store/overview.ts";
import { type Peer, peerById, peersNamed } from "../../store/peers.ts";
import { indexMore, rowsMatching } from "../../store/search_index.ts";
import type { Store } from "../../store/store.ts";
import { lastingBodyOf, latestLastingRow, messageAt, type Selection, selectRows } from "../../store/timeline.ts";
import { BadCombination } from "../../util/errors.ts";
import { matchesIn, termsIn } from "../../util/matches.ts";
import * as v from "../../util/schema.ts";
import { sleep } from "../../util/wait.ts";
import type { Entry, Page } from "../dashboard/views.ts";
import { optionalText, optionalTime, present, text } from "../fields.ts";
import { type Call, operation, perform } from "../operation.ts";

/** The most messages that one call lists. */
export const MAX_ENTRIES = 1000;

const MAX_QUERY_CHARACTERS = 500;
const FOLLOW_EVERY_MS = 100;
const SPARE_MATCHES = 150;
const CHARACTERS_BEFORE_A_MATCH = 60;

const WHOLE_NUMBER = v.pipe(v.number(), v.safeInteger(), v.minValue(0));

/** How many characters of each body to give. */
export const EXCERPT_FIELD = v.optional(v.pipe(WHOLE_NUMBER, v.minValue(2 * CHARACTERS_BEFORE_A_MATCH)), 2000);

const FILTERS = {
  limit: v.optional(v.pipe(WHOLE_NUMBER, v.maxValue(MAX_ENTRIES, `give at most ${MAX_ENTRIES}`)), 50),
  before: v.optional(WHOLE_NUMBER),
  since: optionalTime("Only from this time on, in seconds since the epoch"),
  alias: optionalText("Only mail to or from this alias"),
  peer_id: v.optional(WHOLE_NUMBER),
  room: optionalText("Only posts in this room"),
  only: v.optional(v.picklist(["asks", "rooms"])),
  max_chars: EXCERPT_FIELD,
};

/** Which mail to list. */
export type FilterInput = v.InferInput<v.ObjectSchema<typeof FILTERS, undefined>>;

type Filters = v.InferOutput<v.ObjectSchema<typeof FILTERS, undefined>>;

/** The mail of every broker, in the order in which it was stored. */
export const timeline = operation({
  name: "timeline",
  description: "The latest mail, posts and asks of this machine, oldest first. Looking marks nothing read.",
  input: v.object({ ...FILTERS, after: v.optional(WHOLE_NUMBER) }),
  run(call, { after, ...filters }): Page {
    const rows = selectRows(call.store, { ...selectionOf(call, filters), after }, filters.limit + 1);
    return pageOf(call.store, rows, filters);
  },
});

/** The latest mail, then without end all that is sent. */
export async function* followTimeline(call: Call, filters: FilterInput): AsyncGenerator<Entry> {
  const { store } = call;
  let seen = revisionOf(store), after = latestLastingRow(store);
  yield* perform(call, timeline, { ...filters, before: after + 1 }).entries;
  for (;; await sleep(FOLLOW_EVERY_MS)) {
    const revision = revisionOf(store);
    if (revision === seen) continue;
    const newest = latestLastingRow(store);
    const { entries, has_more } = perform(call, timeline, {
      ...filters,
      after,
      before: newest + 1,
      limit: MAX_ENTRIES,
    });
    yield* entries;
    after = has_more ? entries.at(-1)!.row : newest;
    if (!has_more) seen = revision;
  }
}

/** The mail that holds some words. */
export const search = operation({
  name: "search",
  description: "The latest mail that holds all of some words, oldest first. Looking marks nothing read.",
  input: v.object({ ...FILTERS, words: text('Words, or their beginnings; "a phrase" goes in quotes') }),
  async run(call, { words, ...filters }): Promise<Page> {
    const { store } = call;
    const phrases = phrasesIn(words), selection = selectionOf(call, filters);
    await catchUpIndex(store);
    const before = filters.before ?? Number.MAX_SAFE_INTEGER, limit = filters.limit + SPARE_MATCHES;
    const among = rowsMatching(store, phrases, { before, limit });
    let rows = selectRows(store, { ...selection, among });
    if (among.length === limit && rows.length <= filters.limit) {
      // The filters let few of the newest matches through, so all selected rows are intersected with all matches.
      const matching = new Set(rowsMatching(store, phrases, { before, limit: Number.MAX_SAFE_INTEGER }));
      rows = selectRows(store, selection).filter((row) => matching.has(row));
    }
    return pageOf(store, rows, { ...filters, phrases });
  },
});

/** Indexes what is new, letting a server answer others between batches. */
export async function catchUpIndex(store: Store): Promise<void> {
  for (let batches = 0; indexMore(store); batches++) if (batches > 0) await sleep(0);
}

/** The words and quoted phrases of a query. Nothing in it is an operator. */
export function phrasesIn(query: string): string[] {
  if (query.length > MAX_QUERY_CHARACTERS) {
    throw new BadCombination(`The search is over the limit of ${MAX_QUERY_CHARACTERS} characters: give fewer words`);
  }
  const phrases = termsIn(query.replaceAll("\0", " "));
  if (phrases.length > 0) return phrases;
  throw new BadCombination("There is nothing to search for: give a word with a letter or a digit in it");
}

/** The agent to whose own mail a call is confined, as `read` is. The person sees everyone's. */
export function confinedTo(call: Call): Peer | { id: 0 } | undefined {
  if (call.options.peerId === undefined && !call.statedSessionId) return undefined;
  const caller = findCaller(call);
  return caller?.brokerKind === "person" ? undefined : caller ?? { id: 0 };
}

/** A message as the timeline shows it: at most `max_chars` of its body, from near the first of `phrases`. */
export function entryOf(
  store: Store,
  message: Message,
  { max_chars, phrases = [] }: { max_chars: number; phrases?: readonly string[] },
): Entry {
  const { messageRow, messageId, ts, fromAlias, senderId, kind, room, intent, replyTo, ephemeral } = message;
  const body = lastingBodyOf(store, messageRow) ?? "";
  const ask = intent === "ask" ? askOf(store, message) : undefined;
  const isLong = body.length > max_chars;
  return {
    row: messageRow,
    message_id: messageId,
    ts,
    from: { alias: fromAlias, ...present({ id: senderId }) },
    to: recipientsOf(store, message).map((copy) => ({ alias: copy.toAlias, id: copy.peerId, state: stateOf(copy) })),
    kind,
    content: isLong ? excerptOf(body, { max_chars, phrases }) : body,
    ...present({
      room,
      intent,
      in_reply_to: replyTo,
      truncated: isLong ? true as const : null,
      ephemeral: ephemeral ? true as const : null,
      note: message.deferred && fromAlias !== SYSTEM ? true as const : null,
      ask: ask && {
        holder: { alias: peerById(store, ask.assigneeId).alias, id: ask.assigneeId },
        outcome: ask.outcome ?? "open" as const,
      },
    }),
  };
}

function excerptOf(body: string, { max_chars, phrases }: { max_chars: number; phrases: readonly string[] }): string {
  const [match = 0] = matchesIn(body, phrases).next().value ?? [];
  const start = match < max_chars / 2 ? 0 : match - CHARACTERS_BEFORE_A_MATCH, end = start + max_chars;
  return `${start > 0 ? "…" : ""}${body.slice(start, end).toWellFormed()}${end < body.length ? "…" : ""}`;
}

function selectionOf(call: Call, { before, since, alias, peer_id, room, only }: Filters): Selection {
  const reader = confinedTo(call);
  const involving = [
    ...(reader ? [[reader.id]] : []),
    ...(peer_id === undefined ? [] : [[peer_id]]),
    ...(alias === undefined ? [] : [holdersOf(call, alias).map(({ id }) => id)]),
  ];
  return { before, since, room, only, involving, shownTo: reader?.id };
}

function holdersOf(call: Call, alias: string): Peer[] {
  const holders = peersNamed(call.store, alias);
  return holders.length > 0 ? holders : [requirePeerNamed(call, alias, [])];
}

/** The first `limit` of some rows, as entries in the order in which they were stored. */
export function pageOf(
  store: Store,
  rows: readonly number[],
  options: { limit: number; max_chars: number; phrases?: readonly string[] },
): Page {
  const messages = rows.slice(0, options.limit).flatMap((row) => messageAt(store, row) ?? []);
  return {
    entries: messages.map((message) => entryOf(store, message, options)).sort((a, b) => a.row - b.row),
    has_more: rows.length > options.limit,
  };
}

/** The copies to show. An agent from which an ask was withdrawn counts only if no other has it. */
function recipientsOf(store: Store, message: Message): Copy[] {
  const copies = copiesOf(store, message), current = copies.filter(({ ending }) => ending !== "withdrawn");
  return current.length > 0 ? current : copies;
}
