import type {
  Chat,
  ConflictReport,
  Detail,
  Flow,
  Overview,
  Page,
  TodoBoard,
} from "../../src/operations/dashboard/views.ts";

export type * from "../../src/operations/dashboard/views.ts";

/** What each question gives. */
export interface Answers {
  overview: Overview;
  timeline: Page;
  search: Page;
  prepare_search: unknown;
  detail: Detail;
  flows: Flow[];
  chat: Chat;
  conflicts: ConflictReport;
  todos: TodoBoard;
}

/** The other machine that the page shows, if any. Nothing can be done there. */
export const REMOTE: string = document.documentElement.dataset.remote ?? "";

/** What to do when c2c does not answer. */
export const STOPPED = "The dashboard has stopped. Run `c2c dashboard` again, and open the link that it prints.";

/** Asks c2c. A refusal is thrown, in c2c's words. */
export async function request<Result>(name: string, input: object): Promise<Result> {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(input) }).catch(() => undefined);
  if (!response || response.status === 401) throw new Error(STOPPED);
  const result = await response.json();
  if (!response.ok) throw new Error(result.error);
  return result;
}
