import { reportsRevision } from "../../repository/watcher/report.ts";
import { type Ask, excerptOf } from "../../store/asks.ts";
import { isMachinePaused } from "../../store/brokers.ts";
import { turnsOf } from "../../store/captured_turns.ts";
import { unreadCount } from "../../store/inbox.ts";
import { messageById, requireMessage, SYSTEM } from "../../store/messages.ts";
import { allBrokers, allOpenAsks, revisionOf } from "../../store/overview.ts";
import { humanPeer, type Peer, peerById, registrationsOf } from "../../store/peers.ts";
import { schedulesOf } from "../../store/schedules.ts";
import { settingsFor } from "../../store/settings.ts";
import { now, type Store } from "../../store/store.ts";
import { exchangesSince, newestUnreadIds } from "../../store/timeline.ts";
import { openTodosByBroker } from "../../store/todos.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { scheduleList } from "../coordination/schedules.ts";
import { present } from "../fields.ts";
import { trace } from "../mail/message.ts";
import { catchUpIndex, entryOf } from "../mail/timeline.ts";
import { operation, perform } from "../operation.ts";
import { claimSummaries, conflictSummaries } from "./conflicts.ts";
import { placeOf, roster } from "./roster.ts";
import type { AskSummary, Chat, Detail, Flow, Overview, Party } from "./views.ts";

const INBOX_CHARACTERS = 2000;
const SCHEDULE_CHARACTERS = 200;
const DETAIL_CHARACTERS = 100_000;
const MESSAGES_COUNTED = 5000;
const CHAT_CHARACTERS = 100_000;

/** The id of a session or a broker in the store. */
export const ID = v.pipe(v.number(), v.safeInteger());

/** How many items of a list to give. */
export function listLength(byDefault: number): v.GenericSchema<number | undefined, number> {
  return v.optional(v.pipe(v.number(), v.safeInteger(), v.minValue(1)), byDefault);
}

/** The roster, and what waits for whom. */
export const overview = operation({
  name: "overview",
  description: "Every agent of this machine, the person's inbox, the open asks, the schedules, conflicts and claims.",
  input: v.object({ inbox: listLength(50), asks: listLength(50), schedules: listLength(50), ended: listLength(50) }),
  async run(call, lengths): Promise<Overview> {
    const { store } = call;
    const schedules = (await perform(call, scheduleList, { all: true })).filter(({ enabled }) => enabled);
    const targetIds = new Map(schedulesOf(store).map(({ id, targetId }) => [id, targetId]));
    const person = humanPeer(store);
    const { ofPerson = [], ofAgents = [] } = Object.groupBy(
      allOpenAsks(store),
      ({ assigneeId }) => assigneeId === person.id ? "ofPerson" : "ofAgents",
    );
    const unread = unreadCount(store, person.id);
    const waiting = new Set([
      ...ofPerson.map(({ messageId }) => messageId),
      ...newestUnreadIds(store, person.id, unread),
    ]);
    const brokers = allBrokers(store), brokerIds = brokers.map(({ id }) => id);
    return {
      now: now(),
      ...roster(call, lengths.ended),
      paused: isMachinePaused(store),
      places: brokers.map(placeOf),
      inbox: [...waiting].slice(0, lengths.inbox).flatMap((id) => messageById(store, id) ?? [])
        .map((message) => entryOf(store, message, { max_chars: INBOX_CHARACTERS })),
      inbox_total: waiting.size,
      asks: ofAgents.slice(0, lengths.asks).map((ask) => askSummaryOf(store, ask)),
      asks_total: ofAgents.length,
      schedules: schedules.slice(0, lengths.schedules).map((schedule) => ({
        ...schedule,
        text: schedule.text.slice(0, SCHEDULE_CHARACTERS),
        to_id: targetIds.get(schedule.schedule_id),
      })),
      schedules_total: schedules.length,
      conflicts: conflictSummaries(call, brokerIds),
      claims: claimSummaries(store, brokerIds),
      todos: openTodosByBroker(store),
    };
  },
});

/** One message, and how far it has come. */
export const detail = operation({
  name: "detail",
  description: "One message with its trace.",
  input: v.object({ message_id: v.string() }),
  run(call, { message_id }): Detail {
    const entry = entryOf(call.store, requireMessage(call.store, message_id), { max_chars: DETAIL_CHARACTERS });
    return { ...perform(call, trace, { message_id }), entry };
  },
});

/** Who writes to whom. */
export const flows = operation({
  name: "flows",
  description: "How many messages each party has sent each other one lately.",
  input: v.object({ seconds: v.pipe(v.number(), v.minValue(0)) }),
  run: ({ store }, { seconds }): Flow[] =>
    exchangesSince(store, { since: now() - seconds, latest: MESSAGES_COUNTED })
      .filter(({ fromAlias }) => fromAlias !== SYSTEM)
      .map(({ senderId, fromAlias, peerId, toAlias, total }) => ({
        from: senderId === null ? { alias: fromAlias } : partyOf(store, senderId),
        to: toAlias.includes("@") ? { alias: toAlias, id: peerId } : partyOf(store, peerId),
        count: total,
      })),
});

/** A session's captured turns. */
export const chat = operation({
  name: "chat",
  description: "The prompts and final answers of a session's latest turns, where captureTurns is on.",
  input: v.object({ peer_id: ID }),
  run({ store }, { peer_id }): Chat {
    const peer = requirePeer(store, peer_id);
    // An answer must fit through the relay.
    let room = CHAT_CHARACTERS;
    const turns = turnsOf(store, peer)
      .filter(({ prompt, answer }) => (room -= (prompt?.length ?? 0) + (answer?.length ?? 0)) >= 0).reverse();
    return {
      is_capturing: settingsFor(store, peer.id).captureTurns,
      turns: turns.map(({ id, cause, prompt, answer, startedAt, endedAt, isWithheld }) => ({
        id,
        cause,
        started_at: startedAt,
        withheld: Boolean(isWithheld),
        ...present({ prompt, answer, ended_at: endedAt }),
      })),
    };
  },
});

/** Whether anything has changed. */
export const revision = operation({
  name: "revision",
  description: "A text that changes whenever anything is stored, or a watcher reports.",
  input: v.object({}),
  run: ({ store }) => `${revisionOf(store)} ${reportsRevision(store)}`,
});

/** Updates the search index while a search is still being typed. */
export const prepareSearch = operation({
  name: "prepare_search",
  description: "Bring the search index up to date.",
  input: v.object({}),
  run: ({ store }) => catchUpIndex(store).then(() => ({})),
});

/** The session with this id, as its home broker knows it. */
export function requirePeer(store: Store, id: number): Peer {
  const [peer] = registrationsOf(store, id);
  if (peer) return peer;
  throw new UserError(`There is no session ${id}: reload the page`);
}

function askSummaryOf(store: Store, ask: Ask): AskSummary {
  const { messageId: message_id, ts, askerId, assigneeId } = ask;
  return {
    message_id,
    ts,
    from: partyOf(store, askerId),
    holder: partyOf(store, assigneeId),
    content: excerptOf(store, ask),
  };
}

/** An agent under the alias that it has now. */
function partyOf(store: Store, id: number): Party {
  return { id, alias: peerById(store, id).alias };
}
