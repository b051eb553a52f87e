import { finishReply } from "../delivery/reply.ts";
import type { Call } from "../operations/operation.ts";
import { unlessOutage } from "../store/store_errors.ts";
import { messageOf, UserError } from "../util/errors.ts";
import { quoted } from "../util/names.ts";
import * as v from "../util/schema.ts";
import { METHODS, parsed } from "./methods.ts";
import type { Session } from "./session.ts";

/** Where requests go, and where their answers do. */
export interface RequestsOptions {
  session: Session;
  emit(answer: object): void;
  /** An answer could not be written. */
  onError(error: unknown): void;
}

type Id = string | number;

/** A request that has been read and not yet answered. */
interface OpenRequest {
  id: Id | null;
  isBackground: boolean;
  cancellation: AbortController;
  run(call: Call): unknown;
}

const ID = v.object({ id: v.union([v.string(), v.number()]) });
const REQUEST = v.object({
  method: v.string(),
  params: v.optional(v.unknown(), {}),
  background: v.optional(v.boolean(), false),
});
const MAX_BACKGROUND = 100;
// Input is read ahead of the answers, so that a `cancel` gets past a request that blocks.
const MAX_READ_AHEAD = 16;

/** Answers a harness's requests in order, except those that it marks as `background`. */
export class Requests {
  readonly #call: Call;
  readonly #options: RequestsOptions;
  readonly #open = new Map<OpenRequest, Promise<void>>();
  #inOrder: Promise<void> = Promise.resolve();

  constructor(call: Call, options: RequestsOptions) {
    this.#call = call;
    this.#options = options;
  }

  get isAnswering(): boolean {
    return this.#open.size > 0;
  }

  /**
   * Resolves once the input has ended and all is answered. The end of the input cancels what still runs in the
   * background.
   */
  async answerAll(lines: AsyncIterable<string>): Promise<void> {
    for await (const line of lines) {
      if (!line.trim()) continue;
      const request = this.#read(line),
        answer = (): Promise<void> => this.#answer(request).catch(this.#options.onError);
      // A background request still waits for the ordered requests before it, such as `start`.
      const answered = this.#inOrder.then(answer);
      this.#open.set(request, answered);
      if (!request.isBackground) this.#inOrder = answered;
      if (this.#open.size - this.#background().length > MAX_READ_AHEAD) await this.#inOrder;
    }
    await this.#inOrder;
    for (const { cancellation } of this.#background()) cancellation.abort();
    await Promise.all(this.#open.values());
  }

  #background(): OpenRequest[] {
    return [...this.#open.keys()].filter(({ isBackground }) => isBackground);
  }

  #read(line: string): OpenRequest {
    const request = { id: null as Id | null, isBackground: false, cancellation: new AbortController() };
    try {
      const json = parseLine(line);
      request.id = parsed(ID, json).id;
      const { method: name, params, background } = parsed(REQUEST, json);
      if (name === "cancel") {
        const result = { cancelled: this.#cancel(parsed(ID, params).id) };
        return { ...request, run: () => result };
      }
      const method = METHODS.get(name);
      if (!method) {
        throw new UserError(`There is no method ${quoted(name)}: choose ${[...METHODS.keys()].join(", ")}, cancel`);
      }
      if (background && this.#background().length >= MAX_BACKGROUND) {
        throw new UserError(
          `${MAX_BACKGROUND} requests are running in the background, which is the limit: cancel some`,
        );
      }
      return { ...request, isBackground: background, run: (call) => method(this.#options.session, params, call) };
    } catch (error) {
      return { ...request, run: () => Promise.reject(error) };
    }
  }

  #cancel(id: Id): boolean {
    const requests = [...this.#open.keys()].filter((request) => request.id === id);
    for (const { cancellation } of requests) cancellation.abort();
    return requests.length > 0;
  }

  async #answer(request: OpenRequest): Promise<void> {
    const { id, cancellation: { signal } } = request;
    const call = Object.assign(this.#call.fork({ signal }), { afterReply: [] });
    let answer: { result: unknown } | { error: object };
    try {
      const result = signal.aborted ? undefined : await request.run(call);
      answer = signal.aborted
        ? { error: { message: "The request was cancelled", cancelled: true } }
        : { result: result ?? {} };
    } catch (error) {
      // One request that fails, even by a bug, must not stop the session from getting mail.
      answer = { error: { message: messageOf(error) } };
    }
    this.#open.delete(request);
    this.#options.emit({ id, ...answer });
    // Mail that cannot be settled now comes again as a repeat.
    unlessOutage(() => finishReply(call, { delivered: "result" in answer }));
  }
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch (cause) {
    throw new UserError(`Cannot read the line ${quoted(line)}: send one JSON object on each line`, { cause });
  }
}
