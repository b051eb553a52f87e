import { setTimeout as sleep } from "node:timers/promises";
import { MODEL_LAG_VARIABLE } from "../../scripts/test/lag.ts";
import { until, type World } from "../support/world.ts";

/** What a client asked of the model, whatever the wire format. */
export interface ModelRequest {
  /** The text after the last assistant message: prompts, hook output and tool results. */
  fresh: string;
  /** The text of the system prompt and the whole conversation. */
  full: string;
  /** The tool results in `fresh`. */
  toolResults: string[];
  /** The client's id for the session, where it sends one. */
  sessionId?: string;
  /** When the request arrived, as `Date.now()`. */
  at: number;
  /** The body as it was sent. */
  body: unknown;
}

/** A call of the client's shell tool, whatever its name, or of any tool by name. */
export type ToolCall = { shell: string } | { tool: string; input: Record<string, unknown> };

/** What the model says: text, or tool calls made at once. */
export type Answer = string | ToolCall[];

/** An answer, one tool call, or an HTTP failure. */
export type Reply = Answer | ToolCall | { status: number };

/** Plays the model. A promise keeps the client waiting until the test resolves it. */
export type Script = (request: ModelRequest) => Reply | Promise<Reply>;

/** One provider's protocol. */
export interface WireFormat {
  /** The path that clients post to. */
  path: string;
  /** Gives nothing for a client's own errand, such as a title: that is neither recorded nor put to the script. */
  parse(body: unknown, headers: Headers): Omit<ModelRequest, "at" | "body"> | undefined;
  /** Gives the body of a `text/event-stream` response. */
  render(answer: Answer, body: unknown): string;
}

const LAG_MS = Number(Deno.env.get(MODEL_LAG_VARIABLE) ?? 0);

const ERRORS: Record<number, [type: string, cause: string]> = {
  401: ["authentication_error", ": invalid API key"],
  // Gemini CLI takes a limit of 0 as final. It tries any other 429 again for minutes.
  429: ["rate_limit_error", ": rate limit reached, limit: 0"],
};

/** A model on loopback that records each request and answers from a script. */
export class ScriptedModel {
  readonly url: string;
  readonly requests: ModelRequest[] = [];
  /** May be replaced at any time. */
  script: Script;
  readonly #wire: WireFormat;
  readonly #closed = Promise.withResolvers<Reply>();

  constructor(world: World, wire: WireFormat, script: Script = () => "ok") {
    this.#wire = wire;
    this.script = script;
    const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => this.#serve(request));
    this.url = `http://127.0.0.1:${server.addr.port}`;
    world.defer(() => {
      this.#closed.resolve({ status: 503 }); // Shutting down waits for requests that a script still holds.
      return server.shutdown();
    });
  }

  /** The requests so far that brought `text` as something new. */
  requestsWith(text: string): ModelRequest[] {
    return this.requests.filter((request) => request.fresh.includes(text));
  }

  /** Waits for the first request that brings `text` as something new. */
  async waitFor(text: string): Promise<ModelRequest> {
    try {
      return (await until(`"${text}" to reach the model`, () => this.requestsWith(text)[0]))!;
    } catch (cause) {
      const endings = this.requests.slice(-3).map((request) => request.fresh.slice(-1000)).join("\n-----\n");
      throw new Error(`The model never got "${text}". Its last requests ended:\n${endings}`, { cause });
    }
  }

  async #serve(http: Request): Promise<Response> {
    if (new URL(http.url).pathname !== this.#wire.path) return new Response(null, { status: 404 });
    const at = Date.now();
    const body = await http.json();
    const parsed = this.#wire.parse(body, http.headers);
    let reply: Reply = "ok";
    if (parsed) {
      const request = { ...parsed, at, body };
      this.requests.push(request);
      reply = await Promise.race([this.script(request), this.#closed.promise]);
      if (LAG_MS) await sleep(LAG_MS);
    }
    if (typeof reply === "object" && "status" in reply) {
      const [type, cause] = ERRORS[reply.status] ?? ["api_error", ""];
      return Response.json({ type: "error", error: { type, message: `Scripted failure${cause}` } }, reply);
    }
    const answer = typeof reply === "string" ? reply : [reply].flat();
    return new Response(this.#wire.render(answer, body), { headers: { "content-type": "text/event-stream" } });
  }
}
