import { lines } from "../../src/util/lines.ts";

interface Answer {
  id?: number;
  result?: unknown;
  error?: { message: string };
}

/** Requests to a child that speaks JSON, one object on a line: `attach`, or an MCP server. */
export class Conversation {
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  readonly #waiting = new Map<number | undefined, (answer: Answer) => void>();
  readonly #ended: Promise<Answer>;
  #lastId = 0;

  constructor(child: Deno.ChildProcess) {
    this.#writer = child.stdin.getWriter();
    child.stderr.pipeTo(new WritableStream()); // A full pipe would stop a child that logs.
    this.#ended = this.#listen(child.stdout);
  }

  /** Gives the request's result, or throws its error. */
  async ask<Result>(method: string, params: object = {}): Promise<Result> {
    const id = ++this.#lastId;
    const answered = new Promise<Answer>((resolve) => this.#waiting.set(id, resolve));
    await this.tell({ id, method, params });
    const { result, error } = await Promise.race([answered, this.#ended]);
    if (error) throw new Error(`${method} failed: ${error.message}`);
    return result as Result;
  }

  /** Writes a line, and waits for no answer. */
  tell(message: object): Promise<void> {
    return this.#writer.write(new TextEncoder().encode(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`));
  }

  /** Closes the child's input, and waits for the end of its output. */
  async close(): Promise<void> {
    await this.#writer.close();
    await this.#ended;
  }

  async #listen(output: AsyncIterable<Uint8Array>): Promise<Answer> {
    for await (const line of lines(output)) {
      const answer: Answer = JSON.parse(line);
      this.#waiting.get(answer.id)?.(answer);
      this.#waiting.delete(answer.id);
    }
    return { error: { message: "the program has ended" } };
  }
}
