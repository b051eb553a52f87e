// A request has stalled once it has waited long for a holder that is not getting on with its work.
import { asksMadeBy } from "../store/asks.ts";
import { brokerById } from "../store/brokers.ts";
import type { Claim } from "../store/claims.ts";
import { uniqueShortId } from "../store/messages.ts";
import { notify } from "../store/notices.ts";
import { humanPeer, type Peer, peerById } from "../store/peers.ts";
import { now, type Store } from "../store/store.ts";
import { blockedSince } from "../store/turn_states.ts";
import { shellCommand } from "../util/shell.ts";
import { releaseCommand, tellWaiter } from "./claims_notices.ts";
import { describePeer, describeSeconds, describeTargets } from "./claims_wording.ts";

/** For how long a request waits for one holder before it can count as stalled. */
export const SECONDS_UNTIL_STALLED = 300;

// A holder that only seems to work, such as one in an endless loop, must not keep a queue waiting in silence either.
const SECONDS_UNTIL_ANY_HOLDER_STALLS = 3600;
const SECONDS_OF_A_PAUSE = 60;

/** Tells a request's owner and the person if it has stalled behind one of `held`, and says whether it has. */
export function reportIfStalled(store: Store, request: readonly Claim[], held: readonly Claim[]): boolean {
  const { peerId, since } = request[0]!, waiter = peerById(store, peerId);
  for (const claim of held) {
    const holder = peerById(store, claim.peerId), waited = now() - Math.max(since, claim.since);
    const cause = waited >= SECONDS_UNTIL_STALLED && causeOfStall(store, { holder, waiter, waited });
    if (!cause) continue;
    const facts = `waited ${describeSeconds(now() - since)} for ${describeTargets(request)}. ${describePeer(holder)} ` +
      `holds ${describeTargets([claim])} and ${cause}.`;
    const folder = claim.brokerId === null ? null : brokerById(store, claim.brokerId).repoPath;
    const command = `${folder ? `${shellCommand(["cd", folder])} && ` : ""}${releaseCommand(claim)}`;
    const person = humanPeer(store);
    notify(store, person.id, { body: `${waiter.alias} has ${facts} To free it, run: ${command}` });
    if (waiter.id === person.id) return true;
    const choices = `You stay queued. Write to ${holder.alias}, or leave the queue with \`c2c release\`.`;
    tellWaiter(store, waiter.id, `You have ${facts} ${choices} Your user has been told, and can free it: ${command}`);
    return true;
  }
  return false;
}

function causeOfStall(
  store: Store,
  { holder, waiter, waited }: { holder: Peer; waiter: Peer; waited: number },
): string | undefined {
  const { turn, lastActiveAt } = holder, pausedBy = now() - SECONDS_OF_A_PAUSE;
  const ask = asksMadeBy(store, holder.id).find(({ assigneeId, ts }) => assigneeId === waiter.id && ts <= pausedBy);
  if (ask) return `is itself waiting for ${waiter.alias} to answer its ask ${uniqueShortId(store, ask.messageId)}`;
  if (holder.brokerKind === "person") return "has not released it";
  const quietSince = turn.state === "working" ? Infinity : Math.max(turn.since, lastActiveAt);
  if (Math.min(quietSince, blockedSince(turn) ?? Infinity) <= pausedBy) {
    return turn.state === "approval" ? "is waiting for its person's approval" : turn.failure ? "is failing" : "is idle";
  }
  return waited >= SECONDS_UNTIL_ANY_HOLDER_STALLS ? "has not released it" : undefined;
}
