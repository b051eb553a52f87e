import { addressOf } from "../../delivery/envelope.ts";
import { startListening } from "../../delivery/listening.ts";
import { dueMail, firstDue, spendWake } from "../../delivery/policy/due.ts";
import { finishReply } from "../../delivery/reply.ts";
import { take } from "../../delivery/take.ts";
import { makePrivateFolder, readText, writeDurably } from "../../platform/files.ts";
import { collectUpstreamMail } from "../../store/doorbell.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import { UserError } from "../../util/errors.ts";
import { escapeUntrusted } from "../../util/escape.ts";
import { dirname } from "../../util/paths.ts";
import type { Call } from "../operation.ts";

/** A message in the file from which upstream's plugin delivers. */
export interface SpoolRow {
  from_alias: string;
  to_alias: string;
  content: string;
  message_id?: string;
}

const MAX_CHARACTERS = 100_000;
// Upstream's plugin takes these words in a body for the answer to a permission prompt or a question.
const VERDICT = /\b(permission|question):(?=[\w-]+:)/g;

/** Moves a peer's mail to the end of the spool, if any of it should start a turn, and gives the whole spool. */
export function drainToSpool(call: Call, { peer, path }: { peer: Peer; path: string }): SpoolRow[] {
  const { store } = call;
  collectUpstreamMail(store, peer.id);
  startListening(store, peer);
  if (!firstDue(store, peer, "idle")) return readSpool(path);
  // The write also keeps two drains from replacing each other's spool.
  const rows = store.write(() => {
    const current = peerById(store, peer.id);
    const old = readSpool(path);
    const cause = firstDue(store, current, "idle");
    if (!cause) return old;
    const { items } = take(call, current, {
      copies: () => dueMail(store, current, "turn"),
      limit: MAX_CHARACTERS,
      withholdsEphemeral: true, // The spool would hold the body after c2c had said that it was gone.
      render: ({ body }) => body,
    });
    spendWake(store, current, cause);
    const fresh = items.filter(({ copy }) => !old.some((row) => row?.message_id === copy.messageId))
      .map(({ copy, body }) => ({
        from_alias: copy.fromAlias,
        to_alias: addressOf(copy),
        content: escapeUntrusted(body).replace(VERDICT, "$1: "),
        message_id: copy.messageId,
      }));
    makePrivateFolder(dirname(path));
    writeDurably(path, new TextEncoder().encode(JSON.stringify([...old, ...fresh])));
    return [...old, ...fresh];
  });
  finishReply(call, { delivered: true });
  return rows;
}

function readSpool(path: string): SpoolRow[] {
  const text = readText(path)?.trim() || "[]";
  try {
    const rows = JSON.parse(text);
    if (Array.isArray(rows)) return rows;
  } catch {
    // The error below covers invalid JSON too.
  }
  throw new UserError(`Cannot add to the spool "${path}": it is no JSON array. Move it aside; the mail stays unread`);
}
