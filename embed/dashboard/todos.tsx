import { REMOTE, type TodoColumn } from "./api.ts";
import { useBoard } from "./board.ts";
import { useLive } from "./live.ts";
import { Empty, Prose } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";
import { TodoCard } from "./todo_card.tsx";
import { TodoForm } from "./todo_form.tsx";

const TITLES: Record<TodoColumn["name"], string> = {
  waiting: "Waiting",
  ready: "Ready",
  doing: "In progress",
  merging: "To merge",
  done: "Finished",
};

/** The queue of one repository as a board, and the form that adds to it. */
export function Todos(): VNode {
  const { overview: { places, agents, todos = {} }, selected } = useBoard();
  const [chosenId, choose] = useState<number>();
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
            onChange={(event) => choose(Number(event.currentTarget.value))}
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
  // Why a to-do waits also depends on processes, whose end writes nothing.
  const { data, error } = useLive("todos", { broker_id: brokerId }, { onTicks: true });
  const [after, setAfter] = useState<string[]>([]);
  const follow = (id: string): void => setAfter((ids) => ids.includes(id) ? ids : [...ids, id]);
  return (
    <>
      <div class="todos" role="region" aria-label="To-dos" tabIndex={-1}>
        {error && !data && <Empty icon="todos" title={error} />}
        {data?.columns.every(({ total }) => total === 0)
          ? <NoTodos />
          : data?.columns.map(({ name, cards, total }) => (
            <section key={name} class={total === 0 ? "vacant" : ""} aria-label={TITLES[name]}>
              <h2 class="heading">
                {TITLES[name]} <small>{total}</small>
              </h2>
              {cards.map((todo) => <TodoCard key={todo.message_id} todo={todo} onFollow={follow} />)}
              {total > cards.length && <p class="quiet">and {total - cards.length} more</p>}
            </section>
          ))}
      </div>
      {!REMOTE && <TodoForm brokerId={brokerId} audiences={data?.audiences ?? []} after={after} setAfter={setAfter} />}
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
