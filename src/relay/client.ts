import { readText } from "../platform/files.ts";
import { httpClient, proxyFor } from "../platform/http_client.ts";
import { type Tunnel, tunnelTo } from "../platform/proxy_tunnel.ts";
import { messageOf, UserError } from "../util/errors.ts";
import * as v from "../util/schema.ts";
import type { RelayAddress } from "./config.ts";
import { type Signer, toBase64Url } from "./keys.ts";
import { authorization, TOKEN_HEADER } from "./signing.ts";
import { MAX_ANSWER_BYTES, UPLOAD_HEADER } from "./wire.ts";

const TIMEOUT_MS = 30_000;
// In base64, a part of the larger size is within the 1 MiB that nginx takes by default.
const LARGEST_PART_BYTES = 512 * 1024, SMALLEST_PART_BYTES = 16 * 1024;

type Route = `${"GET" | "POST" | "PUT" | "DELETE"} /${string}`;

/** What is known of a failed request. */
export interface RelayFailure {
  /** The relay's `error_code`, or `unreachable`, or `proxy_limit` or `not_a_relay` for an answer that is not its own. */
  code: string;
  /** The HTTP status, if there was an answer. */
  status?: number;
  retryAfterMs?: number;
}

/** A request that the relay refused, or that did not reach it. */
export class RelayError extends UserError {
  constructor(message: string, readonly failure: RelayFailure) {
    super(message, { json: { ok: false, error_code: failure.code, error: message } });
  }
}

/** One request. */
export interface RequestOptions<Schema extends v.GenericSchema> {
  body?: unknown;
  /** What the answer must look like. A relay is not trusted to be well-behaved. */
  answer?: Schema;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  timeoutMs?: number;
}

const ANY_ANSWER = v.looseObject({});
const OUTCOME = v.object({ ok: v.boolean(), error_code: v.optional(v.string()), error: v.optional(v.string()) });

/** Speaks to one relay, signing each request if it has a key. It repeats a request only to send it in parts. */
export class RelayClient {
  readonly #http: Deno.HttpClient;
  #tunnel?: Tunnel;
  #partBytes = LARGEST_PART_BYTES;

  constructor(readonly address: RelayAddress, readonly signer?: Signer) {
    const certificates = address.caBundle && readText(address.caBundle);
    if (address.caBundle && !certificates?.includes("BEGIN CERTIFICATE")) {
      const problem = certificates === undefined ? "is missing" : "holds no PEM certificate";
      throw new UserError(
        `The relay's CA bundle "${address.caBundle}" ${problem}: name the file with \`c2c relay setup --ca-bundle FILE\``,
      );
    }
    this.#http = httpClient(certificates || undefined);
  }

  /** Gives the answer, if both its status and its body say that all is well. */
  async request<Schema extends v.GenericSchema = typeof ANY_ANSWER>(
    route: Route,
    options: RequestOptions<Schema> = {},
  ): Promise<v.InferOutput<Schema>> {
    const body = options.body === undefined ? "" : JSON.stringify(options.body);
    const bytes = new TextEncoder().encode(body);
    for (;;) {
      const partBytes = this.#partBytes;
      let mayShrink = true;
      try {
        const upload = bytes.length > partBytes ? await this.#upload(bytes, options.signal) : undefined;
        mayShrink = bytes.length <= partBytes;
        return await this.#send(route, { ...options, body, upload });
      } catch (error) {
        const isOverProxyLimit = error instanceof RelayError && error.failure.code === "proxy_limit";
        const smaller = Math.floor(Math.min(partBytes, bytes.length) / 2);
        if (!isOverProxyLimit || !mayShrink || smaller < SMALLEST_PART_BYTES) throw error;
        this.#partBytes = smaller;
      }
    }
  }

