import { Api, GrammyError, HttpError } from "grammy/web";
import { httpClient } from "../platform/http_client.ts";
import type { Pairing, PhoneProblem } from "../store/phone.ts";
import { messageOf } from "../util/errors.ts";
import { sleep } from "../util/wait.ts";

/** Something that happened in one of the bot's chats. */
export type Update = Awaited<ReturnType<Api["getUpdates"]>>[number];

/** A message in a chat. */
export type ChatMessage = NonNullable<Update["message"]>;

/** What to send. Its formatting is given as ranges, so nothing in `text` is read as markup. */
export type Outgoing = { text: string } & Parameters<Api["sendMessage"]>[2];

// The library declares the type of a polyfill, which its web build does not use.
type ApiSignal = Parameters<Api["getMe"]>[0];

const POLL_SECONDS = 50;
// A poll that began before the machine slept is never answered.
const TIMEOUT_SECONDS = POLL_SECONDS + 15;
// Telegram asks for about one message a second in a chat.
const MS_BETWEEN_MESSAGES = 1000;
const LONGEST_RETRY_SECONDS = 3600;

/** A failed call. Its message never holds the token. Without a `code`, the same request would fail again. */
export class TelegramError extends Error {
  constructor(message: string, readonly code?: PhoneProblem["code"]) {
    super(message);
  }
}

/** Makes a message a reply to another, if that is still in the chat. */
export function replyingTo(message_id: number | undefined): Pick<Outgoing, "reply_parameters"> {
  return message_id === undefined ? {} : { reply_parameters: { message_id, allow_sending_without_reply: true } };
}

/** Rethrows any error but Telegram's refusal of one message, which no retry would change. */
export function unlessRefusal(error: unknown): void {
  if (!(error instanceof TelegramError) || error.code) throw error;
}

/** One bot. Its calls wait out Telegram's rate limit, and otherwise throw a {@link TelegramError}. */
export class Bot {
  readonly #api: Api;
  readonly #token: string;
  readonly #signal: AbortSignal;
  #offset?: number;
  #isHeard = false;
  #sending: Promise<unknown> = Promise.resolve();

  constructor({ token, apiRoot }: Pick<Pairing, "token" | "apiRoot">, signal: AbortSignal) {
    const baseFetchConfig = { client: httpClient(), redirect: "error" } as const;
    this.#api = new Api(token, { apiRoot, timeoutSeconds: TIMEOUT_SECONDS, baseFetchConfig });
    this.#token = token;
    this.#signal = signal;
  }

  /** The bot's user name. */
  async name(): Promise<string> {
    return (await this.#call((signal) => this.#api.getMe(signal))).username;
  }

  /**
   * Waits for updates. Telegram gives each again until it has been {@link confirm}ed and another poll has begun. After
   * a failure it does not wait, so that the recovery is known at once.
   */
  async poll(seconds: number = this.#isHeard ? POLL_SECONDS : 0): Promise<Update[]> {
    this.#isHeard = false;
    const options = { offset: this.#offset, timeout: seconds, allowed_updates: ["message", "edited_message"] } as const;
    const updates = await this.#call((signal) => this.#api.getUpdates(options, signal));
    this.#offset = undefined; // After a quiet week the ids start anywhere, perhaps below this one.
    this.#isHeard = true;
    return updates;
  }

  /** Lets Telegram forget an update, and those before it. */
  confirm({ update_id }: Update): void {
    this.#offset = update_id + 1;
  }

  /** Sends a message after those that are under way, and gives its id. */
  send(chatId: number, { text, ...options }: Outgoing): Promise<number> {
    // To draw a preview, Telegram would fetch whatever address an agent has written.
    const other = { ...options, link_preview_options: { is_disabled: true } };
    const sent = this.#sending.then(() => this.#call((signal) => this.#api.sendMessage(chatId, text, other, signal)));
    this.#sending = sent.catch(() => {}).then(() => sleep(MS_BETWEEN_MESSAGES, this.#signal));
    return sent.then(({ message_id }) => message_id);
  }

  async #call<Result>(request: (signal: ApiSignal) => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await request(this.#signal as ApiSignal);
      } catch (error) {
        if (!(error instanceof GrammyError && error.error_code === 429)) throw this.#explain(error);
        await sleep(Math.min(error.parameters.retry_after || 1, LONGEST_RETRY_SECONDS) * 1000, this.#signal);
      }
    }
  }

  #explain(error: unknown): TelegramError {
    const cause = error instanceof GrammyError ? error.description : error instanceof HttpError ? error.error : error;
    // Every address has the token in it, and an error may quote the address in any encoding of its colon.
    const detail = messageOf(cause).replaceAll(this.#token.split(":")[1]!, "***");
    switch (error instanceof GrammyError ? error.error_code : undefined) {
      case 400:
        return new TelegramError(`Telegram has refused it (${detail})`);
      case 401:
      case 404:
        return new TelegramError("Telegram does not accept the bot's token", "TOKEN");
      case 403:
        return new TelegramError(`Telegram does not let the bot write to you (${detail})`, "BLOCKED");
      case 409:
        return /webhook/i.test(detail)
          ? new TelegramError("The bot has a webhook, which gets its messages in place of c2c", "WEBHOOK")
          : new TelegramError("Another program is polling the same bot, and may take your replies", "RIVAL");
      default:
        return new TelegramError(`Cannot reach Telegram (${detail})`, "OFFLINE");
    }
  }
}
