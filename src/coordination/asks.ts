import { seemsEnded } from "../identity/liveness.ts";
import {
  type Ask,
  askOf,
  type AskOutcome,
  asksExpiredBy,
  asksHeldBy,
  excerptOf,
  insertAsk,
  markAbsenceTold,
  reassignAsk,
  recordOutcome,
  unreadOfAsk,
} from "../store/asks.ts";
import { ring } from "../store/doorbell.ts";
import { endUnseen } from "../store/inbox.ts";
import type { Copy, Message } from "../store/messages.ts";
import { notify } from "../store/notices.ts";
import { enqueue } from "../store/outbox.ts";
import { peerById } from "../store/peers.ts";
import { now, type Store } from "../store/store.ts";
import { noticeIfForPerson } from "./desktop_notice.ts";
import { remindOfAsks } from "./open_work.ts";

/** How an ask ended up with its holder, as far as the follow-ups depend on that. */
export interface Assignment {
  /** Whether the holder is running. By default, this is judged without running `ps`. */
  isRunning?: boolean;
  /** The asker is being given a receipt, which says if the holder has ended. */
  hasReceipt?: boolean;
}

/** The longest that an ask may stay open. */
export const MAX_ASK_SECONDS = 3650 * 24 * 3600;

/** How long an ask stays open unless its asker says otherwise. */
export const DEFAULT_ASK_SECONDS = 24 * 3600;

/** Keeps a stored message open, whether an agent, a schedule or another machine sent it. */
export function openAsk(
  store: Store,
  message: Message,
  { isRunning, hasReceipt, ...ask }: Pick<Ask, "askerId" | "assigneeId" | "expiresAt"> & Assignment,
): void {
  insertAsk(store, message, ask);
  followUp(store, askOf(store, message)!, { isRunning, hasReceipt });
}

/** Gives an open ask to another holder, whose copy the caller has already added. */
export function passAsk(
  store: Store,
  ask: Ask,
  { assigneeId, ...assignment }: { assigneeId: number } & Assignment,
): void {
  reassignAsk(store, ask, assigneeId);
  withdrawFromHolder(store, ask, "withdrawn");
  followUp(store, askOf(store, ask)!, assignment);
  const { machineId } = peerById(store, ask.assigneeId);
  if (machineId === null || machineId === peerById(store, assigneeId).machineId) return;
  enqueue(store, machineId, { type: "withdrawn", id: ask.messageId });
  ring(store, ask.assigneeId);
}

/** Closes an open ask. Call it in the write that found it open, and that tells the asker. */
export function closeAsk(store: Store, ask: Ask, outcome: AskOutcome | "withdrawn"): void {
  recordOutcome(store, ask, outcome === "withdrawn" ? "expired" : outcome);
  withdrawFromHolder(store, ask, outcome === "expired" ? "expired" : "withdrawn");
}

/** Tells a peer's askers, once, that the peer has ended. Their asks stay open. */
export function reportOpenAsks(store: Store, assigneeId: number): void {
  const untold = asksHeldBy(store, assigneeId).filter(({ absenceTold, intent }) => !absenceTold && intent === "ask");
  if (untold.length === 0) return;
  const { alias } = peerById(store, assigneeId);
  for (const ask of untold) {
    const body = `${alias} has ended without answering your ask "${excerptOf(store, ask)}". It stays open for when ` +
      `${alias} starts again. To give it to another agent, run: c2c delegate ${ask.messageId} ALIAS`;
    notify(store, ask.askerId, { body, intent: "answer", replyTo: ask.messageId });
    markAbsenceTold(store, ask);
  }
}

/** Closes the asks whose time has run out, and tells their askers. */
export function expireAsks(store: Store): void {
  for (const ask of asksExpiredBy(store, now())) {
    const body = `Your ask "${excerptOf(store, ask)}" has expired: ${
      peerById(store, ask.assigneeId).alias
    } did not answer.`;
    // A remote asker is told by its own machine, which works even while the two machines are disconnected.
    if (peerById(store, ask.askerId).machineId === null) {
      notify(store, ask.askerId, { body, intent: "answer", replyTo: ask.messageId });
    }
    closeAsk(store, ask, "expired");
  }
}

/** Ends those of some released copies that are asks which their recipient no longer holds. */
export function withdrawStaleAsks(store: Store, copies: readonly Copy[]): void {
  for (const copy of copies.filter(({ intent }) => intent === "ask" || intent === "todo")) {
    const ask = askOf(store, copy);
    if (!ask && copy.intent === "todo") endUnseen(store, [copy], "withdrawn");
    if (!ask || (ask.outcome === null && ask.assigneeId === copy.peerId)) continue;
    endUnseen(store, [copy], ask.outcome === "expired" && ask.assigneeId === copy.peerId ? "expired" : "withdrawn");
  }
}

function followUp(store: Store, ask: Ask, { isRunning, hasReceipt }: Assignment): void {
  noticeIfForPerson(store, ask);
  if (isRunning ?? !seemsEnded(store, peerById(store, ask.assigneeId))) return;
  if (hasReceipt) markAbsenceTold(store, ask);
  else reportOpenAsks(store, ask.assigneeId);
}

/** Removes an ask, and any reminders, from its former holder's inbox, unless they have been handed over. */
function withdrawFromHolder(store: Store, ask: Ask, ending: "expired" | "withdrawn"): void {
  const waiting = unreadOfAsk(store, ask);
  endUnseen(store, waiting.filter(({ intent }) => intent === "reminder"), "withdrawn");
  endUnseen(store, waiting.filter(({ intent }) => intent !== "reminder"), ending);
  // A reminder may have been all that would wake a failing holder for its other asks.
  const holder = peerById(store, ask.assigneeId);
  if (holder.turn.failure) {
    // The holder's settings are out of reach here, so it is taught what every client runs unasked.
    remindOfAsks(store, holder, {
      form: holder.wakeRoute === "plugin" ? "tool" : "quotes",
      lacksReply: true,
      isRetry: true,
    });
  }
}
