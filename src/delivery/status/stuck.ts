// An agent is stuck once it has been failing, or waiting for approval, for a minute while work waits for it.
import { hasReceiver } from "../../identity/liveness.ts";
import { type Ask, asksHeldBy, excerptOf, markStuckTold } from "../../store/asks.ts";
import { heldByAgent } from "../../store/inbox.ts";
import { notify } from "../../store/notices.ts";
import { humanPeer, type Peer, peerById, updatePeer } from "../../store/peers.ts";
import { now, type Store } from "../../store/store.ts";
import { blockedSince } from "../../store/turn_states.ts";
import { firstDue } from "../policy/due.ts";
import { SECONDS_UNTIL_STUCK } from "../timers.ts";
import { describeFailure } from "./forecast.ts";

const MOST_ASKS_NAMED = 10;

/** Tells each asker, and the person, that a session is stuck. They hear once, for as long as it stays so. */
export function reportIfStuck(store: Store, peerId: number): void {
  if (!pendingNotices(store, peerById(store, peerId))) return; // The usual case takes no write lock.
  store.write(() => {
    const peer = peerById(store, peerId), untold = pendingNotices(store, peer);
    if (!untold) return;
    const { since, asks, isPersonUntold } = untold, person = humanPeer(store);
    const byAsker = Map.groupBy(asks, ({ askerId }) => askerId);
    for (const [askerId, own] of byAsker) {
      const cause = causeOf(peer, { isForRemote: peerById(store, askerId).machineId !== null });
      const isTodo = own[0]!.intent === "todo";
      const fate = isTodo && peer.turn.state !== "approval" ? "goes back to the queue if that lasts" : "stays open";
      const body = `${cause} Your ${isTodo ? "to-do" : "ask"} "${excerptOf(store, own[0]!)}" ${fate}. ${
        delegation(own)
      }`;
      notify(store, askerId, { body, intent: "answer", replyTo: own[0]!.messageId });
    }
    for (const ask of asks) markStuckTold(store, ask, since);
    if (!isPersonUntold) return;
    updatePeer(store, peer.id, { stuckToldFor: since });
    if (byAsker.has(person.id)) return;
    const held = asksHeldBy(store, peer.id);
    const work = held.length > 0
      ? `It holds ${held.length} open ask(s). ${delegation(held)}`
      : "Mail is waiting for it. To give the work to another agent, run: c2c send ALIAS 'TEXT'";
    notify(store, person.id, { body: `${causeOf(peer, { isForRemote: false })} ${work}` });
  });
}

/** Who has yet to hear that a session is stuck, if it is. */
function pendingNotices(store: Store, peer: Peer): { since: number; asks: Ask[]; isPersonUntold: boolean } | undefined {
  const since = blockedSince(peer.turn), limit = now() - SECONDS_UNTIL_STUCK;
  if (since === undefined || since > limit) return undefined;
  // With its receiver gone, nothing would have reported that the dialog has closed.
  if (peer.turn.dialog && peer.wakeRoute !== null && !hasReceiver(store, peer)) return undefined;
  const held = asksHeldBy(store, peer.id).filter(({ ts }) => ts <= limit);
  const asks = held.filter(({ stuckToldFor }) => stuckToldFor !== since);
  const hasOldMail = (): boolean =>
    [firstDue(store, peer, "idle"), ...heldByAgent(store, peer.id)].some((copy) => copy && copy.ts <= limit);
  const isPersonUntold = peer.stuckToldFor !== since && (held.length > 0 || hasOldMail());
  return asks.length > 0 || isPersonUntold ? { since, asks, isPersonUntold } : undefined;
}

function causeOf({ alias, turn }: Peer, { isForRemote }: { isForRemote: boolean }): string {
  if (turn.state === "approval") return `${alias} is stuck: it is waiting for its person's approval.`;
  const { kind, message } = turn.failure!;
  const failure = describeFailure({ kind, message: isForRemote ? undefined : message });
  return `${alias} is stuck, and failing: ${failure}. c2c keeps trying to wake it.`;
}

function delegation([first, ...others]: readonly Ask[]): string {
  const rest = others.slice(0, MOST_ASKS_NAMED).map(({ messageId }) => messageId).join(" ");
  return `${rest && `The same goes for ${rest}. `}To give it to another agent, run: c2c delegate ${
    first!.messageId
  } ALIAS`;
}
