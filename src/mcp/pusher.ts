import { addressOf, envelope, guidance } from "../delivery/envelope.ts";
import { watchAsReceiver } from "../delivery/receiver/inbox_watch.ts";
import { letterOf, viewpointOf } from "../delivery/viewpoint.ts";
import { hasReceiver } from "../identity/liveness.ts";
import { Follower } from "../monitor/follower.ts";
import type { Call } from "../operations/operation.ts";
import { recordShown } from "../store/ephemeral.ts";
import type { Peer } from "../store/peers.ts";
import { markProofShown } from "../store/proofs.ts";

// A longer push may be cut, so `ack_inbox` keeps an ephemeral body until `read` has shown it.
const SURELY_WHOLE_CHARACTERS = 10_000;

/** Where pushes go, and until when. */
export interface PushOptions {
  push: (text: string, meta: Record<string, string>) => Promise<void>;
  signal: AbortSignal;
}

/** Pushes each message that should wake a session, once. It stays unread: a push may be dropped without a sign. */
export async function pushMail(call: Call, first: Peer, { push, signal }: PushOptions): Promise<void> {
  const { store } = call;
  let follower: Follower | undefined;
  for await (const { trigger, peer } of watchAsReceiver(store, first, { signal })) {
    if (trigger === "tick") continue;
    // If hooks wake this session, they also prove delivery, and a push would only duplicate the mail.
    if (hasReceiver(store, peer) || peer.wakeRoute !== null) continue;
    follower ??= new Follower(call, { peer, wakeOnly: true, drain: false });
    for (const { copy, body } of follower.next()) {
      const letter = letterOf(store, copy, { body, viewpoint: viewpointOf(call) });
      const text = `${envelope(letter, body)}\n${guidance([letter], { form: "tool" })}`;
      if (letter.isUsersWord) markProofShown(store, copy);
      await push(`${text}\nIt stays unread until you pass its id to the ack_inbox tool.`, {
        from: copy.fromAlias,
        to: addressOf(copy),
        ts: `${copy.ts}`,
        message_id: copy.messageId,
      });
      if (copy.ephemeral && text.length <= SURELY_WHOLE_CHARACTERS) recordShown(store, copy, copy.bytes);
    }
  }
}
