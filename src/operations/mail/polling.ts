import { refreshBeforePoll } from "../../delivery/conflict_watch.ts";
import { runTimers } from "../../delivery/timers.ts";
import { rememberOwnSpace } from "../../platform/pid_space.ts";
import { revokePermissions } from "../../platform/sandbox.ts";
import { activeQueues } from "../../store/queues.ts";
import { timeoutSignal } from "../../util/wait.ts";
import { type Call, perform } from "../operation.ts";
import { peekInbox, pollInbox } from "./inbox.ts";
import { asOwner, type InboxChoice, inboxOwner, reclaimFromDeadAgent } from "./inbox_owner.ts";
import type { MessageRow } from "./message_row.ts";
import { commandReader } from "./reader.ts";

/** How a command reads an inbox. */
export interface Polling extends InboxChoice {
  peek?: boolean;
  from?: string;
  /** It is printed as text, perhaps before a model. */
  asText?: boolean;
}

/**
 * Finds out whose inbox is meant, which may take git and ps, then revokes the permission to run programs before any
 * mail is read.
 */
export function readerFor(outer: Call, polling: Polling): Call {
  const call = asOwner(outer, polling);
  if (polling.peek) inboxOwner(call);
  else reclaimFromDeadAgent(call);
  const { hasClaims, hasTodos } = activeQueues(call.store);
  if (hasClaims || hasTodos) rememberOwnSpace(); // The timers then look for holders that were killed.
  revokePermissions("programs");
  return call;
}

/** Looks once. */
export async function pollOnce(outer: Call, polling: Polling): Promise<MessageRow[]> {
  const call = readerFor(outer, polling);
  if (call.headFile) await refreshBeforePoll(call.store, inboxOwner(call));
  return await look(call, polling);
}

/** Looks until there is mail, or the time is up. */
export async function pollUntilMail(
  outer: Call,
  polling: Polling & { seconds: number; tickMs: number },
): Promise<MessageRow[]> {
  const { watchEvents } = await import("../../platform/watch.ts");
  const owner = inboxOwner(asOwner(outer, polling));
  const root = owner?.brokerRoot ?? outer.broker.root;
  const call = readerFor(outer, polling);
  const isDoorbell = (path: string): boolean => path.endsWith(`${owner ? `/${owner.sessionId}` : ""}.inbox.json`);
  const signal = timeoutSignal(polling.seconds * 1000, call.signal);
  let rows = await look(call, polling);
  if (rows.length > 0) return rows;
  for await (const _ of watchEvents([root], { isDoorbell, signal, tickMs: polling.tickMs })) {
    if ((rows = await look(call, polling)).length > 0) break;
  }
  return rows;
}

async function look(call: Call, { peek, from, asText = false }: Polling): Promise<MessageRow[]> {
  await runTimers(call.store);
  return perform(call, peek ? peekInbox : pollInbox, { from, ...commandReader(call, { asText }) });
}
