import { go } from "./address.ts";
import { REMOTE, type TodoColumn } from "./api.ts";
import { useBoard } from "./board.ts";
import { editDraft, useDraft } from "./drafts.ts";
import { useKeptFocus } from "./focus.ts";
import { useLive } from "./live.ts";
import { Empty, Prose, Trouble } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";
import { TodoCard } from "./todo_card.tsx";
import { TodoForm } from "./todo_form.tsx";

const CARDS_PER_PAGE = 30;
const TITLES: Record<TodoColumn["name"], string> = {
  waiting: "Waiting",
  ready: "Ready",
  doing: "In progress",
  merging: "To merge",
  done: "Finished",
};

/** The queue of one repository as a board, and the form that adds to it. */
export function Todos(): VNode {
  const { overview: { places, agents, todos = {} }, selected, address: { repo: chosenId } } = useBoard();
  const offered = places.filter(({ id }) =>
    todos[id] !== undefined || agents.some(({ broker_id }) => broker_id === id)
  );
  const wanted = chosenId ?? selected?.broker_id ?? offered.find(({ id }) => todos[id])?.id;
  const place = offered.find(({ id }) => id === wanted) ?? offered[0];
  if (!place) return <NoTodos />;
  return (
    <>
      {offered.length > 1 && (
        <div class="filters">
          <select
            aria-label="Repository"
            value={place.id}
            onChange={(event) => go({ repo: Number(event.currentTarget.value) })}
          >
            {offered.map(({ id, name }) => <option key={id} value={id}>{name}</option>)}
          </select>
        </div>
      )}
      <Queue key={place.id} brokerId={place.id} />
    </>
  );
}

function Queue({ brokerId }: { brokerId: number }): VNode {
  const [limit, setLimit] = useState(CARDS_PER_PAGE);
  // Why a to-do waits also depends on processes, whose end writes nothing.
  const { data, error } = useLive("todos", { broker_id: brokerId, limit }, { onTicks: true, keepsLast: true });
  const draftName = `todo ${brokerId}`, { after = [] } = useDraft(draftName);
  const follow = (id: string): void => editDraft(draftName, { after: [...new Set([...after, id])] });
  useKeptFocus();
  return (
    <>
      <Trouble text={error} />
      <div class="todos" role="region" aria-label="To-dos" tabIndex={-1}>
        {data?.columns.every(({ total }) => total === 0)
          ? <NoTodos />
          : data?.columns.map(({ name, cards, total }) => (
            <section key={name} class={total === 0 ? "vacant" : ""} aria-label={TITLES[name]}>
              <h2 class="heading">
                {TITLES[name]} <small>{total}</small>
              </h2>
              {cards.map((todo) => (
                <TodoCard
                  key={todo.message_id}
                  todo={todo}
                  brokerId={brokerId}
                  onFollow={follow}
                />
              ))}
              {total > cards.length && (
                <button
                  type="button"
                  class="link"
                  onClick={() => setLimit(limit + CARDS_PER_PAGE)}
                >
                  Show more ({total - cards.length} left)
                </button>
              )}
            </section>
          ))}
      </div>
      {!REMOTE && <TodoForm brokerId={brokerId} audiences={data?.audiences ?? []} draftName={draftName} />}
    </>
  );
}

function NoTodos(): VNode {
  return (
    <Empty icon="todos" title="No to-dos">
      <p>
        <Prose text="A to-do waits here until a member of the repository’s team is free for it. `c2c todo add` queues one too." />
      </p>
    </Empty>
  );
}
