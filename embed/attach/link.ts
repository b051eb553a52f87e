// A plugin's end of `c2c attach`. It runs inside the agent, on Node or Bun, and depends on no package.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";

/** What `c2c install` settled on. */
export interface Settings {
  /** The command that starts c2c. */
  command: string[];
  brokerRoot?: string;
}

/** The parameters of `start`. */
export interface StartParams {
  session_id: string;
  alias?: string;
  parent_session_id?: string;
  passing?: boolean;
  pid?: number;
}

/** The result of `start`. */
export interface Identity {
  alias: string;
  session_id: string;
  introduction: string;
  shell_env: Record<string, string>;
}

/** The parameters of `turn`. */
export interface TurnStart {
  origin: "person" | "wake" | "other";
  prompt?: string;
}

/** Mail for the model. */
export interface MailBatch {
  ids: string[];
  text: string;
  /** A line for each message, for the person. */
  glance: string;
}

/** The parameters of `fail`. */
export interface Failure {
  message?: string;
  code?: string | number;
  will_retry?: boolean;
  keeps_text?: boolean;
}

/** How a turn ended: as usual, stopped by the person, or in a provider's error. */
export type TurnEnd = { type: "idle"; answer?: string } | { type: "abort" } | ({ type: "fail" } & Failure);

/** One of c2c's tools. */
export interface Tool {
  name: string;
  description: string;
  input_schema: { properties: Record<string, object>; required?: string[] };
  pre_approved: boolean;
}

/** What a link tells its plugin. */
export interface Listener {
  /** Mail is waiting that should start a turn. This repeats until one begins. */
  wake(): void;
  renamed?(identity: Identity): void;
  /** Something that the person should know. The same problem is not reported twice in a row. */
  warn(text: string): void;
}

/** How to start c2c, and for whom. */
export interface LinkOptions {
  client: string;
  settings: Settings;
  cwd: string;
  env: Record<string, string | undefined>;
  listener: Listener;
}

interface Line {
  id?: number;
  result?: unknown;
  error?: { message: string };
  event?: string;
}

// This timeout is longer than c2c waits for a locked store.
const ANSWER_DEADLINE_MS = 15_000;
// A tool may also block for 110 s.
const TOOL_DEADLINE_MS = 110_000 + ANSWER_DEADLINE_MS;
// The agent's own work waits for mail no longer than this.
const TIMEOUT_MS = 2000;
const WORDS_CHARACTERS = 21_000;
const FIRST_RESTART_MS = 250;
const SLOWEST_RESTART_MS = 30_000;

