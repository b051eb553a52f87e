import { openThread } from "./address.ts";
import { REMOTE, type TodoRow } from "./api.ts";
import { useBoard } from "./board.ts";
import { focusSoon } from "./focus.ts";
import { Icon } from "./icons.tsx";
import { useLive } from "./live.ts";
import { Name, Prose } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";
import { ago } from "./words.ts";

const MARKS: Partial<Record<TodoRow["state"], string>> = {
  blocked: "Blocked",
  human: "Needs you",
  cancelled: "Cancelled",
};

/** One to-do. It opens to its whole text, its former holders and what the person can do with it. */
export function TodoCard(
  { todo, brokerId, onFollow }: { todo: TodoRow; brokerId: number; onFollow(id: string): void },
): VNode {
  const { overview: { now, agents } } = useBoard();
  const [isOpen, setOpen] = useState(false);
  const { message_id, state, content, holder, branch, reason, history = [] } = todo;
  const mark = MARKS[state], id = agents.find(({ alias, broker_id }) => alias === holder && broker_id === brokerId)?.id;
  return (
    <article class={`todo is-${state}`} aria-label={content}>
      <button
        type="button"
        id={`todo-${message_id}`}
        class="text"
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        {isOpen ? <WholeText todo={todo} /> : content}
      </button>
      <p class="facts">
        {mark && <span class={`pill ${state === "cancelled" ? "plain" : "clash"}`}>{mark}</span>}
        {holder && state !== "human" && <Name party={{ alias: holder, id }} />}
        {!holder && todo.for && <span class="pill">for {todo.for}</span>}
        {branch && state !== "done" && (
          <span class="quiet">
            <Icon name="branch" />
            {branch}
          </span>
        )}
      </p>
      {reason && (
        <p class="quiet">
          <Prose text={reason} />
        </p>
      )}
      {history.slice(isOpen ? 0 : state === "done" ? history.length : -1).map((line, at) => (
        <p key={at} class="quiet">{line}</p>
      ))}
      <p class="facts">
        <code>{message_id.slice(0, 8)}</code>
        <time>{ago(todo.since, now)}</time>
      </p>
      {isOpen && !REMOTE && <TodoActions todo={todo} onFollow={onFollow} />}
    </article>
  );
}

function WholeText({ todo: { message_id, content } }: { todo: TodoRow }): VNode {
  return <>{useLive("detail", { message_id }).data?.entry.content ?? content}</>;
}

/** What the person can do with a to-do. */
export function TodoActions(
  { todo: { message_id, state, merged }, onFollow }: {
    todo: Pick<TodoRow, "message_id" | "state" | "merged">;
    onFollow?(id: string): void;
  },
): VNode {
  const { act } = useBoard();
  const button = (label: string, change: string): VNode => (
    <button
      type="button"
      class="link"
      onClick={() => act("change_todo", { message_id, change })}
    >
      {label}
    </button>
  );
  return (
    <footer>
      {onFollow && state !== "cancelled" && (
        <button type="button" class="link" onClick={() => (onFollow(message_id), focusSoon("#todo"))}>Add after</button>
      )}
      {onFollow && <button type="button" class="link" onClick={() => openThread(message_id)}>Thread</button>}
      {(state === "held" || state === "human") && button("Queue again", "drop")}
      {state === "human" && button("Mark done", "done")}
      {merged === false && button("Mark merged", "done")}
      {!merged && state !== "merging" && state !== "cancelled" && button("Cancel", "retract")}
    </footer>
  );
}
