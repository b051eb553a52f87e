// Without a terminal Cline cannot resume a session, so the plugin keeps a job's conversation for its follow-up.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Message } from "./api.ts";
import { readJson, sessionFile } from "./terminal.ts";

/** The messages of a job's earlier runs. `pointer` is the file that names where they are. */
export function readHistory(pointer: string): Message[] {
  const path = readJson<string>(pointer);
  return (path && readJson<Message[]>(path)) || [];
}

/** Saves the messages among Cline's own records, since c2c's folder must hold no ephemeral mail. */
export function saveHistory(
  pointer: string,
  { sessionId, messages }: { sessionId: string; messages: Message[] },
): void {
  const path = sessionFile(sessionId, "c2c-history");
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify(messages), { mode: 0o600 });
  writeFileSync(pointer, JSON.stringify(path), { mode: 0o600 });
}
