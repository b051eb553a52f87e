import { uniqueShortId } from "../store/messages.ts";
import { notify } from "../store/notices.ts";
import { spendTodoProof } from "../store/proofs.ts";
import type { Store } from "../store/store.ts";
import { dependentsOf, isHeld, type Todo, updateTodo } from "../store/todos.ts";
import { firstOf } from "../util/lists.ts";
import { nameTodo, takeAway } from "./todos_holding.ts";

/** Ends a to-do that will not be done. `what` says why, in words that follow its name. Call it inside a write. */
export function cancelTodo(store: Store, todo: Todo, what: string): Todo {
  if (isHeld(todo)) takeAway(store, todo);
  spendTodoProof(store, todo);
  const remedy = "Retract what is no longer wanted, or add it again after another to-do.";
  tellThoseWaiting(store, todo, (ids) => `${what}, so what comes after it will not start: ${ids}. ${remedy}`);
  return updateTodo(store, todo, { state: "cancelled", obstacle: `it ${what}` });
}

/** Tells whoever has added a to-do that waits for this one. `say` gives the words that follow its name. */
export function tellThoseWaiting(store: Store, todo: Todo, say: (ids: string) => string): number[] {
  const byAdder = Map.groupBy(dependentsOf(store, todo), ({ askerId }) => askerId);
  for (const [askerId, own] of byAdder) {
    const ids = firstOf(own.map(({ messageId }) => uniqueShortId(store, messageId)));
    const body = `The to-do ${nameTodo(store, todo)} ${say(ids)}`;
    notify(store, askerId, { body, intent: "answer", replyTo: todo.messageId });
  }
  return [...byAdder.keys()];
}
