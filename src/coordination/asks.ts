import { asksExpiredBy, asksHeldBy, closeAsk, excerptOf, setAbsenceTold } from "../store/asks.ts";
import { notify } from "../store/notices.ts";
import { peerById } from "../store/peers.ts";
import { now, type Store } from "../store/store.ts";

/** How long an ask stays open unless its asker says otherwise. */
export const DEFAULT_ASK_SECONDS = 24 * 3600;

/** Tells those who asked a peer, once, that it has ended. Their asks stay open. */
export function reportAbsence(store: Store, holderId: number): void {
  const untold = asksHeldBy(store, holderId).filter(({ absenceTold }) => !absenceTold);
  if (untold.length === 0) return;
  const { alias } = peerById(store, holderId);
  for (const ask of untold) {
    const body = `${alias} has ended without answering your ask "${excerptOf(store, ask)}". It stays open for when ` +
      `${alias} starts again. To give it to another agent, run: c2c delegate ${ask.messageId} ALIAS`;
    notify(store, ask.askerId, { body, intent: "answer", replyTo: ask.messageId });
  }
  setAbsenceTold(store, holderId, true);
}

/** Closes the asks whose time has run out, and tells their askers. */
export function expireAsks(store: Store): void {
  for (const ask of asksExpiredBy(store, now())) {
    const body = `Your ask "${excerptOf(store, ask)}" has expired: ${
      peerById(store, ask.holderId).alias
    } did not answer.`;
    // An asker on another machine hears it from that machine, which is right even while the two are apart.
    if (peerById(store, ask.askerId).machineId === null) {
      notify(store, ask.askerId, { body, intent: "answer", replyTo: ask.messageId });
    }
    closeAsk(store, ask, "expired");
  }
}
