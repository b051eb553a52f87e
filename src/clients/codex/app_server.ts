import { httpClient } from "../../platform/http_client.ts";
import { VERSION } from "../../platform/self.ts";

/** Where an app-server listens. */
export type Endpoint = { socket: string } | { url: string; token: string };

/** What carries the messages: a WebSocket, or pipes behind the same interface. */
export interface Wire {
  readonly readyState: number;
  onmessage: ((event: MessageEvent) => void) | null;
  onclose: ((event: CloseEvent) => void) | null;
  send(text: string): void;
  close(): void;
}

/** A thread, as far as c2c cares. */
export interface Thread {
  id: string;
  cwd: string;
  status: { type: "notLoaded" | "idle" | "active" | "systemError"; activeFlags?: string[] };
  ephemeral: boolean;
  threadSource: string | null;
  parentThreadId: string | null;
}

/** The server refused a request, did not answer it, or has gone. */
export class AppServerError extends Error {}

interface Message {
  id?: number;
  method?: string;
  params?: { threadId?: string; status?: Thread["status"]; thread?: Thread };
  result?: unknown;
  error?: { message: string };
}

const TIMEOUT_MS = 5000;
const TERMINALS_MCP_SERVER = "codex_tui";

/** Whether a thread is a person's conversation, and not a subagent or an internal task such as writing a title. */
export function isConversation(thread: Thread): boolean {
  return thread.threadSource === "user" && !thread.ephemeral && !thread.parentThreadId;
}

/** A connection to a Codex app-server. It subscribes to no thread, since that would keep the thread loaded. */
export class AppServer implements Disposable {
  /** Hears of each new thread, and of each change of a status. */
  onStatus: (threadId: string, status: Thread["status"]) => void = () => {};
  /** Receives every notification and request from the server. */
  onNotice: (method: string, params: unknown) => void = () => {};
  readonly #socket: Wire;
  readonly #timeoutMs: number;
  readonly #waiting = new Map<number, (answer: Message) => void>();
  #lastId = 0;

  private constructor(socket: Wire, timeoutMs: number) {
    this.#socket = socket;
    this.#timeoutMs = timeoutMs;
    socket.onmessage = ({ data }) => this.#hear(JSON.parse(data));
    socket.onclose = () => this.#waiting.forEach((answer) => answer({ error: { message: "the connection closed" } }));
  }

  /** Connects and says hello. From then on it needs no permission for the network. */
  static async connect(endpoint: Endpoint, timeoutMs: number = TIMEOUT_MS): Promise<AppServer> {
    const socket = "socket" in endpoint
      ? new WebSocket("ws://localhost/", {
        client: Deno.createHttpClient({ proxy: { transport: "unix", path: endpoint.socket } }),
      })
      : new WebSocket(endpoint.url, { headers: { Authorization: `Bearer ${endpoint.token}` }, client: httpClient() });
    const deadline = setTimeout(() => socket.close(), timeoutMs);
    await new Promise((resolve) => socket.onopen = socket.onerror = resolve);
    clearTimeout(deadline);
    return await AppServer.over(socket, timeoutMs);
  }

  /** Says hello on a wire that is open. */
  static async over(socket: Wire, timeoutMs: number = TIMEOUT_MS): Promise<AppServer> {
    const server = new AppServer(socket, timeoutMs);
    await server.request("initialize", {
      clientInfo: { name: "c2c", version: VERSION },
      capabilities: { experimentalApi: true }, // The queue is part of the experimental API.
    });
    socket.send(JSON.stringify({ method: "initialized" }));
    return server;
  }

  get isOpen(): boolean {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  /** Calls a method, and gives its result. */
  async request<Result>(method: string, params: object = {}, timeoutMs: number = this.#timeoutMs): Promise<Result> {
    if (!this.isOpen) throw new AppServerError("Cannot reach Codex's app-server");
    const id = ++this.#lastId;
    const { promise, resolve } = Promise.withResolvers<Message>();
    const deadline = setTimeout(() => resolve({ error: { message: "no answer came" } }), timeoutMs);
    this.#waiting.set(id, resolve);
    this.#socket.send(JSON.stringify({ id, method, params }));
    const { result, error } = await promise;
    clearTimeout(deadline);
    this.#waiting.delete(id);
    if (error) throw new AppServerError(`Codex failed at ${method}: ${error.message}`);
    return result as Result;
  }

  /** The conversations that it has loaded. */
  async conversations(): Promise<Thread[]> {
    const { data } = await this.request<{ data: string[] }>("thread/loaded/list");
    const reads = await Promise.allSettled(data.map((id) => this.thread(id))); // A thread may unload meanwhile.
    return reads.flatMap((read) => read.status === "fulfilled" ? [read.value] : []).filter(isConversation);
  }

  /** One thread, loaded or not. */
  async thread(threadId: string): Promise<Thread> {
    return (await this.request<{ thread: Thread }>("thread/read", { threadId })).thread;
  }

  /**
   * A name for the terminal that has opened a loaded thread, or `undefined` if the server does not tell. Each terminal
   * gives its threads some tools from an MCP server of its own, and the name is that server's address.
   */
  async terminalOf(threadId: string): Promise<string | undefined> {
    const params = { threadId, serverName: TERMINALS_MCP_SERVER, detail: "toolsAndAuthOnly" };
    const { data } = await this.request<{ data: { name: string; httpOrigin?: string | null }[] }>(
      "mcpServerStatus/list",
      params,
    ).catch(() => ({ data: [] }));
    return data.find(({ name }) => name === TERMINALS_MCP_SERVER)?.httpOrigin ?? undefined;
  }

  [Symbol.dispose](): void {
    this.#socket.close();
  }

  #hear(message: Message): void {
    const { id, method, params } = message;
    // The server's own requests, such as for an approval, have ids too. They are the terminal's to answer.
    if (method === undefined) this.#waiting.get(id!)?.(message);
    else this.onNotice(method, params ?? {});
    if (method === "thread/started") this.onStatus(params!.thread!.id, params!.thread!.status);
    if (method === "thread/status/changed") this.onStatus(params!.threadId!, params!.status!);
  }
}
