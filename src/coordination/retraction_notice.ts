import { type Copy, uniqueShortId } from "../store/messages.ts";
import { notify } from "../store/notices.ts";
import type { Store } from "../store/store.ts";
import { shortId } from "../util/message_id.ts";

const NOUNS: Record<string, string> = { ask: "ask", answer: "answer", todo: "to-do" };

/** Tells a copy's reader that it has been taken back. That wakes it only if the message itself could. */
export function tellOfRetraction(
  store: Store,
  copy: Copy,
  { replacement, intent }: { replacement?: string; intent?: "retraction" } = {},
): void {
  const what = `${NOUNS[copy.intent ?? ""] ?? "message"} ${uniqueShortId(store, copy.messageId)}`;
  const body = replacement === undefined
    ? `${copy.fromAlias} has retracted the ${what}. Do not act on it.`
    : `${copy.fromAlias} has retracted the ${what}, and replaced it with ${shortId(replacement)}.`;
  const [addressed, deferred] = [Boolean(copy.addressed), Boolean(copy.deferred)];
  notify(store, copy.peerId, { body, intent, replyTo: copy.messageId, addressed, deferred });
}
