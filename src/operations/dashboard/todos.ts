import type { Store } from "../../store/store.ts";
import { teamMembers } from "../../store/team.ts";
import { countTodos } from "../../store/todos.ts";
import * as v from "../../util/schema.ts";
import { operation } from "../operation.ts";
import { rowsIn } from "../todos/queue.ts";
import { ID } from "./looks.ts";
import type { TodoBoard, TodoColumn, TodoRow } from "./views.ts";

const CARDS_PER_COLUMN = 30;
const COLUMNS: Record<TodoRow["state"], TodoColumn["name"]> = {
  waiting: "waiting",
  blocked: "waiting",
  ready: "ready",
  held: "doing",
  human: "doing",
  merging: "merging",
  done: "done",
  cancelled: "done",
};

/** One repository's queue. */
export const todos = operation({
  name: "todos",
  description: "The to-dos of one repository, in the columns of a board.",
  input: v.object({ broker_id: ID }),
  run: ({ store }, { broker_id }): TodoBoard => ({
    columns: columnsOf(store, broker_id),
    audiences: [...new Set(teamMembers(store, broker_id).flatMap(({ alias, role }) => role ? [role, alias] : [alias]))],
  }),
});

function columnsOf(store: Store, brokerId: number): TodoColumn[] {
  const rows = rowsIn(store, brokerId, { finished: CARDS_PER_COLUMN });
  const byColumn = Object.groupBy(rows, ({ state, merged }) => merged === false ? "merging" : COLUMNS[state]);
  byColumn.done?.sort((a, b) => b.since - a.since);
  return [...new Set(Object.values(COLUMNS))].map((name) => {
    const cards = byColumn[name] ?? [];
    const total = name === "done" ? countTodos(store, brokerId, ["done", "cancelled"]) : cards.length;
    return { name, cards: cards.slice(0, CARDS_PER_COLUMN), total };
  });
}