/** The command that starts c2c: the user's choice, else the installed one if it is still there, else PATH's. */
export function commandOf({ settings, env }: Pick<LinkOptions, "settings" | "env">): [string, ...string[]] {
  const chosen = env.C2C_BIN || env.C2C_CLI_COMMAND;
  const [program = "", ...args] = settings.command;
  if (!chosen && existsSync(program)) return [program, ...args];
  if (chosen?.includes("/")) return [chosen];
  // A relative folder on the PATH would run a program of that name from the project.
  const folders = (env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/"));
  const found = folders.map((folder) => `${folder}/${chosen || "c2c"}`).find((path) => existsSync(path));
  return found ? [found] : [program, ...args];
}

/** Keeps one `c2c attach` running. If that dies, another takes up the same session. */
export class Link {
  /** Who the session is, once it has started. */
  identity?: Identity;
  listener: Listener;
  readonly #options: LinkOptions;
  readonly #waiting = new Map<number, (line: Line) => void>();
  #child?: ChildProcessWithoutNullStreams;
  #ended: Promise<void> = Promise.resolve();
  #arrival?: StartParams;
  #lastId = 0;
  #lastWarning = "";
  #failures = 0;
  #restart?: ReturnType<typeof setTimeout>;
  #isClosed = false;

  constructor(options: LinkOptions) {
    this.#options = options;
    this.listener = options.listener;
    this.#spawn();
  }

  /** Joins the bus, or goes on under another id. */
  async start(arrival: StartParams): Promise<Identity | undefined> {
    this.#arrival = arrival;
    const identity = await this.attempt<Identity>("start", arrival);
    if (!identity) return undefined;
    this.identity = identity;
    this.listener.renamed?.(identity);
    return identity;
  }

  /**
   * Sends a request, and throws on an error or a timeout. With `mayBlock` it holds up no other request, and `signal`
   * cancels it.
   */
  request<Result>(
    method: string,
    params: object = {},
    { mayBlock = false, signal }: { mayBlock?: boolean; signal?: AbortSignal } = {},
  ): Promise<Result> {
    const child = this.#child;
    if (!child) return Promise.reject(new Error(this.#lastWarning || "c2c is not running"));
    if (signal?.aborted) return Promise.reject(new Error("The call was cancelled"));
    const id = ++this.#lastId;
    const cancel = (): void => void this.attempt("cancel", { id });
    return new Promise((resolve, reject) => {
      const deadline = setTimeout(() => child.kill("SIGKILL"), mayBlock ? TOOL_DEADLINE_MS : ANSWER_DEADLINE_MS);
      signal?.addEventListener("abort", cancel);
      this.#waiting.set(id, ({ result, error }) => {
        clearTimeout(deadline);
        signal?.removeEventListener("abort", cancel);
        this.#waiting.delete(id);
        if (error) reject(new Error(error.message));
        else resolve(result as Result);
      });
      child.stdin.write(`${JSON.stringify({ id, method, params, background: mayBlock })}\n`);
    });
  }

  /** Reports the end of a turn. */
  async endTurn({ type, ...params }: TurnEnd): Promise<void> {
    await this.attempt(type, params);
  }

  /** {@link request}, for where a failure must not reach the agent. The person is told instead. */
  attempt<Result>(method: string, params?: object): Promise<Result | undefined> {
    return this.request<Result>(method, params).catch((error) => void this.#warn(error.message));
  }

  /**
   * Asks for mail, and gives it if there is any. Mail that comes after the timeout is offered again once the turn has
   * ended.
   */
  async fetch(method: "turn" | "take", params?: TurnStart): Promise<MailBatch | undefined> {
    if (!this.identity) return undefined;
    const asked = this.attempt<MailBatch>(method, params);
    // A wake has no timeout: nobody waits for it, and abandoning it would leave c2c with a turn that never ends.
    const batch = await (params?.origin === "wake" ? asked : within(TIMEOUT_MS, asked));
    return batch?.ids.length ? batch : undefined;
  }

  /** Joins the rooms in a list with commas. */
  async joinRooms(list: string = ""): Promise<void> {
    for (const room of this.identity ? list.match(/[^,\s]+/g) ?? [] : []) await this.attempt("join", { room });
  }

  /** Why the session has not started, if that is known. */
  get problem(): string | undefined {
    return this.identity ? undefined : this.#lastWarning || undefined;
  }

  /** The tools that may run without the person's approval. */
  async tools(): Promise<Tool[]> {
    return (await this.attempt<Tool[]>("tools") ?? []).filter((tool) => tool.pre_approved);
  }

  /** Runs a tool, and gives its text for the model. An error result is thrown. */
  async runTool(name: string, args: unknown, signal?: AbortSignal): Promise<string> {
    const params = { name, arguments: args };
    const { text, is_error } = await this.request<{ text: string; is_error: boolean }>("tool", params, {
      mayBlock: true,
      signal,
    });
    if (is_error) throw new Error(text);
    return text;
  }

  /** Leaves the bus. */
  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#restart);
    this.#child?.stdin.end();
    await within(TIMEOUT_MS, this.#ended);
  }

  #spawn(): void {
    const { client, cwd, env, settings } = this.#options;
    const [program, ...args] = commandOf(this.#options);
    const child = this.#child = spawn(program, [...args, "attach", client], {
      cwd,
      env: { ...(settings.brokerRoot && { C2C_MCP_BROKER_ROOT: settings.brokerRoot }), ...env },
      // The terminal's signals must not reach c2c, so that it lives to record the end. It exits when its input closes.
      detached: true,
    });
    let stderrTail = "";
    createInterface({ input: child.stderr }).on("line", (line) => stderrTail = line);
    child.stdin.on("error", () => {}); // A broken pipe means that c2c has gone, which its exit reports.
    let partial = "";
    // readline is avoided, since it also ends a line at U+2028, which JSON leaves unescaped.
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop()!;
      for (const line of lines) if (line.startsWith("{")) this.#receive(JSON.parse(line));
    });
    this.#ended = new Promise<string>((resolve) => {
      child.on("error", ({ message }) => resolve(message));
      child.on("close", () => resolve(stderrTail));
    }).then((cause) => this.#afterExit(cause));
  }

  #receive(line: Line): void {
    if (line.id !== undefined) return this.#waiting.get(line.id)?.(line);
    if (this.#isClosed) return;
    if (line.event === "wake") this.listener.wake();
    if (line.event === "renamed" && this.identity) {
      Object.assign(this.identity, line);
      this.listener.renamed?.(this.identity);
    }
  }

  #afterExit(cause: string): void {
    this.#child = undefined;
    const message = `c2c has stopped${cause && ` (${cause})`}. Mail is kept. If it stays away, run \`c2c doctor\``;
    for (const answer of [...this.#waiting.values()]) answer({ error: { message } });
    if (this.#isClosed) return;
    if (cause) this.#warn(message);
    this.#restart = setTimeout(async () => {
      this.#spawn();
      if (this.#arrival && await this.start(this.#arrival)) this.#failures = 0;
    }, Math.min(FIRST_RESTART_MS * 2 ** this.#failures++, SLOWEST_RESTART_MS));
    this.#restart.unref();
  }

  #warn(text: string): void {
    if (text !== this.#lastWarning && !this.#isClosed) this.listener.warn(text);
    this.#lastWarning = text;
  }
}

/** The text parts of a prompt or an answer, cut to a little more than c2c keeps where it captures turns. */
export function wordsOf(parts: readonly { type: string; text?: string }[]): string {
  return parts.flatMap(({ type, text }) => type === "text" && text ? [text] : []).join("\n").slice(0, WORDS_CHARACTERS);
}

/** The outcome of `work`, or `undefined` if that takes longer than `ms`. */
export function within<Result>(ms: number, work: Promise<Result>): Promise<Result | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
