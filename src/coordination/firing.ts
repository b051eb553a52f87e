import { isLongGone, seemsEnded } from "../identity/liveness.ts";
import { askOf } from "../store/asks.ts";
import { areClaimsDue } from "../store/claims.ts";
import { voidMessage } from "../store/inbox.ts";
import { isInboxFull, post } from "../store/mail.ts";
import { copiesOf, messageById, staleMessages } from "../store/messages.ts";
import { addressedTo, notify } from "../store/notices.ts";
import { peerById } from "../store/peers.ts";
import { deleteSchedule, saveSchedule, type Schedule, schedulesAheadOf, schedulesDueBy } from "../store/schedules.ts";
import { now, type Store } from "../store/store.ts";
import { isInTurn } from "../store/turn_states.ts";
import { reportAbsence } from "./absence.ts";
import { DEFAULT_ASK_SECONDS, expireAsks, openAsk } from "./asks.ts";
import { advanceClaims } from "./claims_advance.ts";
import { endLostJobs } from "./jobs.ts";
import { slotAfter } from "./slots.ts";

const RETRY_SECONDS = 60;

/**
 * Expires asks and mail, ends lost jobs, passes claims on and fires schedules. Sending a slot and advancing its schedule
 * are one write, so neither a crash nor another process can send it twice.
 */
export function fireDue(store: Store): void {
  store.write(() => {
    expireAsks(store);
    for (const message of staleMessages(store)) voidMessage(store, message, "expired");
    endLostJobs(store);
    if (areClaimsDue(store)) advanceClaims(store);
    const time = now();
    for (const schedule of schedulesAheadOf(store, time)) saveSchedule(store, rewound(schedule, time));
    for (const schedule of schedulesDueBy(store, time)) {
      const next = slotAfter(schedule, time);
      if (next !== undefined && suspendIfAbandoned(store, schedule)) continue;
      if (isInboxFull(store, schedule.targetId)) {
        saveSchedule(store, { ...schedule, dueAt: next ?? time + RETRY_SECONDS });
        continue;
      }
      const hasFired = messageById(store, idOfSlot(schedule)) !== undefined; // The clock has gone back.
      const lastMessageId = !hasFired && isWorthSending(store, schedule)
        ? send(store, schedule)
        : schedule.lastMessageId;
      if (next === undefined) deleteSchedule(store, schedule);
      else saveSchedule(store, { ...schedule, dueAt: next, lastMessageId });
    }
  });
}

/**
 * Reschedules after the clock has gone back. An interval is shifted by a millisecond, so that its slots get new ids and
 * do not count as already fired.
 */
function rewound(schedule: Schedule, time: number): Schedule {
  const dueAt = slotAfter(schedule, time) ?? schedule.dueAt;
  return schedule.everySeconds === null
    ? { ...schedule, dueAt, lastMessageId: null }
    : { ...schedule, dueAt: dueAt + 0.001 };
}

/** Stops a repeating schedule whose owner or target is long gone, and tells the other. It says whether it did. */
function suspendIfAbandoned(store: Store, schedule: Schedule): boolean {
  const parties = [schedule.ownerId, schedule.targetId].map((id) => peerById(store, id));
  const gone = parties.find(isLongGone), other = parties.find((peer) => !isLongGone(peer));
  if (!gone) return false;
  saveSchedule(store, { ...schedule, enabled: 0, isSuspended: 1 });
  const body = `The schedule ${schedule.id} has stopped until ${gone.alias}, which has ended, starts again.`;
  if (other) notify(store, other.id, { body, addressed: false, deferred: true });
  return true;
}

function idOfSlot({ id, dueAt }: Schedule): string {
  return `${id}-${Math.round(dueAt * 1000)}`;
}

/** Whether to send this slot. Firings must not pile up on a target that is away, and bury its other mail. */
function isWorthSending(store: Store, { lastMessageId, targetId, onlyWhenIdle }: Schedule): boolean {
  if (onlyWhenIdle && isInTurn(peerById(store, targetId).turn)) return false;
  const last = lastMessageId === null ? undefined : messageById(store, lastMessageId);
  return !last ||
    (copiesOf(store, last).every(({ ending }) => ending !== null) && askOf(store, last)?.outcome !== null);
}

function send(store: Store, schedule: Schedule): string {
  const { ownerId, targetId, kind, text } = schedule;
  const [owner, target] = [peerById(store, ownerId), peerById(store, targetId)];
  const message = post(store, {
    messageId: idOfSlot(schedule),
    senderId: ownerId,
    fromAlias: owner.alias,
    kind: "direct",
    body: text,
    intent: kind === "ask" ? "ask" : undefined,
    deferred: kind === "note",
    free: true,
  }, [{
    ...addressedTo(target),
    reach: owner.brokerId === target.brokerId || owner.brokerKind === "person" ? "repo" : "host",
  }]);
  if (kind === "ask") {
    openAsk(store, message, { askerId: ownerId, assigneeId: targetId, expiresAt: now() + DEFAULT_ASK_SECONDS });
  }
  if (seemsEnded(store, target)) reportAbsence(store, targetId);
  return message.messageId;
}
