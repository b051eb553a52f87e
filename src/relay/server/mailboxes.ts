import { Bell } from "../../util/bell.ts";
import { messageOf } from "../../util/errors.ts";
import { type Entry, MAX_PAGE_CHARACTERS } from "../storage/storage.ts";
import { HEARTBEAT_MS } from "../wire.ts";
import type { Exchange, Gateway } from "./gateway.ts";
import { HttpError } from "./http_error.ts";

/** How many entries may wait in one mailbox. */
export const MAX_ENTRIES = 10_000;

/** How many entries are read at once. */
export const PAGE_SIZE = 200;

const GOING_AWAY = 1001, TRY_AGAIN_LATER = 1013;

/** An entry for a mailbox. */
export interface Deposit {
  mailbox: string;
  kind: "sealed" | "plain";
  entry: object;
  /** It is refused if this many entries wait. */
  limit?: number;
}

/** Stores an entry, and tells whoever follows that mailbox. */
export async function deposit(
  { storage, metrics }: Gateway,
  { mailbox, kind, entry, limit = MAX_ENTRIES }: Deposit,
): Promise<void> {
  if (await storage.count(mailbox) >= limit) {
    const message = `The recipient has reached the limit of ${limit} waiting entries: send again later`;
    throw new HttpError(429, { code: "mailbox_full", message, retryAfterSeconds: 30 });
  }
  await storage.append(mailbox, JSON.stringify(entry));
  metrics.stored.inc({ kind });
  storage.announce(mailbox, "");
}

/** How one socket is served. */
export interface Follower {
  mailbox: string;
  /** Sends a page. The next is read when this resolves, which bounds what a slow reader costs. */
  send(entries: Entry[], closed: AbortSignal): Promise<void>;
  /** Called with an announcement that is forwarded live and never stored. */
  pass?(text: string): void;
  /** Called when the socket opens, and after each heartbeat interval with no new entries. */
  idle?(): void;
}

/** Turns a request into a WebSocket that is given a mailbox's entries, old and new. Giving them removes nothing. */
export function follow(exchange: Exchange, serve: (socket: WebSocket) => Follower): Response {
  const { gateway } = exchange.var;
  if (exchange.req.header("Upgrade")?.toLowerCase() !== "websocket") {
    throw new HttpError(426, { code: "upgrade_required", message: "Open this route as a WebSocket" });
  }
  const { socket, response } = Deno.upgradeWebSocket(exchange.req.raw, { idleTimeout: 4 * HEARTBEAT_MS / 1000 });
  const closed = new AbortController();
  const stop = (): void => socket.close(GOING_AWAY, "The relay is stopping");
  const { continuity } = gateway.storage;
  // A machine that connects again also enrols again, and the other machines then send what was lost.
  const restart = (): void => socket.close(TRY_AGAIN_LATER, "The relay's storage has restarted");
  socket.onclose = socket.onerror = () => closed.abort();
  socket.onopen = async () => {
    gateway.metrics.subscribers.inc();
    gateway.stopping.addEventListener("abort", stop);
    continuity.addEventListener("abort", restart);
    try {
      if (gateway.stopping.aborted) return stop();
      if (continuity.aborted) return restart();
      await pump(gateway, { follower: serve(socket), closed: closed.signal });
    } catch (error) {
      if (socket.readyState === WebSocket.OPEN) gateway.log(`A subscription failed: ${messageOf(error).slice(0, 200)}`);
      socket.close(TRY_AGAIN_LATER);
    } finally {
      gateway.stopping.removeEventListener("abort", stop);
      continuity.removeEventListener("abort", restart);
      gateway.metrics.subscribers.dec();
    }
  };
  return response;
}

async function pump(
  { storage }: Gateway,
  { follower, closed }: { follower: Follower; closed: AbortSignal },
): Promise<void> {
  const { mailbox } = follower;
  const bell = new Bell();
  using _listening = await storage.listen(mailbox, (text) => text ? follower.pass?.(text) : bell.ring());
  follower.idle?.();
  for (let after = 0; !closed.aborted;) {
    const entries = await storage.page(mailbox, { after, limit: PAGE_SIZE });
    if (entries.length > 0) await follower.send(entries, closed);
    after = entries.at(-1)?.cursor ?? after;
    const size = entries.reduce((sum, { data }) => sum + data.length, 0);
    if (entries.length === PAGE_SIZE || size > MAX_PAGE_CHARACTERS) continue;
    if (!await bell.wait(HEARTBEAT_MS, closed)) follower.idle?.(); // A timeout rereads too, in case a ring was lost.
  }
}
