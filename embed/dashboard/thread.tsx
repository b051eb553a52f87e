import { go } from "./address.ts";
import { REMOTE } from "./api.ts";
import { AskActions } from "./ask_actions.tsx";
import { Composer } from "./composer.tsx";
import { useKeptFocus } from "./focus.ts";
import { useLive } from "./live.ts";
import { mayReplyTo, Messages } from "./message.tsx";
import { IconButton, Prose, Trouble } from "./parts.tsx";
import type { VNode } from "./preact.ts";
import { counted, isPerson } from "./words.ts";

/** The whole conversation of one message, and the composer that adds to it. */
export function Thread({ messageId }: { messageId: string }): VNode {
  const { data, error } = useLive("thread", { id: messageId });
  // An older machine cannot list a thread, but it can show the message.
  const alone = useLive("detail", error && !data ? { message_id: messageId } : undefined).data;
  useKeptFocus();
  const entries = data?.entries ?? (alone ? [alone.entry] : []), answerable = entries.filter(mayReplyTo);
  const latest = answerable.findLast(({ from }) => !isPerson(from)) ?? answerable.at(-1);
  return (
    <>
      <div class="filters thread-heading">
        <IconButton icon="back" label="Close the thread" onClick={() => go({ thread: undefined })} />
        <h2>Thread</h2>
        {data && <span class="quiet">{counted(entries.length, "message")}</span>}
      </div>
      <Trouble text={error} />
      <div class="feed thread">
        <div role="log" aria-label="Thread">
          {data?.has_more && (
            <p class="quiet day">
              <Prose text="The earlier messages of this thread are in the timeline." />
            </p>
          )}
          <Messages
            entries={entries}
            place="thread"
            isMarked={({ message_id }) => entries.length > 1 && message_id.startsWith(messageId)}
            footerOf={(entry) => !REMOTE && entry.ask && <AskActions entry={entry} />}
          />
        </div>
      </div>
      {!REMOTE && <Composer latest={latest} hasRecipients={false} />}
    </>
  );
}
