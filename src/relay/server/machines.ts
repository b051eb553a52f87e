// The routes of paired machines, whose mail the relay cannot read.
import { Hono } from "hono";
import { Bell } from "../../util/bell.ts";
import * as v from "../../util/schema.ts";
import { ignoreFull, type RelayStorage } from "../storage/storage.ts";
import {
  HEARTBEAT_MS,
  HOST_ID,
  ID,
  KEY,
  MAX_TRANSIENT_CHARACTERS,
  parseFrame,
  type RelayEntry,
  SEALED,
} from "../wire.ts";
import { requireSigner } from "./auth.ts";
import { bodyOf, type Exchange, type RelayEnv, type Routes } from "./gateway.ts";
import { forbidden, HttpError } from "./http_error.ts";
import { deposit, follow } from "./mailboxes.ts";

const KEYS = v.pipe(v.array(KEY), v.maxLength(1000));
const ENROLMENT = v.object({
  host_id: HOST_ID,
  accepts: KEYS,
  refuses: KEYS,
  /** It has no room for plain mail just now. */
  is_full: v.optional(v.boolean()),
});
const PASSING = v.pipe(SEALED, v.maxLength(MAX_TRANSIENT_CHARACTERS));
const PACKET = v.object({ to: KEY, sealed: SEALED });
const TRANSIENT_PACKET = v.object({ to: KEY, sealed: PASSING });
const ANSWER = v.object({ id: ID, sealed: PASSING });
const ACK = v.object({ ack: v.number() });

const HOST_RESERVED_SECONDS = 30 * 24 * 3600;
const ANSWER_MS = 5000;
const MOST_BUFFERED_BYTES = 16 * 1024 * 1024;

/** What a machine has told the relay: whose packets it takes, and whose plain mail it does not. */
interface Enrolment extends v.InferOutput<typeof ENROLMENT> {
  key: string;
  enrolled_at: number;
}

/** Where a machine's deliveries wait. */
export function mailboxOf(key: string): string {
  return `machine.${key}`;
}

/** The mailbox of the machine in an `alias@host id`, unless it has revoked the sender. It throws if that is full. */
export async function mailboxOfHost(
  storage: RelayStorage,
  { address, from }: { address: string; from: string | null },
): Promise<string | undefined> {
  const host = address.split("@")[1];
  const holder = host ? (await storage.read<Enrolment>(`host.${host}`))?.value : undefined;
  const machine = holder && (await storage.read<Enrolment>(`enrolment.${holder.key}`))?.value;
  if (!machine || machine.refuses.includes(from ?? "")) return undefined;
  if (!machine.is_full) return mailboxOf(machine.key);
  const message = "That machine has too much unread mail from unpaired senders: send again later, or pair with it";
  throw new HttpError(429, { code: "mailbox_full", message, retryAfterSeconds: 30 });
}

/** The routes behind the connector. */
export function machineRoutes(): Routes {
  return new Hono<RelayEnv>()
    .put("/machine", enrol)
    .get("/machines", async (exchange) => {
      const caller = await requireSigner(exchange);
      const enrolments = await exchange.var.gateway.storage.list<Enrolment>("enrolment");
      const revoked_by = enrolments.filter(({ refuses }) => refuses.includes(caller)).map(({ key }) => key);
      const machines = enrolments
        .filter(({ accepts }) => accepts.includes(caller))
        .map(({ key, host_id, enrolled_at }) => ({ key, host_id, enrolled_at }));
      return exchange.json({ ok: true, machines, revoked_by });
    })
    .post("/packets", async (exchange) => {
      const { mailbox, ...packet } = await admit(exchange, PACKET);
      const entry: RelayEntry = { type: "packet", ...packet };
      await deposit(exchange.var.gateway, { mailbox, kind: "sealed", entry });
      return exchange.json({ ok: true });
    })
    .post("/signals", async (exchange) => {
      const { mailbox, ...packet } = await admit(exchange, TRANSIENT_PACKET);
      exchange.var.gateway.storage.announce(
        mailbox,
        JSON.stringify({ type: "packet", ...packet } satisfies RelayEntry),
      );
      return exchange.json({ ok: true });
    })
    .post("/questions", ask)
    .post("/answers", async (exchange) => {
      const from = await requireSigner(exchange);
      const { id, sealed } = bodyOf(exchange, ANSWER);
      exchange.var.gateway.storage.announce(`answer.${from}.${id}`, sealed);
      return exchange.json({ ok: true });
    })
    .get("/ws/machine", connect);
}

