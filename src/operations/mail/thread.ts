import { type Message, messageById, requireMessage } from "../../store/messages.ts";
import type { Store } from "../../store/store.ts";
import { rowsOfConversation, selectRows } from "../../store/timeline.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import type { Page } from "../dashboard/views.ts";
import { text } from "../fields.ts";
import { operation } from "../operation.ts";
import { confinedTo, EXCERPT_FIELD, MAX_ENTRIES, pageOf } from "./timeline.ts";

/** The conversation that a message is part of. An agent sees only what it has sent or received of that. */
export const thread = operation({
  name: "thread",
  description: "The whole conversation of a message, oldest first. Looking marks nothing read.",
  input: v.object({ id: text("The id of any message in it"), max_chars: EXCERPT_FIELD }),
  run(call, { id, max_chars }): Page {
    const { store } = call, message = requireMessage(store, id), reader = confinedTo(call);
    const among = rowsOfConversation(store, conversationOf(store, message));
    const selection = { among, involving: reader ? [[reader.id]] : [], shownTo: reader?.id };
    const rows = selectRows(store, selection, MAX_ENTRIES + 1);
    if (reader && rows.length === 0) {
      throw new UserError(
        `Nothing in the conversation of ${message.messageId} is to or from you: \`c2c log\` shows your mail`,
      );
    }
    return pageOf(store, rows, { limit: MAX_ENTRIES, max_chars });
  },
});

// A notice of c2c's names the message that it is about, and no conversation.
function conversationOf(store: Store, { messageId, conversationId, replyTo }: Message): string {
  return conversationId ?? (replyTo === null ? messageId : messageById(store, replyTo)?.conversationId ?? replyTo);
}
