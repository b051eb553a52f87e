import { frames } from "./frames.ts";
import {
  CallToolRequestSchema,
  ErrorCode,
  type JSONRPCMessage,
  JSONRPCMessageSchema,
  ListToolsRequestSchema,
  type Transport,
} from "./sdk.ts";

const PARAMETERS = new Map(
  Object.entries({ "tools/call": CallToolRequestSchema, "tools/list": ListToolsRequestSchema }),
);
const NOT_JSON_RPC = 'The message is not JSON-RPC: send "jsonrpc": "2.0", a method, and any params as an object';
const CANCELLED = "notifications/cancelled";
const LEAVE_CHECK_MS = 1000;

/** Where a transport reads and writes. */
export interface Pipes {
  input: ReadableStream<Uint8Array>;
  /** Writes one line, whole, before it returns. */
  print: (line: string) => void;
}

/**
 * MCP on stdio. Unlike the SDK's transport, it reports when a response has been written, and also reads the
 * `Content-Length` framing that upstream accepts.
 */
export class PipeTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  /** Called once the answer to a request has been written. */
  onanswered?: (id: unknown) => void;

  /** The requests that have been read, and neither answered nor cancelled. */
  readonly #open = new Set<unknown>();

  constructor(readonly pipes: Pipes) {}

  /**
   * Dispatches messages until the input ends or `isOrphan` returns true. If `isReplaced` returns true while no request
   * is open, it stops and returns the unread input, one line for each message.
   */
  async listen(isReplaced: () => boolean, isOrphan?: () => boolean): Promise<AsyncIterable<string> | undefined> {
    const input = frames(this.pipes.input);
    let tick = (): void => {};
    using stack = new DisposableStack();
    stack.adopt(setInterval(() => tick(), LEAVE_CHECK_MS), clearInterval);
    for (let next = input.next();;) {
      const read = await new Promise<IteratorResult<string> | undefined>((resolve, reject) => {
        tick = () => {
          if (isOrphan?.()) resolve({ done: true, value: undefined });
          else if (this.#open.size === 0 && isReplaced()) resolve(undefined);
        };
        next.then(resolve, reject);
      });
      if (!read) return restOf(input, next);
      if (read.done) return undefined;
      const frame = read.value;
      next = input.next();
      let message: { id?: unknown } | null;
      try {
        message = JSON.parse(frame);
      } catch {
        this.#refuse(ErrorCode.ParseError, "The message is not JSON: send one JSON-RPC message a line");
        continue;
      }
      // The SDK would leave a malformed request without an answer, and its sender waiting.
      if (JSONRPCMessageSchema.safeParse(message).success) this.#receive(message as JSONRPCMessage);
      else {this.#refuse(
          ErrorCode.InvalidRequest,
          NOT_JSON_RPC,
          ["string", "number"].includes(typeof message?.id) ? message!.id : null,
        );}
    }
  }

  start(): Promise<void> {
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    this.pipes.print(JSON.stringify(message));
    if (!("method" in message)) this.#open.delete(message.id);
    if ("result" in message) this.onanswered?.(message.id);
    return Promise.resolve();
  }

  close(): Promise<void> {
    return Promise.resolve(this.onclose?.());
  }

  #receive(message: JSONRPCMessage): void {
    // The SDK would call bad parameters an internal error.
    const issue = "method" in message && PARAMETERS.get(message.method)?.safeParse(message).error?.issues[0];
    if (issue && "id" in message) {
      return this.#refuse(ErrorCode.InvalidParams, `Cannot use ${issue.path.join(".")}: ${issue.message}`, message.id);
    }
    if ("method" in message && "id" in message) this.#open.add(message.id);
    else if ("method" in message && message.method === CANCELLED) this.#open.delete(message.params?.requestId);
    this.onmessage?.(message);
  }

  #refuse(code: number, message: string, id: unknown = null): void {
    this.pipes.print(JSON.stringify({ jsonrpc: "2.0", id, error: { code, message } }));
  }
}

async function* restOf(input: AsyncIterator<string>, first: Promise<IteratorResult<string>>): AsyncGenerator<string> {
  // In JSON a line break can only be white space.
  for (let next = await first; !next.done; next = await input.next()) yield `${next.value.replaceAll("\n", " ")}\n`;
}