  /** Sends a body ahead of its request, and gives the upload's id; `undefined` if the relay is too old for that. */
  async #upload(bytes: Uint8Array, signal?: AbortSignal): Promise<string | undefined> {
    const upload = crypto.randomUUID(), size = this.#partBytes;
    try {
      for (let offset = 0; offset < bytes.length; offset += size) {
        const data = toBase64Url(bytes.subarray(offset, offset + size));
        await this.#send("POST /parts", { body: JSON.stringify({ upload, offset, data }), signal });
      }
      return upload;
    } catch (error) {
      if (error instanceof RelayError && error.failure.status === 404) return undefined;
      throw error;
    }
  }

  async #send(
    route: Route,
    { body, upload, ...options }: RequestOptions<v.GenericSchema> & { body: string; upload?: string },
  ): Promise<unknown> {
    const [method, path] = route.split(" ") as [string, string];
    const timeout = new AbortController();
    const timer = setTimeout(
      () => timeout.abort(new Error("it did not answer in time")),
      options.timeoutMs ?? TIMEOUT_MS,
    );
    let response: Response, text: string;
    try {
      response = await fetch(this.address.url + path, {
        method,
        body: upload ? undefined : body || undefined,
        headers: {
          "Content-Type": "application/json",
          ...await this.#headers(method, path, body),
          ...upload && { [UPLOAD_HEADER]: upload },
          ...options.headers,
        },
        redirect: "manual", // The token must not follow a redirect.
        client: this.#http,
        signal: AbortSignal.any([timeout.signal, ...options.signal ? [options.signal] : []]),
      });
      text = await boundedText(response);
    } catch (error) {
      throw this.unreachable(error);
    } finally {
      clearTimeout(timer);
    }
    return this.#read(response, { text, schema: options.answer ?? ANY_ANSWER });
  }

  /** Starts to open a WebSocket. `headers` take the place of the signature. */
  async socket(path: string, headers?: Record<string, string>): Promise<WebSocket> {
    const { url, token } = this.address;
    const all = headers ? { ...headers, ...token && { [TOKEN_HEADER]: token } } : await this.#headers("GET", path, "");
    const tunnel = this.#tunnel = tunnelTo(url);
    const socket = new WebSocket(url.replace(/^http/, "ws") + path, {
      headers: all,
      client: tunnel?.client ?? this.#http,
    });
    socket.addEventListener("open", () => tunnel?.stopListening());
    socket.addEventListener("close", () => tunnel?.[Symbol.dispose]());
    return socket;
  }

  /** The error for a failure of the network. */
  unreachable(error: unknown): RelayError {
    const cause = this.#tunnel?.refusal ?? messageOf((error instanceof Error && error.cause) || error).replace(
      /^(error sending request.*?\): )?(client error \(\w+\): )?(tcp connect error: )?/,
      "",
    );
    this.#tunnel = undefined;
    return new RelayError(`Cannot reach the relay at ${this.address.url} (${cause}): ${this.#remedyFor(cause)}`, {
      code: "unreachable",
    });
  }

  #remedyFor(cause: string): string {
    // `openssl req -x509` makes such a certificate by default, and no bundle can make it trusted.
    if (/CaUsedAsEndEntity/.test(cause)) {
      return "its certificate is marked as an authority's, so make it again with `-addext basicConstraints=CA:FALSE`";
    }
    if (/UnknownIssuer|BadSignature/.test(cause)) {
      return "to trust a private certificate, run `c2c relay setup --ca-bundle FILE` with its authority's, " +
        "or set SSL_CERT_FILE";
    }
    if (/not valid for name/.test(cause)) return "use that name in the URL, or make a certificate for this one";
    if (/invalid HTTP version/.test(cause)) return "if it serves TLS, its URL starts with https://";
    if (/proxy|tunnel/.test(cause)) return "add the relay's host to NO_PROXY, or serve it by https on port 443";
    if (/status code/i.test(cause)) return "have any proxy before the relay pass WebSockets";
    const proxy = proxyFor(this.address.url) ? ". A proxy is set, which NO_PROXY can switch off for it" : "";
    return `check the URL, and that \`c2c relay serve\` runs there${proxy}`;
  }

  async #headers(method: string, path: string, body: string): Promise<Record<string, string>> {
    const { token } = this.address;
    if (!this.signer) return token ? { Authorization: `Bearer ${token}` } : {};
    return {
      Authorization: await authorization(this.signer, { method, path, body, token }),
      ...token && { [TOKEN_HEADER]: token },
    };
  }

  #read(response: Response, { text, schema }: { text: string; schema: v.GenericSchema }): unknown {
    const json = v.safeParse(v.pipe(v.string(), v.parseJson()), text).output;
    const outcome = v.is(OUTCOME, json) ? json : undefined;
    const answer = response.ok && outcome?.ok ? v.safeParse(schema, json) : undefined;
    if (answer?.success) return answer.output;
    const failure = { status: response.status, retryAfterMs: retryAfterMs(response.headers.get("Retry-After")) };
    if (outcome?.error_code === "bad_token" && this.address.isTokenWithheld) {
      const message = `${this.address.url} wants a token, and the one that is set is for another URL: give --token, ` +
        "or save both with `c2c relay setup --url URL --token-file FILE`";
      throw new RelayError(message, { ...failure, code: "bad_token" });
    }
    if (outcome?.ok === false) {
      const message = outcome.error?.slice(0, 500) ?? `The relay refused the request (HTTP ${response.status})`;
      throw new RelayError(message, { ...failure, code: outcome.error_code?.slice(0, 64) ?? "refused" });
    }
    if (response.status === 413) {
      const message = `A proxy at ${this.address.url} refuses a request this large (HTTP 413): send less, ` +
        "upgrade c2c on the relay, or raise the proxy's limit (`client_max_body_size 10m` in nginx)";
      throw new RelayError(message, { ...failure, code: "proxy_limit" });
    }
    throw new RelayError(
      `${this.address.url} answered HTTP ${response.status}, and not as a c2c relay does: check the URL, and any proxy`,
      { ...failure, code: "not_a_relay" },
    );
  }
}

/** The wait that a `Retry-After` header asks for, in seconds or until a date. */
export function retryAfterMs(header: string | null): number | undefined {
  if (!header) return undefined;
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return wait >= 0 ? wait : undefined;
}

async function boundedText({ body }: Response): Promise<string> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    if ((size += chunk.length) > MAX_ANSWER_BYTES) throw new Error(`its answer is over ${MAX_ANSWER_BYTES} bytes`);
    chunks.push(chunk);
  }
  return await new Blob(chunks).text();
}
