import type { AdapterEnvironment } from "../../mission/adapter.ts";
import { HarnessProcess, unlessAborted } from "../../mission/harness_process.ts";
import { exactly, fromJson } from "../../mission/protocol.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { lines } from "../../util/lines.ts";
import * as v from "../../util/schema.ts";
import { AppServer, type Wire } from "./app_server.ts";

/** Where a thread works, and which one to resume. With no id, a new one is started. */
export interface ThreadOptions extends AdapterEnvironment {
  cwd: string;
  threadId?: string;
}

interface Loaded {
  thread: { id: string; cwd: string; canAcceptDirectInput?: boolean };
  cwd: string;
  approvalPolicy: string;
  sandbox: { type: string; networkAccess?: boolean };
}

interface Turn {
  id: string;
  status: string;
  error?: { message: string } | null;
  items: { type: string; text?: string }[];
}

// The receiver's own deadline is what bounds a request.
const TIMEOUT_MS = 900_000;
// Allow rules and approved MCP tools reach past the sandbox, so the thread is not offered what would use them.
const WITHOUT_TOOLS = {
  "features.shell_tool": false,
  "features.multi_agent": false,
  "features.apps": false,
  "features.plugins": false,
  "features.view_image": false,
  "features.goals": false,
  web_search: "disabled",
};

/** One thread, loaded read-only in an app-server that is this process's alone. */
export class MissionThread implements AsyncDisposable {
  id = "";
  readonly #process: HarnessProcess;
  readonly #gone = new AbortController();
  readonly #signal: AbortSignal;
  #server!: AppServer;

  private constructor(program: string, { cwd, variables, signal }: ThreadOptions) {
    this.#process = new HarnessProcess(program, { args: ["app-server"], cwd, env: variables, streams: "piped" });
    this.#signal = AbortSignal.any([signal, this.#gone.signal]);
  }

  /** Starts the server and loads the thread. It starts no turn. */
  static async open(program: string, options: ThreadOptions): Promise<MissionThread> {
    const thread = new MissionThread(program, options);
    try {
      await unlessAborted(thread.#load(options), thread.#signal);
      return thread;
    } catch (error) {
      await thread[Symbol.asyncDispose]();
      if (error === options.signal.reason) throw error;
      throw new UserError(
        `Cannot load the thread: ${messageOf(error)}. Check that it is the prepared one, and is open nowhere else`,
      );
    }
  }

  /** Gives the thread a name for people. */
  async rename(name: string): Promise<void> {
    await this.#request("thread/name/set", { threadId: this.id, name });
  }

  /** Runs one turn, whose answer must be exactly `expected`. Codex does not check an answer against its schema. */
  async acknowledge(prompt: string, expected: Record<string, string>): Promise<{ turn_id: string }> {
    const names = Object.keys(expected);
    const turn = await this.#runTurn(prompt, {
      type: "object",
      properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
      required: names,
      additionalProperties: false,
    });
    if (turn.status !== "completed") {
      throw new UserError(
        `Codex's turn ${turn.id} ended as ${turn.status}: ${turn.error?.message ?? "no reason given"}`,
      );
    }
    const wanted = exactly(Object.fromEntries(names.map((name) => [name, v.literal(expected[name]!)])));
    if (!fromJson(wanted, turn.items.findLast(({ type }) => type === "agentMessage")?.text ?? "")) {
      throw new UserError(`Codex's turn ${turn.id} did not answer with the exact ${names.join(" and ")}`);
    }
    return { turn_id: turn.id };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#process[Symbol.asyncDispose]();
  }

  async #load({ cwd, threadId }: ThreadOptions): Promise<void> {
    this.#server = await AppServer.over(this.#wire(), TIMEOUT_MS);
    // Resuming would move the thread to whatever folder is named, so the thread's saved folder is checked first.
    const savedIn = threadId && (await this.#server.thread(threadId)).cwd;
    if (threadId && savedIn !== cwd) throw new UserError(`its folder is ${savedIn}, not ${cwd}`);
    const { config } = await this.#request<{ config: { mcp_servers?: object } }>("config/read", { cwd });
    const mcp_servers = Object.fromEntries(
      Object.keys(config.mcp_servers ?? {}).map((name) => [name, { enabled: false }]),
    );
    const settings = { cwd, sandbox: "read-only", approvalPolicy: "never", config: { ...WITHOUT_TOOLS, mcp_servers } };
    const loaded = threadId
      ? await this.#request<Loaded>("thread/resume", { ...settings, threadId, excludeTurns: true })
      : await this.#request<Loaded>("thread/start", settings);
    const { thread, sandbox, approvalPolicy } = loaded;
    if (thread.id !== (threadId ?? thread.id) || loaded.cwd !== cwd) throw new UserError("Codex loaded another");
    if (thread.canAcceptDirectInput !== true) throw new UserError("it takes no direct input");
    if (sandbox.type !== "readOnly" || sandbox.networkAccess || approvalPolicy !== "never") {
      throw new UserError("Codex did not make it read-only, with no network and no approvals");
    }
    this.id = thread.id;
  }

  async #runTurn(text: string, outputSchema: object): Promise<Turn> {
    const completion = Promise.withResolvers<Turn>();
    const started = this.#request<{ turn: Turn }>("turn/start", {
      threadId: this.id,
      input: [{ type: "text", text }],
      approvalPolicy: "never",
      sandboxPolicy: { type: "readOnly", networkAccess: false },
      outputSchema,
    });
    this.#server.onNotice = (method, params) => {
      const { threadId, turn } = params as { threadId: string; turn: Turn };
      if (method !== "turn/completed" || threadId !== this.id) return;
      started.then(({ turn: { id } }) => id === turn.id && completion.resolve(turn), () => {});
    };
    await started;
    return await unlessAborted(completion.promise, this.#signal);
  }

  #request<Result>(method: string, params: object): Promise<Result> {
    const answer = this.#server.request<Result>(method, params)
      .catch((error) => Promise.reject(new UserError(messageOf(error))));
    return unlessAborted(answer, this.#signal);
  }

  #wire(): Wire {
    const { stdin, stdout } = this.#process.child;
    const writer = stdin.getWriter();
    const wire: Wire = {
      readyState: WebSocket.OPEN,
      onmessage: null,
      onclose: null,
      // If a write fails, the server has gone, and its output ends too.
      send: (line) => void writer.write(new TextEncoder().encode(`${line}\n`)).catch(() => {}),
      close: () => void writer.close().catch(() => {}),
    };
    const listen = async (): Promise<string> => {
      for await (const data of lines(stdout)) wire.onmessage?.(new MessageEvent("message", { data }));
      return this.#process.stderrTail.trim() || "it gave no reason";
    };
    listen().catch(messageOf).then((reason) => {
      this.#gone.abort(new UserError(`Codex's app-server ended: ${reason}`));
      wire.onclose?.(new CloseEvent("close"));
    });
    return wire;
  }
}
