// A receiver writes down what the prompt hook is to print for its wake, so that a shell can answer without starting c2c.
// A hook's output goes to the model unchecked, so the answer and the shell's receipt lie in the protected folder.
// Whether the answer is still right is a flag beside the store, which any sender can remove.
import { isOlderThan, namesIn, openPrivate, readText, removeFile } from "../platform/files.ts";
import { isFileNameSafe } from "../util/names.ts";
import type { Peer } from "./peers.ts";
import type { Store } from "./store.ts";

/** The folder of the answers and receipts, within the protected one. Each is named by the client's id for its session. */
export const ANSWERS_FOLDER = "answers";

/** What ties an answer to its wake. The shell copies it into its receipt. */
export interface Ticket {
  /** When the session began waking. */
  since: number;
  messageIds: string[];
  /** The key of the hook's payload that holds the turn's id. */
  turnIdKey: string;
}

/** Writes the answer for a wake that is about to be sent. Call it inside the write that found the mail due. */
export function prepareAnswer(store: Store, peer: Peer, { ticket, output }: { ticket: Ticket; output: string }): void {
  const path = answerOf(store, peer), flag = flagOf(store, peer);
  if (!path) return;
  try {
    openPrivate(`${path}.draft`).close();
    Deno.writeTextFileSync(`${path}.draft`, `${flag}\n${JSON.stringify(ticket)}\n${output}\n`);
    Deno.renameSync(`${path}.draft`, path);
    openPrivate(flag).close();
  } catch {
    // The hook starts c2c, as it does for any other prompt.
  }
}

/** Makes the prompt hook start c2c after all, since something has changed. */
export function outdatePreparedAnswer(store: Store, peer: Peer): void {
  if (peer.nativeId && isFileNameSafe(peer.nativeId)) removeIfAllowed(flagOf(store, peer));
}

/** Removes a session's answer and, once the current write is committed, its receipt. */
export function discardPreparedAnswer(store: Store, peer: Peer): void {
  const path = answerOf(store, peer);
  if (!path) return;
  outdatePreparedAnswer(store, peer);
  removeIfAllowed(path);
  store.afterCommit(() => removeIfAllowed(`${path}.receipt`));
}

/** Removes the answers that were written before a time, with the mail in them. */
export function forgetPreparedAnswers({ protectedFolder }: Store, before: number): void {
  const folder = `${protectedFolder}/${ANSWERS_FOLDER}`;
  for (const name of protectedFolder ? namesIn(folder) : []) {
    if (!name.endsWith(".receipt") && isOlderThan(`${folder}/${name}`, before)) removeFile(`${folder}/${name}`);
  }
}

/** The ticket that the shell has printed the answer to, and the payload of that hook. */
export function receiptForAnswer(
  store: Store,
  peer: Peer,
): { ticket: Ticket; payload: Record<string, unknown> } | undefined {
  const path = answerOf(store, peer);
  try {
    const [ticket, payload] = (path && readText(`${path}.receipt`))?.split("\n") ?? [];
    return payload ? { ticket: JSON.parse(ticket!), payload: JSON.parse(payload) } : undefined;
  } catch {
    return undefined; // The shell is still writing it.
  }
}

function answerOf({ protectedFolder }: Store, { nativeId }: Peer): string | undefined {
  return protectedFolder && nativeId && isFileNameSafe(nativeId)
    ? `${protectedFolder}/${ANSWERS_FOLDER}/${nativeId}`
    : undefined;
}

function flagOf(store: Store, { nativeId }: Peer): string {
  return `${store.folder}/answerable/${nativeId}`;
}

function removeIfAllowed(path: string): void {
  try {
    removeFile(path);
  } catch {
    // A sandbox may not write the protected folder. Without its flag an answer is not used, and a receipt counts only for its own wake.
  }
}
