// Upstream's routes: inboxes by alias, whose mail the relay can read.
import { Hono } from "hono";
import { encodeBody, MAX_BODY_BYTES, oversizeBody } from "../../store/bodies.ts";
import * as v from "../../util/schema.ts";
import { sleep } from "../../util/wait.ts";
import { isSignedBy } from "../keys.ts";
import { StorageFull } from "../storage/storage.ts";
import { ID, type PlainMessage, RELAY_ALIAS, type RelayEntry } from "../wire.ts";
import { badSignature, mayBeUnsigned, requireFresh, requireToken, signerOrLocal } from "./auth.ts";
import { bodyOf, type Exchange, type RelayEnv, type Routes } from "./gateway.ts";
import { forbidden, HttpError } from "./http_error.ts";
import { allLeases, findLease, inboxOf, isAlive, isOwnedBy, type Lease, renewLease, takeLease } from "./leases.ts";
import { mailboxOfHost } from "./machines.ts";
import { deposit, follow, MAX_ENTRIES, PAGE_SIZE } from "./mailboxes.ts";

const LABEL = v.pipe(v.string(), v.maxLength(128));
const REGISTRATION = v.object({
  alias: RELAY_ALIAS,
  node_id: LABEL,
  session_id: LABEL,
  client_type: v.optional(LABEL, "cli"),
});
const LETTER = v.object({
  from_alias: RELAY_ALIAS,
  content: v.pipe(v.string(), v.minLength(1)),
  message_id: v.optional(ID),
});
const ADDRESSED_LETTER = v.object({ ...LETTER.entries, to_alias: RELAY_ALIAS });
const INBOX = v.object({ session_id: LABEL, alias: v.optional(RELAY_ALIAS) });
const POLL = v.object({ ...INBOX.entries, will_ack: v.optional(v.boolean(), false) });
const ACK = v.object({ ...INBOX.entries, cursor: v.pipe(v.number(), v.safeInteger(), v.minValue(1)) });

const MOST_BUFFERED_BYTES = 1024 * 1024;

/** The routes behind `relay register`, `list`, `dm` and `subscribe`. */
export function aliasRoutes(): Routes {
  return new Hono<RelayEnv>()
    .post("/register", async (exchange) => {
      const identity_pk = await signerOrLocal(exchange) ?? undefined;
      const lease = await takeLease(exchange.var.gateway.storage, { ...bodyOf(exchange, REGISTRATION), identity_pk });
      return exchange.json({ ok: true, lease: { ...lease, alive: true } });
    })
    .get("/list", async (exchange) => {
      await signerOrLocal(exchange);
      const peers = (await allLeases(exchange.var.gateway.storage)).map((lease) => ({
        ...lease,
        alive: isAlive(lease),
      }));
      return exchange.json({
        ok: true,
        peers: peers.filter(({ alive }) => alive || exchange.req.query("include_dead")),
      });
    })
    .post("/send", send)
    .post("/send_all", sendAll)
    .post("/peek_inbox", (exchange) => readInbox(exchange, { takes: false }))
    .post("/poll_inbox", (exchange) => readInbox(exchange, { takes: true }))
    .post("/ack_inbox", async (exchange) => {
      await exchange.var.gateway.storage.trim(await ownInbox(exchange), bodyOf(exchange, ACK).cursor);
      return exchange.json({ ok: true });
    })
    .get("/ws/subscribe", subscribe);
}

async function send(exchange: Exchange): Promise<Response> {
  const { gateway } = exchange.var;
  const { key, letter } = await outgoing(exchange);
  const message: PlainMessage = { ...letter, to_alias: bodyOf(exchange, ADDRESSED_LETTER).to_alias };
  const lease = await findLease(gateway.storage, message.to_alias);
  const mailbox = lease
    ? inboxOf(lease)
    : await mailboxOfHost(gateway.storage, { address: message.to_alias, from: key });
  if (!mailbox) {
    const message = "Nobody has registered that alias on the relay: `c2c relay list` shows who has";
    throw new HttpError(404, { code: "unknown_alias", message });
  }
  const entry = lease ? message : { type: "plain", from: key, message } satisfies RelayEntry;
  // Half of a machine's mailbox is kept for the machines that it is paired with.
  await deposit(gateway, { mailbox, kind: "plain", entry, limit: lease ? MAX_ENTRIES : MAX_ENTRIES / 2 });
  return exchange.json({ ok: true, message_id: message.message_id, ts: message.ts });
}

