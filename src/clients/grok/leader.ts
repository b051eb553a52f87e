import { OUR_PROMPT } from "./state.ts";

const TIMEOUT_MS = 10_000;
const MAX_FRAME_BYTES = 64 * 1024 * 1024;
const REQUEST_ID = 1;

/** A leader could not be reached, or turned a prompt down. */
export class LeaderError extends Error {}

interface Frame {
  type?: string;
  payload?: string;
}

interface Message {
  id?: unknown;
  method?: string;
  params?: { runningPromptId?: string; entries?: { id?: string }[] };
  error?: { message?: string; data?: unknown };
}

/**
 * A connection to a leader, good for one prompt. It answers nothing that the leader asks: requests for approval come
 * here too, and are the person's.
 */
export class Leader implements Disposable {
  readonly #connection: Deno.Conn;
  readonly #deadline = setTimeout(() => this[Symbol.dispose](), TIMEOUT_MS);
  #isOpen = true;

  private constructor(connection: Deno.Conn) {
    this.#connection = connection;
  }

  static async connect(socket: string): Promise<Leader> {
    const leader = new Leader(await Deno.connect({ transport: "unix", path: socket }).catch(unreachable));
    // c2c declares no capabilities, since two of them would switch approvals off.
    await leader.#send({ type: "register", client_type: "c2c", mode: "stdio", capabilities: {} });
    while ((await leader.#receive()).type !== "registered");
    return leader;
  }

  /** Whether its prompt has yet to start or be dropped. */
  get isOpen(): boolean {
    return this.#isOpen;
  }

  /** Queues a prompt for a session, and resolves once the leader has taken it. It closes as that prompt starts. */
  async prompt(sessionId: string, text: string): Promise<void> {
    const promptId = OUR_PROMPT + crypto.randomUUID();
    // Without `verbatim`, Grok would wrap the text as the person's own query.
    const params = { sessionId, prompt: [{ type: "text", text }], _meta: { promptId, verbatim: true } };
    const request = { jsonrpc: "2.0", id: REQUEST_ID, method: "session/prompt", params };
    await this.#send({ type: "acp", payload: JSON.stringify(request) });
    const isQueued = await this.#nextNewsOf(promptId) === "queued";
    clearTimeout(this.#deadline);
    const leaveQueue = async (): Promise<void> => {
      while (isQueued && await this.#nextNewsOf(promptId) === "queued");
    };
    leaveQueue().catch(() => {}).finally(() => this[Symbol.dispose]());
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#deadline);
    if (this.#isOpen) this.#connection.close();
    this.#isOpen = false;
  }

  async #nextNewsOf(promptId: string): Promise<"queued" | "left"> {
    while (true) {
      const { id, method, params, error }: Message = JSON.parse((await this.#receive()).payload ?? "{}");
      const isAnswer = id === REQUEST_ID && method === undefined;
      if (isAnswer && error) this.#fail(`its leader refused the prompt: ${error.data ?? error.message}`);
      if (isAnswer || params?.runningPromptId === promptId) return "left";
      if (params?.entries?.some?.((entry) => entry.id === promptId)) return "queued";
    }
  }

  // A frame is its length in four bytes, then JSON.
  async #send(frame: object): Promise<void> {
    const json = new TextEncoder().encode(JSON.stringify(frame)), bytes = new Uint8Array(4 + json.length);
    new DataView(bytes.buffer).setUint32(0, json.length);
    bytes.set(json, 4);
    for (let at = 0; at < bytes.length;) {
      at += await this.#connection.write(bytes.subarray(at)).catch(() => this.#fail());
    }
  }

  async #receive(): Promise<Frame> {
    const length = new DataView((await this.#read(4)).buffer).getUint32(0);
    if (length > MAX_FRAME_BYTES) this.#fail("its leader speaks another protocol");
    return JSON.parse(new TextDecoder().decode(await this.#read(length)));
  }

  async #read(length: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(length);
    for (let at = 0; at < length;) {
      at += await this.#connection.read(bytes.subarray(at)).catch(() => null) ?? this.#fail();
    }
    return bytes;
  }

  #fail(reason = "its leader does not answer"): never {
    this[Symbol.dispose]();
    throw new LeaderError(reason);
  }
}

function unreachable(cause: unknown): never {
  throw new LeaderError("its leader cannot be reached", { cause });
}
