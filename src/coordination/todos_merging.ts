// What a team's keeper needs of the queue. `checkLandings`, which runs git, is in `repository/todo_landings.ts`.
import { excerptOf } from "../store/asks.ts";
import { ring } from "../store/doorbell.ts";
import { aliasOwner, peerById } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { type Todo, todoOf, todosHeldBy, todosIn, todosInStates, type TodoState, updateTodo } from "../store/todos.ts";
import { completeTodo, dismissHolder, giveUpOn } from "./todos.ts";
import { membersIn } from "./todos_fit.ts";
import { hold, holderAlias } from "./todos_holding.ts";

/** A to-do, in short. */
export interface TodoSummary extends Pick<Todo, "messageRow" | "messageId" | "since"> {
  state: TodoState;
  /** Who holds it, or has finished it. */
  alias?: string;
  /** The start of its text, on one line. */
  title: string;
}

/** What came of merging a member's work. */
export type MergeReport = { type: "merged"; summary: string } | { type: "failed"; reason: string };

/** After this many failed merges, a to-do goes to the person. */
const MAX_FAILED_MERGES = 3;

/** How much of a merge's summary, or of the reason for its failure, is passed on. */
export const MAX_REPORT_CHARACTERS = 8000;

const REASON_CHARACTERS_FOR_THE_PERSON = 500;

/** The to-dos that a broker's keeper is to merge, in the order in which they were finished. */
export function todosAwaitingMerge(store: Store, brokerId: number): (TodoSummary & { alias: string })[] {
  return todosInStates(store, ["merging"], brokerId).sort((a, b) => a.since - b.since)
    .map((todo) => ({ ...summaryOf(store, todo), alias: holderAlias(store, todo) }));
}

/** Completes a to-do, or gives it back to its holder. It does nothing if the to-do has moved on since it was listed. */
export function reportMerge(store: Store, listed: Pick<Todo, "messageRow" | "since">, report: MergeReport): void {
  store.write(() => {
    const todo = todoOf(store, listed);
    if (todo?.state !== "merging" || todo.since !== listed.since) return;
    if (report.type === "failed") return sendBack(store, todo, cut(report.reason, MAX_REPORT_CHARACTERS));
    completeTodo(store, todo, { summary: cut(report.summary, MAX_REPORT_CHARACTERS) });
    ring(store, todo.assigneeId!);
  });
}

/** Whether a member holds a to-do, or waits for one to be merged. */
export function holdsTodo(store: Store, { brokerId, alias }: { brokerId: number; alias: string }): boolean {
  const peer = aliasOwner(store, brokerId, alias);
  return peer !== undefined && todosHeldBy(store, peer.id).length > 0;
}

/** Every to-do of a broker, oldest first. */
export function summarizeTodos(store: Store, brokerId: number): TodoSummary[] {
  return todosIn(store, brokerId).map((todo) => summaryOf(store, todo));
}

/** Has the receivers of a broker's members hand out what is ready. Call it when a member may have become free. */
export function offerTodos(store: Store, brokerId: number): void {
  for (const { peer } of membersIn(store, brokerId)) ring(store, peer.id);
}

function sendBack(store: Store, merging: Todo, reason: string): void {
  const todo = updateTodo(store, merging, { failedMerges: merging.failedMerges + 1 });
  if (todo.failedMerges < MAX_FAILED_MERGES) {
    const note = `Your work on this to-do was not merged. Fix the cause, then finish the to-do again.\n\n${reason}`;
    return void hold(store, todo, { holder: peerById(store, todo.assigneeId!), note });
  }
  const leaving = {
    reason: `its work was not merged: ${JSON.stringify(cut(reason, REASON_CHARACTERS_FOR_THE_PERSON))}`,
  };
  giveUpOn(store, dismissHolder(store, todo, leaving), `has failed to merge ${MAX_FAILED_MERGES} times`);
}

function summaryOf(store: Store, todo: Todo): TodoSummary {
  const { messageRow, messageId, since, state, assigneeId } = todo;
  const alias = assigneeId === null ? undefined : holderAlias(store, todo);
  return { messageRow, messageId, since, state, alias, title: excerptOf(store, todo) };
}

/** The start and the end of a long text. A check's output names the failure at its end. */
function cut(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit / 4)}…${text.slice(-limit * 3 / 4)}`.toWellFormed();
}
