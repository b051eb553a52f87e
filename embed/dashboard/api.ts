import type {
  ActionResult,
  Chat,
  ConflictReport,
  Detail,
  Flow,
  Overview,
  Page,
  PairedMachine,
  TodoBoard,
} from "../../src/operations/dashboard/views.ts";
import { serverTime } from "./connection.ts";

export type * from "../../src/operations/dashboard/views.ts";

/** What each question gives. */
export interface Answers {
  overview: Overview;
  timeline: Page;
  thread: Page;
  machines: PairedMachine[];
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

/** What to do when c2c is no longer there. */
export const STOPPED = `The dashboard has stopped. Run \`c2c dashboard${REMOTE && ` --remote ${REMOTE}`}\` again, ` +
  "and open the link that it prints.";

/** What to do when the other machine lacks something that the page needs. */
export const OUTDATED = `The c2c on ${REMOTE} is too old to show this. Upgrade it there.`;

const QUESTION_TIMEOUT_MS = 60_000;
// c2c refuses an action that reaches it later than this, and the page waits a little longer for the answer.
const ACTION_DEADLINE_MS = 10_000;
const ACTION_TIMEOUT_MS = 12_000;
const UNCONFIRMED = "c2c did not answer, so this may not have been done, and it will not be done later. " +
  "Trying again from this page sends nothing twice.";

/** Asks c2c. A refusal is thrown, in c2c's words. */
export function request<Result>(name: string, input: object): Promise<Result> {
  return post(
    name,
    { body: JSON.stringify(input), signal: AbortSignal.timeout(QUESTION_TIMEOUT_MS) },
    "c2c does not answer.",
  );
}

/** Has c2c do something, now or never. */
export function requestAction(name: string, input: object): Promise<ActionResult> {
  return post(name, {
    body: JSON.stringify(input),
    headers: { "C2C-Deadline": `${serverTime() + ACTION_DEADLINE_MS}` },
    // A ping waits for the agent.
    signal: AbortSignal.timeout(name === "ping" ? QUESTION_TIMEOUT_MS : ACTION_TIMEOUT_MS),
  }, UNCONFIRMED);
}

async function post<Result>(name: string, options: RequestInit, unanswered: string): Promise<Result> {
  const response = await fetch(`api/${name}`, { method: "POST", ...options }).catch(() => undefined);
  if (response?.status === 401) throw new Error(STOPPED);
  const result = await response?.json().catch(() => undefined);
  if (result === undefined) throw new Error(unanswered);
  if (response!.ok) return result;
  throw new Error(REMOTE && result.error.includes(`cannot do "${name}"`) ? OUTDATED : result.error);
}
