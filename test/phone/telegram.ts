import type { Json } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";

export const SECRET = "AAHsecretSECRETsecret-_0123456789abc", TOKEN = `424242:${SECRET}`;
export const OWNER = { id: 7001, is_bot: false, first_name: "Owner", username: "owner" };
export const STRANGER = { id: 666, is_bot: false, first_name: "Owner", username: "owner" };

function refusal(error_code: number, description: string, parameters?: object) {
  return Response.json({ ok: false, error_code, description, parameters }, { status: error_code });
}

/** A stand-in for Telegram's Bot API with one bot, on loopback. */
export class Telegram {
  /** What the bot has sent, with the id that each got. */
  readonly sent: Json[] = [];
  /** Every call, in order. */
  readonly calls: { method: string; at: number; body: Json }[] = [];
  /** The updates that the bot has not confirmed. */
  pending: Json[] = [];
  /** The ids of the updates that polls have been given. */
  readonly given: number[] = [];
  token = TOKEN;
  hasWebhook = false;
  /** Answers a call in the server's place, if it gives something. */
  intercept?: (method: string, body: Json) => Response | undefined | Promise<undefined>;
  readonly url: string;
  nextUpdateId = 5000;
  #nextMessageId = 1;
  #poller?: (response?: Response) => void;

  constructor(world: World) {
    const stop = new AbortController();
    const options = { hostname: "127.0.0.1", port: 0, signal: stop.signal, onListen() {} };
    const server = Deno.serve(options, (request) => this.#serve(request));
    this.url = `http://127.0.0.1:${server.addr.port}`;
    world.defer(() => {
      this.#poller?.();
      stop.abort();
      return server.finished;
    });
  }

  static refusal = refusal;

  /** Somebody writes to the bot. */
  write(text: string | undefined, { from = OWNER, kind = "message", ...fields }: Json = {}) {
    const chat = { id: from.id, type: "private" };
    const message = { message_id: this.#nextMessageId++, from, chat, date: Date.now() / 1000 | 0, text, ...fields };
    this.pending.push({ update_id: this.nextUpdateId++, [kind]: message });
    this.#poller?.();
    return message;
  }

  /** The owner writes, and gets the bot's answer. */
  async say(text: string | undefined, fields: Json = {}): Promise<string> {
    return await this.answerTo(this.write(text, fields));
  }

  async answerTo({ message_id }: Json): Promise<string> {
    const answer = () => this.sent.find(({ reply_parameters }) => reply_parameters?.message_id === message_id);
    return (await until("the bot's answer", answer)).text;
  }

  /** Waits for a message of the bot's that holds some text. */
  shows(text: string): Promise<Json> {
    return until(`the phone to show "${text}"`, () => this.sent.find((message) => message.text.includes(text)));
  }

  /** Ends the waiting poll as a second poller does. */
  async pollAsRival() {
    await this.untilPolled();
    this.#poller!(refusal(409, "Conflict: terminated by other getUpdates request"));
  }

  /** Waits until a poll is waiting. */
  untilPolled() {
    return until("a poll", () => this.#poller !== undefined);
  }

  /** Makes the waiting poll, if there is one, come back. */
  endPoll() {
    this.#poller?.();
  }

  async #serve(request: Request): Promise<Response> {
    const [, token, method] = /^\/bot(.*)\/(\w+)$/.exec(new URL(request.url).pathname)!;
    const body = await request.json().catch(() => ({}));
    this.calls.push({ method, at: performance.now(), body });
    if (token !== this.token) return refusal(401, "Unauthorized");
    const intercepted = await this.intercept?.(method, body);
    if (intercepted) return intercepted;
    if (method === "getUpdates") return await this.#poll(body);
    if (method === "getMe") return Response.json({ ok: true, result: { id: 424242, username: "mail_bot" } });
    if (method !== "sendMessage") return refusal(404, "Not Found");
    const isValid = body.text.trim() !== "" && body.text.length <= 4096 && body.text.isWellFormed() &&
      (body.entities ?? []).every(({ offset, length }) => offset + length <= body.text.length);
    if (!isValid) return refusal(400, "Bad Request: the text is empty, too long or badly marked up");
    this.sent.push({ message_id: this.#nextMessageId++, ...body });
    return Response.json({ ok: true, result: this.sent.at(-1) });
  }

  async #poll({ offset = 0, timeout = 0 }: Json): Promise<Response> {
    if (this.hasWebhook) return refusal(409, "Conflict: can't use getUpdates method while webhook is active");
    this.#poller?.(refusal(409, "Conflict: terminated by other getUpdates request"));
    const confirm = () => this.pending = this.pending.filter(({ update_id }) => update_id >= offset);
    if (confirm().length === 0 && timeout > 0) {
      const { promise, resolve } = Promise.withResolvers<Response | undefined>();
      this.#poller = (response) => {
        this.#poller = undefined;
        resolve(response);
      };
      const response = await promise;
      if (response) return response;
    }
    this.given.push(...this.pending.map(({ update_id }) => update_id));
    return Response.json({ ok: true, result: this.pending });
  }
}
