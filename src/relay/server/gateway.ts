import type { Context, Hono } from "hono";
import * as v from "../../util/schema.ts";
import type { RelayStorage } from "../storage/storage.ts";
import { HttpError } from "./http_error.ts";
import type { RateLimiter } from "./limiter.ts";
import type { Metrics } from "./metrics.ts";
import type { Nonces } from "./nonces.ts";

/** What every route of one gateway works with. */
export interface Gateway {
  storage: RelayStorage;
  nonces: Nonces;
  token?: string;
  /** It listens on loopback, with no token and no proxy before it. */
  allowsUnsigned: boolean;
  behindProxy: boolean;
  limiters: { byKey: RateLimiter; byAddress: RateLimiter };
  metrics: Metrics;
  /** Aborts when the gateway begins to stop. */
  stopping: AbortSignal;
  /** Receives what an operator should know. Never pass it a body or a secret. */
  log(line: string): void;
}

/** What the app gives each route. */
export interface RelayEnv {
  Bindings: Deno.ServeHandlerInfo<Deno.NetAddr>;
  /** `body` is the request's text, already within the limit. */
  Variables: { gateway: Gateway; body: string };
}

/** Some routes. */
export type Routes = Hono<RelayEnv>;

/** One request. */
export type Exchange = Context<RelayEnv>;

/** The request's JSON, which must fit a schema. The refusal names the field and never quotes it. */
export function bodyOf<Schema extends v.GenericSchema>(exchange: Exchange, schema: Schema): v.InferOutput<Schema> {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), exchange.var.body, { abortEarly: true });
  if (parsed.success) return parsed.output;
  const field = v.getDotPath(parsed.issues[0])?.slice(0, 80);
  const message = field ? `The field "${field}" is missing or malformed` : "The body is not a JSON object";
  throw new HttpError(400, { code: "bad_request", message: `${message}: see the relay's manual for this route` });
}
