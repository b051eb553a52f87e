import type { Entry } from "./api.ts";
import { useBoard } from "./board.ts";
import { clearDraft, editDraft, useDraft } from "./drafts.ts";
import { submitOnEnter } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";
import { findTarget, TargetMenu, targetsOf } from "./recipients.tsx";
import { isPerson } from "./words.ts";

const CLOSINGS = { acked: "been answered", declined: "been declined", expired: "expired", retracted: "been retracted" };

/** Answers or declines an ask. If the ask closes while the person types, their text stays, and can go as a reply. */
export function AnswerForm({ entry, name }: { entry: Entry; name: string }): VNode {
  const { act } = useBoard();
  const draft = useDraft(name), { content, key } = draft, { message_id, from, ask } = entry;
  const [isSending, setSending] = useState(false);
  const isOpen = ask?.outcome === "open", isReady = !isSending && content.trim() !== "";
  const notice = noticeOf(entry);
  const send = async (declines: boolean): Promise<void> => {
    if (!isReady) return;
    setSending(true);
    const isDone = await act(isOpen ? "answer" : "reply", { message_id, content, declines, note: false, key });
    setSending(false);
    if (isDone) clearDraft(name, draft);
  };
  return (
    <form class="answer" onSubmit={(event) => (event.preventDefault(), send(false))}>
      {notice && !isSending && <p class="remedy halted">{notice}</p>}
      <textarea
        rows={1}
        aria-label={`Your answer to ${from.alias}`}
        placeholder="Your answer, or why not…"
        value={content}
        onInput={(event) => editDraft(name, { content: event.currentTarget.value, parent: entry })}
        onKeyDown={submitOnEnter}
      />
      {isOpen
        ? <button type="button" class="button" aria-disabled={!isReady} onClick={() => send(true)}>Decline</button>
        : <button type="button" class="button" onClick={() => clearDraft(name)}>Discard</button>}
      <button type="submit" class="button primary" aria-disabled={!isReady}>
        {isOpen ? "Answer" : "Send as a reply"}
      </button>
    </form>
  );
}

function noticeOf({ ask }: Entry): string | undefined {
  const { outcome, holder } = ask!;
  if (outcome === "open") {
    return isPerson(holder) ? undefined : `${holder.alias} holds this ask. Your answer closes it.`;
  }
  return `This ask has ${CLOSINGS[outcome]}. Your text is kept here.`;
}

/** What the person can do with anyone's ask: close it, or give it to another agent. */
export function AskActions({ entry }: { entry: Entry }): VNode | null {
  const board = useBoard(), { message_id, from, ask } = entry, name = `close ${message_id}`;
  const hasText = useDraft(name).content !== "", isOpen = ask?.outcome === "open";
  const [isClosing, setClosing] = useState(false);
  const [chosen, choose] = useState<string>();
  if (!isOpen && !hasText) return null;
  const parties = [`agent ${from.id}`, `agent ${ask!.holder.id}`];
  const groups = targetsOf(board)
    .map(({ name, targets }) => ({ name, targets: targets.filter(({ key, to }) => to && !parties.includes(key)) }))
    .filter(({ targets }) => targets.length > 0);
  const target = findTarget(groups, chosen);
  const delegate = (event: Event): void => {
    event.preventDefault();
    board.act("delegate", { message_id, to: target!.to, broker_id: target!.broker_id });
  };
  return (
    <div class="ask-actions">
      {(isClosing || hasText) && <AnswerForm entry={entry} name={name} />}
      {isOpen && (
        <form onSubmit={delegate}>
          {isPerson(from)
            ? <button type="button" class="button" onClick={() => board.act("retract", { message_id })}>Retract</button>
            : !isClosing && !hasText && (
              <button type="button" class="button" onClick={() => setClosing(true)}>Answer or decline</button>
            )}
          {groups.length > 0 && <TargetMenu label="Give it to" groups={groups} value={target} onChange={choose} />}
          {target && <button type="submit" class="button primary">Delegate</button>}
        </form>
      )}
    </div>
  );
}
