import { now, type Store } from "../store/store.ts";
import { hasKeeper } from "../store/team.ts";
import { type Todo, todosInStates, unmergedTodos } from "../store/todos.ts";

// Work that is never merged must not cost a look at every move of the base branch for ever.
const SECONDS_TO_FOLLOW_UNAWAITED_WORK = 7 * 24 * 3600;

/** The finished to-dos of a broker whose merge c2c looks out for. While a keeper runs, it reports its own merges. */
export function todosToFollow(store: Store, brokerId: number): Todo[] {
  const merging = todosInStates(store, ["merging"], brokerId);
  return [
    ...unmergedTodos(store, brokerId, now() - SECONDS_TO_FOLLOW_UNAWAITED_WORK),
    ...merging.length > 0 && hasKeeper(store, brokerId) ? [] : merging,
  ];
}
