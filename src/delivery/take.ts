import type { Context } from "../identity/context.ts";
import { ring } from "../store/doorbell.ts";
import { recordShown } from "../store/ephemeral.ts";
import { lease, releaseAbandoned, settleShown } from "../store/inbox.ts";
import { joinReaders } from "../store/locks.ts";
import type { Copy } from "../store/messages.ts";
import { type Peer, updatePeer } from "../store/peers.ts";
import { outdatePreparedAnswer } from "../store/prepared_answers.ts";
import { markProofShown } from "../store/proofs.ts";
import { now } from "../store/store.ts";
import { type Batch, type BatchOptions, fitBatch } from "./batch.ts";
import { afterDelivery } from "./reply.ts";
import { recordPreparedPrompt } from "./turn/runner.ts";

/** Leases the first of `copies` that fit to this command. They are settled once the reply has been delivered. */
export function take(context: Context, peer: Peer, request: BatchOptions & { copies: () => Iterable<Copy> }): Batch {
  const { store } = context;
  if (context.signal?.aborted) return { items: [], hasMore: false };
  if (request.copies()[Symbol.iterator]().next().done) return { items: [], hasMore: false }; // Takes no write lock.
  return store.write(() => {
    recordPreparedPrompt(store, peer.id);
    releaseAbandoned(store, peer.id);
    const batch = fitBatch(store, request.copies(), request);
    const copies = batch.items.map(({ copy }) => copy);
    const membership = joinReaders(store, peer.id);
    const step = { run(): void {}, [Symbol.dispose]: () => membership.close() };
    context.afterReply.push(step);
    // Settling is enabled only after the commit: if the write fails, the reply shows no mail and must settle none.
    store.afterCommit(() => step.run = () => settleShown(store, copies));
    lease(store, copies, "command");
    outdatePreparedAnswer(store, peer);
    for (const { copy, letter } of batch.items) if (letter.isUsersWord) markProofShown(store, copy);
    updatePeer(store, peer.id, { lastActiveAt: now() });
    if (batch.hasMore) ring(store, peer.id); // A plugin polls again only when it is rung.
    return batch;
  });
}

/** Once the reply has been delivered, lets `ack_inbox` or a reply settle the ephemeral bodies that it showed whole. */
export function countAsShown(context: Context, shown: readonly { copy: Copy; isPreview?: boolean }[]): void {
  for (const { copy, isPreview } of shown) {
    if (copy.ephemeral && !isPreview) afterDelivery(context, () => recordShown(context.store, copy, copy.bytes));
  }
}
