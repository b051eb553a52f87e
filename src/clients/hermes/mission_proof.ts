import { DatabaseSync } from "node:sqlite";
import { fromJson } from "../../mission/protocol.ts";
import { exists } from "../../platform/files.ts";
import { UserError } from "../../util/errors.ts";
import { sha256Hex } from "../../util/hash.ts";
import * as v from "../../util/schema.ts";

/** What a job was told, and what only its file holds. */
export interface Task {
  prompt: string;
  path: string;
  content: string;
  challenge: string;
}

/** A session as Hermes recorded it, oldest message first. */
export interface Session {
  id: string;
  messages: { role: string; content: string | null; tool_calls: string | null; tool_call_id: string | null }[];
}

const MAX_MESSAGES = 50;
const Calls = v.array(v.object({ id: v.string(), function: v.object({ name: v.string(), arguments: v.string() }) }));

/** Reads the one new session that began with a job's prompt, and no other. It never writes. */
export function sessionOf(path: string, job: { prompt: string; startedAt: number }): Session {
  const missing = new UserError(`${path} has no single new session for this job`);
  if (!exists(path)) throw missing;
  using database = new DatabaseSync(path);
  database.exec("PRAGMA busy_timeout = 5000");
  const found = database.prepare(
    `SELECT id FROM sessions WHERE started_at >= ?
     AND EXISTS (SELECT 1 FROM messages WHERE session_id = sessions.id AND role = 'user' AND content = ?) LIMIT 2`,
  ).all(Math.floor(job.startedAt / 1000), job.prompt);
  if (found.length !== 1) throw missing;
  const id = found[0]!.id as string;
  // Messages that a compaction has put aside count too: their tools did run.
  const messages = database.prepare(
    "SELECT role, content, tool_calls, tool_call_id FROM messages WHERE session_id = ? ORDER BY id LIMIT ?",
  ).all(id, MAX_MESSAGES + 1);
  return { id, messages: messages as Session["messages"] };
}

/** Throws unless a session read the whole file, tried nothing else, and then answered with the challenge. */
export function proveReading({ id, messages }: Session, task: Task): { session_id: string; session_sha256: string } {
  const refuse = (fault: string): UserError => new UserError(`Hermes's session ${id} ${fault}`);
  if (messages.length > MAX_MESSAGES) throw refuse(`has over ${MAX_MESSAGES} messages`);
  const callIds = new Set<string | null>();
  let hasRead = false;
  for (const { role, content, tool_calls, tool_call_id } of messages) {
    const calls = fromJson(Calls, tool_calls ?? "[]");
    if (!calls) throw refuse("has tool calls in a form that c2c does not know");
    for (const { id, function: { name, arguments: input } } of calls) {
      const isTheRead = name === "read_file" && fromJson(v.object({ path: v.literal(task.path) }), input);
      if (!isTheRead) throw refuse("tried something other than reading the arrival file");
      callIds.add(id);
    }
    if (role === "tool" && callIds.has(tool_call_id) && fileIn(content) === task.content) hasRead = true;
  }
  if (!hasRead) throw refuse("does not show the whole arrival file being read (Hermes masks what looks like a secret)");
  const last = messages.at(-1)!;
  if (last.role !== "assistant" || last.content?.trim() !== task.challenge) {
    throw refuse("did not answer with the exact challenge");
  }
  return { session_id: id, session_sha256: sha256Hex(JSON.stringify(messages)) };
}

/** The text that a result of `read_file` shows, without its line numbers. */
function fileIn(result: string | null): string | undefined {
  const shown = fromJson(v.object({ content: v.string(), error: v.optional(v.null()) }), result ?? "");
  return shown?.content.split("\n").map((line) => line.replace(/^ *\d+\|/, "")).join("\n");
}