async function enrol(exchange: Exchange): Promise<Response> {
  const { storage } = exchange.var.gateway;
  const key = await requireSigner(exchange);
  const enrolment: Enrolment = { ...bodyOf(exchange, ENROLMENT), key, enrolled_at: Date.now() / 1000 };
  await storage.write(`enrolment.${key}`, enrolment).catch(async (error) => {
    // A machine enrols before it collects its mail, so repeating an enrolment must work while the storage is full.
    const before = (await storage.read<Enrolment>(`enrolment.${key}`))?.value;
    if (JSON.stringify({ ...before, enrolled_at: enrolment.enrolled_at }) !== JSON.stringify(enrolment)) throw error;
    ignoreFull(error);
  });
  // Anyone can claim a host id, so the first key to claim one keeps it. Only unsealed mail is routed by host id.
  const held = await storage.read<Enrolment>(`host.${enrolment.host_id}`);
  if (!held || held.value.key === key || enrolment.enrolled_at - held.value.enrolled_at > HOST_RESERVED_SECONDS) {
    await storage.write(`host.${enrolment.host_id}`, enrolment, held?.revision ?? 0).catch(ignoreFull);
  }
  return exchange.json({ ok: true });
}

/** Lets a packet through only to a machine that accepts its signer. */
async function admit(
  exchange: Exchange,
  schema: typeof PACKET | typeof TRANSIENT_PACKET,
): Promise<{ mailbox: string; from: string; sealed: string }> {
  const from = await requireSigner(exchange);
  const { to, sealed } = bodyOf(exchange, schema);
  const recipient = await exchange.var.gateway.storage.read<Enrolment>(`enrolment.${to}`);
  if (recipient?.value.accepts.includes(from)) return { mailbox: mailboxOf(to), from, sealed };
  // Only a key that was once paired with the recipient learns more than a stranger does.
  if (recipient?.value.refuses.includes(from)) {
    const message = "That machine has unpaired this one, and does not take mail from it: pair the two again";
    throw new HttpError(403, { code: "revoked", message });
  }
  throw forbidden("No machine with that key takes mail from this one: pair them with `c2c relay pair`");
}

async function ask(exchange: Exchange): Promise<Response> {
  const { storage, stopping } = exchange.var.gateway;
  const { mailbox, ...packet } = await admit(exchange, TRANSIENT_PACKET);
  const id = crypto.randomUUID(), bell = new Bell();
  let sealed: string | undefined;
  using _listening = await storage.listen(`answer.${bodyOf(exchange, PACKET).to}.${id}`, (text) => {
    sealed = text;
    bell.ring();
  });
  storage.announce(mailbox, JSON.stringify({ type: "question", id, ...packet } satisfies RelayEntry));
  if (await bell.wait(ANSWER_MS, stopping)) return exchange.json({ ok: true, sealed });
  const message = "That machine did not answer: check that it is on, and run `c2c doctor --relay` there";
  throw new HttpError(504, { code: "no_answer", message });
}

async function connect(exchange: Exchange): Promise<Response> {
  const { storage } = exchange.var.gateway;
  const mailbox = mailboxOf(await requireSigner(exchange));
  return follow(exchange, (socket) => {
    const bell = new Bell();
    let acknowledged = 0;
    socket.onmessage = ({ data }) => {
      acknowledged = parseFrame(ACK, data)?.ack ?? acknowledged;
      bell.ring();
    };
    const pass = (text: string): void => {
      if (socket.readyState !== WebSocket.OPEN || socket.bufferedAmount > MOST_BUFFERED_BYTES) return;
      socket.send(`{"deliveries":[${text}]}`);
    };
    return {
      mailbox,
      pass,
      idle: () => pass(""),
      async send(entries, closed): Promise<void> {
        const { cursor } = entries.at(-1)!;
        socket.send(`{"cursor":${cursor},"deliveries":[${entries.map(({ data }) => data).join()}]}`);
        while (acknowledged !== cursor && !closed.aborted) await bell.wait(HEARTBEAT_MS, closed);
        // If the trim fails, the entries are sent again on the next socket, and the machine discards the duplicates.
        if (acknowledged === cursor) storage.trim(mailbox, cursor).catch(() => {});
      },
    };
  });
}
