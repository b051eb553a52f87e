import type { Entry } from "./api.ts";
import { useBoard } from "./board.ts";
import { clearDraft, type Draft, draftNameAt, editDraft, useDraft } from "./drafts.ts";
import { focusSoon } from "./focus.ts";
import { Icon } from "./icons.tsx";
import { labelOf } from "./names.ts";
import { Choice, IconButton, submitOnEnter } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";
import { findTarget, TargetMenu, targetsOf } from "./recipients.tsx";
import { isPerson } from "./words.ts";

const KINDS = [
  ["message", "Message", "Wakes the agent"],
  ["ask", "Ask", "Wakes the agent, and stays open until it answers"],
  ["note", "Note", "Waits for the agent’s next turn"],
] as const;

/**
 * Where the person writes: now or later, to one agent or a repository, or in reply to a message. In a thread it always
 * replies, to `latest` unless they chose another message.
 */
export function Composer({ latest, hasRecipients }: { latest?: Entry; hasRecipients: boolean }): VNode {
  const board = useBoard(), { overview, address, selected, act } = board;
  const name = draftNameAt(address), draft = useDraft(name);
  const [isSending, setSending] = useState(false);
  const { content, when, key, kind = "message", parent = latest } = draft;
  // Once something is written, newer mail no longer changes what it replies to.
  const edit = (changes: Partial<Draft>): void => editDraft(name, { parent, ...changes });

  const chosen = draft.to ?? (selected && `agent ${selected.id}`);
  const groups = targetsOf(board, chosen), target = findTarget(groups, chosen);
  const isAnswer = parent?.ask?.outcome === "open" && isPerson(parent.ask.holder);
  const addressee = !parent
    ? target?.label
    : parent.room
    ? `#${parent.room}`
    : labelOf(counterpartOf(parent), overview);
  const isReady = !isSending && content.trim() !== "";

  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (!isReady || !addressee) return;
    setSending(true);
    const isDone = parent
      ? await act("reply", { message_id: parent.message_id, content, note: kind === "note", key })
      : await act(when === undefined ? "write" : "schedule", { ...target, content, kind, when, key });
    setSending(false);
    // With an agent selected, the next message is for that agent again.
    if (isDone) clearDraft(name, selected ? { ...draft, to: undefined } : draft);
  };
  const toggleLater = (): void => {
    edit({ when: when === undefined ? "" : undefined });
    focusSoon("#when");
  };

  return (
    <form class="composer" aria-label="Write" hidden={!hasRecipients && !parent} onSubmit={submit}>
      {parent && (
        <p class="replying">
          <span>
            {isAnswer ? "Answering" : parent.room ? "Replying in" : "Replying to"} <b>{addressee}</b>: {parent.content}
          </span>
          {parent.message_id !== latest?.message_id && (
            <IconButton
              icon="close"
              label="Do not reply to this"
              onClick={() => edit({ parent: undefined })}
            />
          )}
        </p>
      )}
      <textarea
        id="compose"
        rows={1}
        aria-label="Text"
        placeholder={`Write to ${addressee ?? "an agent"}…`}
        value={content}
        onInput={({ currentTarget: { value } }) => edit({ content: value })}
        onKeyDown={submitOnEnter}
      />
      {when !== undefined && (
        <label class="when">
          When
          <input
            id="when"
            required
            placeholder="10m, 2031-01-31T09:00, or to repeat @hourly or 0 9 * * 1-5"
            value={when}
            onInput={(event) => edit({ when: event.currentTarget.value })}
          />
        </label>
      )}
      <div class="controls">
        {!parent && <TargetMenu label="To" groups={groups} value={target} onChange={(to) => edit({ to })} />}
        <Choice
          label="Kind"
          options={KINDS.filter(([kind]) => !parent || kind !== "ask")}
          value={kind}
          onChange={(kind) => edit({ kind })}
        />
        {!parent && (
          <button
            type="button"
            class="button later"
            aria-label="Later"
            aria-pressed={when !== undefined}
            onClick={toggleLater}
          >
            <Icon name="later" />
            <span>Later</span>
          </button>
        )}
        <button type="submit" class="button primary" aria-disabled={!isReady}>
          {when === undefined ? "Send" : "Schedule"}
        </button>
      </div>
    </form>
  );
}

/** Who gets a reply. One to the person's own message follows it. */
function counterpartOf({ from, to, ask }: Entry): Entry["from"] {
  if (!isPerson(from)) return from;
  return ask?.holder ?? (to.length === 1 ? to[0]! : { alias: to.map(({ alias }) => alias).join(", ") });
}
