// One process that holds the subscriptions of many sessions, and tells each over a local socket when it has mail.
import type { Env } from "../../platform/env.ts";
import { isFileLocked, takeFileLock } from "../../platform/file_lock.ts";
import { removeFile } from "../../platform/files.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { lines } from "../../util/lines.ts";
import * as v from "../../util/schema.ts";
import type { RelayClient } from "../client.ts";
import { parseFrame, RELAY_ALIAS } from "../wire.ts";
import { subscribe } from "./subscription.ts";

const REQUEST = v.variant("cmd", [
  v.object({ cmd: v.picklist(["register", "deregister"]), alias: RELAY_ALIAS, id: v.optional(v.string(), "") }),
  v.object({ cmd: v.literal("list"), all: v.optional(v.boolean(), false) }),
  v.object({ cmd: v.literal("shutdown") }),
]);

/** One line to the daemon. */
export type DaemonRequest = v.InferInput<typeof REQUEST>;

const BLANK = { id: "", alias: "" };
const MAX_ALIASES = 1000;
const MOST_UNSENT_CHARACTERS = 32 * 1024 * 1024;

interface Subscription {
  alias: string;
  state: "connecting" | "connected";
  started_at: number;
  ended: AbortController;
}

/** A connection to the daemon. Its subscriptions live as long as it does. */
class Session {
  readonly subscriptions = new Map<string, Subscription>();
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  #unsent = 0;

  constructor(readonly connection: Deno.UnixConn, readonly client: RelayClient) {
    this.#writer = connection.writable.getWriter();
  }

  async say(value: object): Promise<void> {
    const line = `${JSON.stringify(value)}\n`;
    if ((this.#unsent += line.length) > MOST_UNSENT_CHARACTERS) return this.close();
    await this.#writer.write(new TextEncoder().encode(line)).catch(() => this.close());
    this.#unsent -= line.length;
  }

  async follow(alias: string): Promise<void> {
    const own: Subscription = {
      alias,
      state: "connecting",
      started_at: Date.now() / 1000,
      ended: new AbortController(),
    };
    this.subscriptions.set(alias, own);
    for await (const event of subscribe(this.client, { alias, signal: own.ended.signal })) {
      if (event.type === "push") {
        const { from, body, ts } = event.push;
        this.say({ type: "dm", to: alias, from, body, ts });
        continue;
      }
      const state = event.type === "connected" ? "connected" : "connecting";
      if (state !== own.state) this.say({ type: "state", alias, state });
      own.state = state;
    }
  }

  drop(alias: string): boolean {
    this.subscriptions.get(alias)?.ended.abort();
    return this.subscriptions.delete(alias);
  }

  close(): void {
    for (const alias of this.subscriptions.keys()) this.drop(alias);
    this.#writer.abort().catch(() => {});
  }
}

/**
 * The daemon's default socket path. The plugin that connects computes the same path, so `C2C_STATE_HOME` is ignored.
 */
export function usualDaemonSocket(env: Env): string {
  return `${env("HOME") ?? "/tmp"}/.c2c/relay-subscribe.sock`;
}

/** Whether a daemon serves a socket. The kernel releases the daemon's lock however the daemon exits. */
export function isSubscribeDaemonRunning(path: string): boolean {
  return isFileLocked(`${path}.pid`);
}

/** Serves a socket until an abort or a `shutdown`. Gives false at once if another daemon has it. */
export async function runSubscribeDaemon(
  client: RelayClient,
  { path, stopping }: { path: string; stopping: AbortSignal },
): Promise<boolean> {
  // The lock is on `.pid` because the plugin that starts the daemon holds `.lock`, and the daemon inherits that lock.
  using pidFile = await takeFileLock(`${path}.pid`);
  if (!pidFile) return false;
  pidFile.truncateSync();
  pidFile.writeSync(new TextEncoder().encode(`${Deno.pid}\n`));
  const listener = listen(path), sessions = new Set<Session>(), asked = new AbortController();
  AbortSignal.any([stopping, asked.signal]).addEventListener("abort", () => listener.close());
  for await (const connection of listener) {
    const session = new Session(connection, client);
    sessions.add(session);
    converse(session, { sessions, shutDown: () => asked.abort() }).catch(() => {}).finally(() => {
      session.close();
      sessions.delete(session);
    });
  }
  for (const session of sessions) session.close();
  removeFile(path);
  pidFile.truncateSync(); // Removing it would let two later daemons lock two files.
  return true;
}

/** Sends a daemon one request, and gives its reply. */
export async function askSubscribeDaemon(path: string, request: DaemonRequest): Promise<{ ok: boolean }> {
  try {
    using connection = await Deno.connect({ transport: "unix", path });
    await connection.write(new TextEncoder().encode(`${JSON.stringify(request)}\n`));
    for await (const line of lines(connection.readable.values({ preventCancel: true }))) {
      const reply = parseFrame(v.looseObject({ ok: v.boolean() }), line);
      if (reply) return reply;
    }
    throw new Error("it hung up");
  } catch (error) {
    throw new UserError(
      `No daemon answers at "${path}" (${messageOf(error)}): start one with \`c2c relay subscribe-daemon\``,
    );
  }
}

function listen(path: string): Deno.UnixListener {
  try {
    if (Deno.lstatSync(path).isSocket) removeFile(path);
  } catch {
    // No stale socket is there.
  }
  const mask = Deno.umask(0o077);
  try {
    return Deno.listen({ transport: "unix", path });
  } catch (error) {
    throw new UserError(`Cannot listen at "${path}" (${messageOf(error)}): choose another path with --socket`);
  } finally {
    Deno.umask(mask);
  }
}

async function converse(
  session: Session,
  { sessions, shutDown }: { sessions: Set<Session>; shutDown(): void },
): Promise<void> {
  // The connection is not closed when its input ends, since a client that has stopped writing may still await a reply.
  for await (const line of lines(session.connection.readable.values({ preventCancel: true }))) {
    if (line.trim() === "") continue;
    const request = parseFrame(REQUEST, line);
    if (!request) {
      const error = parseFrame(v.unknown(), line) === undefined ? "invalid JSON" : "invalid request";
      await session.say({ ok: false, ...BLANK, error });
    } else if (request.cmd === "shutdown") {
      await session.say({ ok: true, ...BLANK });
      return shutDown();
    } else if (request.cmd === "list") {
      const aliases = [...request.all ? sessions : [session]].flatMap((
        { subscriptions },
      ) => [...subscriptions.values()])
        .map(({ alias, state, started_at }) => ({ alias, state, started_at }));
      await session.say({ ok: true, ...BLANK, aliases });
    } else {
      const { id, alias } = request;
      const error = request.cmd === "deregister"
        ? !session.drop(alias) && "alias not registered"
        : session.subscriptions.size >= MAX_ALIASES && `over the limit of ${MAX_ALIASES} aliases`;
      await session.say({ ok: !error, id, alias, ...error && { error } });
      if (request.cmd === "register" && !error && !session.subscriptions.has(alias)) session.follow(alias);
    }
  }
}