async function sendAll(exchange: Exchange): Promise<Response> {
  const { gateway } = exchange.var;
  const { letter } = await outgoing(exchange);
  const delivered_to: string[] = [], skipped: { alias: string; reason: string }[] = [];
  for (const lease of await allLeases(gateway.storage)) {
    const { alias } = lease;
    if (alias.toLowerCase() === letter.from_alias.toLowerCase()) continue;
    try {
      if (isAlive(lease)) {
        await deposit(gateway, { mailbox: inboxOf(lease), kind: "plain", entry: { ...letter, to_alias: alias } });
        delivered_to.push(alias);
      } else skipped.push({ alias, reason: "not_alive" });
    } catch (error) {
      if (!(error instanceof HttpError || error instanceof StorageFull)) throw error;
      skipped.push({ alias, reason: "inbox_full" });
    }
  }
  return exchange.json({ ok: true, message_id: letter.message_id, ts: letter.ts, delivered_to, skipped });
}

async function outgoing(exchange: Exchange): Promise<{ key: string | null; letter: Omit<PlainMessage, "to_alias"> }> {
  const key = await signerOrLocal(exchange);
  const { from_alias, content, message_id = crypto.randomUUID() } = bodyOf(exchange, LETTER);
  if (encodeBody(content).length > MAX_BODY_BYTES) {
    throw new HttpError(413, { code: "too_large", message: oversizeBody().message });
  }
  const lease = await findLease(exchange.var.gateway.storage, from_alias);
  if (lease && !isOwnedBy(lease, key)) throw notYours();
  // Finer than a millisecond, since an upstream plugin treats messages with equal bodies and times as duplicates.
  const ts = (Date.now() + performance.now() % 1) / 1000;
  return { key, letter: { message_id, from_alias, content, ts } };
}

/**
 * Reads an inbox. A poll with `will_ack` removes nothing until `/ack_inbox`, so a caller that crashes loses no mail.
 * Upstream's client does not acknowledge, so its polls remove the mail at once.
 */
async function readInbox(exchange: Exchange, { takes }: { takes: boolean }): Promise<Response> {
  const { storage } = exchange.var.gateway;
  const inbox = await ownInbox(exchange);
  const entries = await storage.page(inbox, { after: 0, limit: 5 * PAGE_SIZE });
  const cursor = entries.at(-1)?.cursor;
  if (cursor && takes && !bodyOf(exchange, POLL).will_ack) await storage.trim(inbox, cursor);
  return exchange.json({ ok: true, messages: entries.map(({ data }) => JSON.parse(data)), cursor });
}

async function ownInbox(exchange: Exchange): Promise<string> {
  const { storage } = exchange.var.gateway;
  const key = await signerOrLocal(exchange);
  const { session_id, alias = session_id.replace(/^cli-/, "") } = bodyOf(exchange, INBOX);
  const lease = await findLease(storage, alias);
  if (!lease || !isOwnedBy(lease, key)) throw notYours();
  return inboxOf(await renewLease(storage, lease));
}

async function subscribe(exchange: Exchange): Promise<Response> {
  const { storage } = exchange.var.gateway;
  let lease = await renewLease(storage, await subscriber(exchange));
  return follow(exchange, (socket) => ({
    mailbox: inboxOf(lease),
    async send(entries, closed): Promise<void> {
      for (const { data } of entries) {
        const { from_alias, content, ts, message_id }: PlainMessage = JSON.parse(data);
        socket.send(JSON.stringify({ op: "dm", from: from_alias, body: content, ts, message_id }));
      }
      while (socket.bufferedAmount > MOST_BUFFERED_BYTES && !closed.aborted) await sleep(50, closed);
    },
    idle(): void {
      if (socket.readyState === WebSocket.OPEN) socket.send('{"op":"heartbeat"}');
      renewLease(storage, lease).then((renewed) => lease = renewed, () => {}); // The next heartbeat tries again.
    },
  }));
}

/** Upstream's handshake has no nonce, so its signature serves as one. */
async function subscriber(exchange: Exchange): Promise<Lease> {
  requireToken(exchange);
  const [alias = "", ts = "", signature = ""] = ["Alias", "Timestamp", "Signature"]
    .map((name) => exchange.req.header(`X-C2C-${name}`));
  const lease = await findLease(exchange.var.gateway.storage, alias);
  if (lease && isOwnedBy(lease, null) && mayBeUnsigned(exchange)) return lease;
  if (!lease?.identity_pk || !await isSignedBy(lease.identity_pk, { text: alias + ts, signature })) {
    throw badSignature();
  }
  await requireFresh(exchange, { ts: Number(ts), nonce: `${lease.identity_pk}.${inboxOf(lease)}.${ts}` });
  return lease;
}

function notYours(): HttpError {
  return forbidden("That alias is not registered to this key: run `c2c relay register --alias` with one that is free");
}
