import { frames } from "./frames.ts";
import type { JSONRPCMessage, Transport } from "./sdk.ts";

const PARSE_ERROR = -32700;
const INVALID_REQUEST = -32600;

/** Where a transport reads and writes. */
export interface Pipes {
  input: ReadableStream<Uint8Array>;
  /** Writes one line, whole, before it returns. */
  print: (line: string) => void;
}

/** MCP on stdio. Unlike the SDK's own, it tells when an answer has left, and reads upstream's other framing too. */
export class PipeTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  /** Called once the answer to a request has been written. */
  onanswered?: (id: unknown) => void;

  constructor(readonly pipes: Pipes) {}

  /** Hands over every message, until the input ends. */
  async listen(): Promise<void> {
    for await (const frame of frames(this.pipes.input)) {
      let message: Partial<JSONRPCMessage> | null;
      try {
        message = JSON.parse(frame);
      } catch {
        this.#refuse(PARSE_ERROR, "The message is not JSON: send one JSON-RPC message a line");
        continue;
      }
      if (message?.jsonrpc === "2.0") this.onmessage?.(message as JSONRPCMessage);
      else this.#refuse(INVALID_REQUEST, 'The message is not JSON-RPC: send an object with "jsonrpc": "2.0"');
    }
  }

  start(): Promise<void> {
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    this.pipes.print(JSON.stringify(message));
    if ("result" in message) this.onanswered?.(message.id);
    return Promise.resolve();
  }

  close(): Promise<void> {
    return Promise.resolve(this.onclose?.());
  }

  #refuse(code: number, message: string): void {
    this.pipes.print(JSON.stringify({ jsonrpc: "2.0", id: null, error: { code, message } }));
  }
}
