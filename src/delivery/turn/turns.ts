import { clearPending, markPending, ring } from "../../store/doorbell.ts";
import { heldByAgent, lease, release, settleShown } from "../../store/inbox.ts";
import { isHandoverCutShort } from "../../store/locks.ts";
import { type Peer, refundWakes, updatePeer } from "../../store/peers.ts";
import { now, type Store } from "../../store/store.ts";
import type { TextForm } from "../../util/text_form.ts";
import { type Batch, fitBatch } from "../batch.ts";
import type { PromptOrigin } from "../client.ts";
import { envelope, replyFor } from "../envelope.ts";
import { dueMail, firstDue } from "../policy/due.ts";
import type { Moment } from "../policy/policy.ts";

// The steps of a turn, for hooks and plugins alike. Each is meant to run inside a write, on a freshly read peer.

const WAKES_REFUNDED_BY_A_NEIGHBOURS_PROMPT = 5;
const MORE_MAIL = "More c2c mail is waiting; it follows after your next tool call or turn.";

/** Leases to the agent as much due mail as fits, wrapped for its model. */
export function handOver(
  store: Store,
  peer: Peer,
  { moment, limit, countsBytes, form }: { moment: Moment; limit: number; countsBytes?: boolean; form: TextForm },
): Batch {
  const batch = fitBatch(store, dueMail(store, peer, moment), {
    limit: limit - MORE_MAIL.length - 2,
    sizeOf: countsBytes ? (text) => new TextEncoder().encode(text).length : undefined,
    render: (copy, body) => envelope({ copy, body, reply: replyFor(store, copy), form }),
  });
  lease(store, batch.items.map(({ copy }) => copy), "agent");
  if (batch.items.length > 0) markPending(store, peer); // So that the next tool hook settles it.
  else if (!firstDue(store, peer, "tool")) clearPending(store, peer);
  return batch;
}

/** A batch as one text; `undefined` for an empty one. */
export function textOf({ items, hasMore }: Batch): string | undefined {
  return [...items.map(({ text }) => text), ...(hasMore ? [MORE_MAIL] : [])].join("\n\n") || undefined;
}

/** The model has answered a request that held what the agent was handed, unless the hook that carried it died. */
export function confirmHanded(store: Store, peer: Peer): void {
  const held = heldByAgent(store, peer.id);
  if (held.length > 0 && isHandoverCutShort(store, peer.id)) release(store, held);
  else settleShown(store, held);
}

/** Nothing will now show whether the model saw what the agent was handed, so it is offered again. */
export function takeBackHanded(store: Store, peer: Peer): void {
  release(store, heldByAgent(store, peer.id));
}

/** A turn begins. */
export function beginTurn(store: Store, peer: Peer, turn: { origin: PromptOrigin; turnId?: string }): void {
  takeBackHanded(store, peer);
  updatePeer(store, peer.id, {
    busy: true,
    turnId: turn.turnId ?? null,
    turnStartedAt: now(),
    personTurn: turn.origin === "person",
    extensions: 0,
    wakePendingAt: null,
    lastActiveAt: now(),
  });
}

/** A person is at work: their prompt fills this session's wake budget, and tops up its neighbours'. */
export function creditPrompt(store: Store, peer: Peer): void {
  updatePeer(store, peer.id, { wakesSpent: 0, guardReported: false });
  for (const id of refundWakes(store, peer.brokerId, WAKES_REFUNDED_BY_A_NEIGHBOURS_PROMPT)) ring(store, id);
}

/** The agent falls idle. Its receiver takes over whatever should still wake it. */
export function endTurn(store: Store, peer: Peer): void {
  updatePeer(store, peer.id, { busy: false, personTurn: false, lastActiveAt: now() });
  if (firstDue(store, peer, "idle")) ring(store, peer.id);
}
