import type { Store } from "../../store/store.ts";
import { teamMembers } from "../../store/team.ts";
import { countTodos, type TodoState } from "../../store/todos.ts";
import * as v from "../../util/schema.ts";
import { operation } from "../operation.ts";
import { currentTodos } from "../todos/queue.ts";
import { TodoRows } from "../todos/rows.ts";
import { ID, listLength } from "./looks.ts";
import type { TodoBoard, TodoColumn } from "./views.ts";

const CARDS_PER_COLUMN = 30;
const COLUMNS: Record<TodoState, TodoColumn["name"]> = {
  waiting: "waiting",
  ready: "ready",
  held: "doing",
  human: "doing",
  merging: "merging",
  unmerged: "merging",
  done: "done",
  cancelled: "done",
};

/** One repository's queue. */
export const todos = operation({
  name: "todos",
  description: "The to-dos of one repository, in the columns of a board.",
  input: v.object({ broker_id: ID, limit: listLength(CARDS_PER_COLUMN) }),
  run: ({ store }, { broker_id, limit }): TodoBoard => ({
    columns: columnsOf(store, broker_id, limit),
    audiences: [...new Set(teamMembers(store, broker_id).flatMap(({ alias, role }) => role ? [role, alias] : [alias]))],
  }),
});

function columnsOf(store: Store, brokerId: number, limit: number): TodoColumn[] {
  const rows = new TodoRows(store, brokerId), current = currentTodos(store, brokerId, { finished: limit });
  const byColumn = Object.groupBy(current, ({ state }) => COLUMNS[state]);
  byColumn.done?.sort((a, b) => b.since - a.since);
  return [...new Set(Object.values(COLUMNS))].map((name) => {
    const cards = byColumn[name] ?? [];
    const total = name === "done" ? countTodos(store, brokerId, ["done", "cancelled"]) : cards.length;
    return { name, cards: cards.slice(0, limit).map((todo) => rows.of(todo)), total };
  });
}
