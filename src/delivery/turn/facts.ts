import { asksToRemindOf } from "../../coordination/open_work.ts";
import { heldByAgent } from "../../store/inbox.ts";
import type { Peer } from "../../store/peers.ts";
import { now, type Store } from "../../store/store.ts";
import { conditionsOf, dueMail, firstDue, hasConflictNotice } from "../policy/due.ts";
import { decide, DIRECT_MESSAGE } from "../policy/policy.ts";
import type { Facts } from "./events.ts";

/** What the machine must know of the way in which a session reports its turns. */
export type Reporting = Pick<Facts, "maxExtensions" | "settlesById">;

const FROM_OUTSIDE: Reporting = { maxExtensions: 0, settlesById: false };

/** The facts about a peer. Each is looked up when it is asked for, since most events need few. */
export function factsOf(
  store: Store,
  peer: Peer,
  { reporting = FROM_OUTSIDE, carries = [] }: { reporting?: Reporting; carries?: readonly string[] } = {},
): Facts {
  return {
    now: now(),
    maxExtensions: reporting.maxExtensions,
    settlesById: reporting.settlesById,
    get holdsMail(): boolean {
      return heldByAgent(store, peer.id).length > 0;
    },
    get hasWakingMail(): boolean {
      return firstDue(store, peer, "idle") !== undefined;
    },
    get hasNewerWakingMail(): boolean {
      return dueMail(store, peer, "idle").some(({ id }) => id > (peer.turn.delay?.throughCopy ?? 0));
    },
    get hasTurnMail(): boolean {
      return dueMail(store, peer, "turn").some(({ messageId, ephemeral }) =>
        ephemeral || !carries.some((id) => messageId.startsWith(id))
      );
    },
    get isWakeFree(): boolean {
      return Boolean(firstDue(store, peer, "idle")?.free);
    },
    get hasReminder(): boolean {
      return asksToRemindOf(store, peer).length > 0 &&
        decide(DIRECT_MESSAGE, conditionsOf(store, peer)).verdict === "wake";
    },
    get hasConflictNotice(): boolean {
      return hasConflictNotice(store, peer);
    },
    get newestHeldCopyId(): number {
      return heldByAgent(store, peer.id).at(-1)?.id ?? 0;
    },
  };
}
