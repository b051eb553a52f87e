import type { TodoSummary } from "../coordination/todos_merging.ts";

const SUBJECT_CHARACTERS = 72;

/** The message of the commit that holds a member's work on some to-dos, or on none. */
export function commitMessage(alias: string, todos: readonly TodoSummary[]): string {
  const title = todos.length === 1 ? todos[0]!.title : `Work of ${alias}`;
  const subject = title.length > SUBJECT_CHARACTERS
    ? `${title.slice(0, SUBJECT_CHARACTERS - 1).toWellFormed()}…`
    : title;
  const body = todos.map(({ messageId, title }) => `${alias} did the to-do ${messageId}: ${title}`);
  return [subject, "", ...body].join("\n").trim();
}
