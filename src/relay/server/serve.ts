import { Bell } from "../../util/bell.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import type { RelayStorage } from "../storage/storage.ts";
import { relayApp } from "./app.ts";
import { isLoopback } from "./auth.ts";
import type { Gateway, Routes } from "./gateway.ts";
import { RateLimiter } from "./limiter.ts";
import { Metrics } from "./metrics.ts";
import { Nonces } from "./nonces.ts";
import { sweepOffers } from "./pairings.ts";
import { sweepUploads } from "./uploads.ts";

/** How to run a gateway. */
export interface ServeOptions extends Pick<Gateway, "token" | "behindProxy" | "stopping" | "log"> {
  hostname: string;
  port: number;
  /** PEM text. */
  tls?: { cert: string; key: string };
  /** The rate limit for each key. An IP address, which many machines may share, gets ten times this limit. */
  requestsPerSecond: number;
  /** Routes to serve in addition to those for mail. */
  moreRoutes: Routes;
  onListen(url: string): void;
}

const SWEEP_MS = 120_000;
const GRACE_MS = 5000;

/** Serves until `stopping` aborts, then closes the sockets and lets the requests in hand finish. */
export async function serveRelay(storage: RelayStorage, options: ServeOptions): Promise<void> {
  const { hostname, port, tls, requestsPerSecond, stopping } = options;
  const nonces = new Nonces(storage);
  using _listening = await nonces.listen();
  const app = relayApp({
    ...options,
    storage,
    nonces,
    allowsUnsigned: isLoopback(hostname) && !options.token && !options.behindProxy,
    limiters: { byKey: new RateLimiter(requestsPerSecond), byAddress: new RateLimiter(10 * requestsPerSecond) },
    metrics: new Metrics(),
  }, options.moreRoutes);
  const host = hostname.includes(":") ? `[${hostname}]` : hostname;
  let server: Deno.HttpServer;
  try {
    const onListen = ({ port }: Deno.NetAddr): void => options.onListen(`http${tls ? "s" : ""}://${host}:${port}`);
    server = Deno.serve({ hostname, port, ...tls, onListen, tcpBacklog: 4096 }, app.fetch);
  } catch (error) {
    const remedy = tls ? "check --listen, --tls-cert and --tls-key" : "choose another address with --listen";
    throw new UserError(`Cannot listen on ${host}:${port} (${messageOf(error)}): ${remedy}`);
  }
  const done = new Bell();
  while (!stopping.aborted) {
    await done.wait(SWEEP_MS, stopping);
    if (stopping.aborted) break;
    await Promise.all([sweepOffers(storage), sweepUploads(storage)]).catch((error) => options.log(messageOf(error)));
  }
  server.shutdown().finally(() => done.ring());
  await done.wait(GRACE_MS, new AbortController().signal);
}
