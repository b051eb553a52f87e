import { useBoard } from "./board.ts";
import { clearDraft, editDraft, useDraft } from "./drafts.ts";
import { IconButton, submitOnEnter } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";

interface Props {
  brokerId: number;
  /** The roles and aliases of the repository's team. */
  audiences: readonly string[];
  draftName: string;
}

/** Where the person adds a to-do. */
export function TodoForm({ brokerId, audiences, draftName }: Props): VNode {
  const { overview: { agents }, act } = useBoard();
  const draft = useDraft(draftName), { content, key, to: who = "", after = [] } = draft;
  const [isSending, setSending] = useState(false);
  const running = agents.filter(({ broker_id, status }) => broker_id === brokerId && status !== "ended");
  const choices = new Set([...audiences, ...running.map(({ alias }) => alias), ...who ? [who] : []]);

  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (isSending || !content.trim()) return;
    setSending(true);
    const isDone = await act("add_todo", { broker_id: brokerId, content, after, for: who || undefined, key });
    setSending(false);
    if (isDone) clearDraft(draftName, draft);
  };

  return (
    <form class="composer" aria-label="Add a to-do" onSubmit={submit}>
      {after.length > 0 && (
        <p class="replying">
          <span>After {after.map((id) => id.slice(0, 8)).join(", ")}</span>
          <IconButton icon="close" label="Wait for nothing" onClick={() => editDraft(draftName, { after: [] })} />
        </p>
      )}
      <textarea
        id="todo"
        rows={1}
        aria-label="To-do"
        placeholder="What is to be done…"
        value={content}
        onInput={(event) => editDraft(draftName, { content: event.currentTarget.value })}
        onKeyDown={submitOnEnter}
      />
      <div class="controls">
        <select
          aria-label="For"
          value={who}
          onChange={(event) => editDraft(draftName, { to: event.currentTarget.value })}
        >
          <option value="">For any member</option>
          {[...choices].map((word) => <option key={word} value={word}>For {word}</option>)}
        </select>
        <button type="submit" class="button primary" aria-disabled={isSending || !content.trim()}>Add</button>
      </div>
    </form>
  );
}
