// Notices when the changes of finished to-dos reach the base branch.
import { completeTodo } from "../coordination/todos.ts";
import { tellThoseWaiting } from "../coordination/todos_cancelling.ts";
import { todosToFollow } from "../coordination/todos_following.ts";
import { holderAlias } from "../coordination/todos_holding.ts";
import type { Context } from "../identity/context.ts";
import type { Store } from "../store/store.ts";
import { type RecordedWork, saveWork, type Todo, todoOf, updateTodo, workOf } from "../store/todos.ts";
import { messageOf } from "../util/errors.ts";
import { firstOf } from "../util/lists.ts";
import { LandingFinder } from "./conflicts/landing.ts";
import { scratchFolder } from "./conflicts/scratch.ts";

/** What a check has found out about one to-do. Without an obstacle, it has landed. */
interface Finding {
  work?: RecordedWork;
  obstacle?: string;
}

let latestCheck: Promise<unknown> = Promise.resolve();

/**
 * Completes those of a broker's finished to-dos whose changes are now in the base branch, and gives the files that change
 * when that branch moves. It reads worktrees and runs git, but none of a repository's own programs.
 */
export function checkLandings(context: Pick<Context, "store" | "roots" | "env">, brokerId: number): Promise<string[]> {
  // A process has one scratch folder, so its checks take turns.
  const check = async (): Promise<string[]> => {
    const { store } = context, todos = todosToFollow(store, brokerId);
    if (todos.length === 0) return [];
    using cleanups = new DisposableStack();
    // The finder is made on demand, so that whatever keeps it from working is shown with the to-dos.
    let made: LandingFinder | undefined;
    const finder = (): LandingFinder =>
      made ??= cleanups.use(new LandingFinder(scratchFolder(context, `todos-${Deno.pid}`)));
    for (const todo of todos) {
      const finding = await examine(store, finder, todo);
      if (finding) record(store, todo, finding);
    }
    return [...made?.baseFiles ?? []];
  };
  return latestCheck = latestCheck.then(check, check);
}

/** It gives nothing if all is as at the last check. */
async function examine(store: Store, finder: () => LandingFinder, todo: Todo): Promise<Finding | undefined> {
  if (todo.worktree === null) return { obstacle: "c2c does not know the worktree in which it was done" };
  let work = workOf(store, todo);
  try {
    work ??= await finder().record(todo.worktree, todo.ts);
    if (!work) return {};
    const landing = await finder().check(todo.worktree, work);
    if (!landing) return undefined;
    const { base, missing } = landing;
    if (missing.length === 0) return {};
    const files = firstOf(missing.map((path) => JSON.stringify(path))), where = todo.branch ? ` on ${todo.branch}` : "";
    return {
      work: { ...work, lackedBy: base.tip },
      obstacle: `${base.name} lacks the changes to ${files} that ${holderAlias(store, todo)} made${where}`,
    };
  } catch (error) {
    return {
      work: work && { ...work, lackedBy: undefined },
      obstacle: `c2c cannot tell whether it is merged (${messageOf(error)})`,
    };
  }
}

function record(store: Store, examined: Todo, { work, obstacle }: Finding): void {
  if (obstacle === examined.obstacle && !work?.lackedBy) return;
  store.write(() => {
    const todo = todoOf(store, examined);
    if (todo?.state !== examined.state || todo.since !== examined.since) return;
    if (obstacle === undefined) return void completeTodo(store, todo);
    if (work) saveWork(store, todo, work);
    const isTold = todo.state === "unmerged" && !todo.isDelayTold;
    if (isTold) {
      tellThoseWaiting(
        store,
        todo,
        (ids) =>
          `is done, but ${obstacle}. Once it is merged, these start: ${ids}. ` +
          "If it is merged in another form, the person says so with `c2c todo done ID`.",
      );
    }
    updateTodo(store, todo, { obstacle, ...isTold && { isDelayTold: 1 } });
  });
}
