import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { routePath } from "hono/route";
import { VERSION } from "../../platform/self.ts";
import { messageOf } from "../../util/errors.ts";
import { ignoreFull, StorageFull } from "../storage/storage.ts";
import { MAX_REQUEST_BYTES } from "../wire.ts";
import { aliasRoutes } from "./aliases.ts";
import { requireToken } from "./auth.ts";
import type { Exchange, Gateway, RelayEnv, Routes } from "./gateway.ts";
import { HttpError, oversizeRequest } from "./http_error.ts";
import { machineRoutes } from "./machines.ts";
import { pairingRoutes } from "./pairings.ts";
import { takeUpload, uploadRoutes } from "./uploads.ts";

/** All the routes of a gateway, behind its limits. Each route checks for itself who is calling. */
export function relayApp(gateway: Gateway, moreRoutes: Routes): Routes {
  const { storage, metrics } = gateway;
  const app = new Hono<RelayEnv>();
  app.use(async (exchange, next) => {
    exchange.set("gateway", gateway);
    const address = addressOf(exchange), stopTimer = metrics.seconds.startTimer();
    try {
      gateway.limiters.byAddress.admit(address, { bytes: Math.min(declaredBytes(exchange), MAX_REQUEST_BYTES) });
      await next();
    } catch (error) {
      exchange.res = answerTo(error, exchange);
    }
    stopTimer();
    metrics.requests.inc({ route: routePath(exchange, -1), status: exchange.res.status });
  });
  app.use(bodyLimit({ maxSize: MAX_REQUEST_BYTES, onError: refuseOversize }));
  app.use(async (exchange, next) => {
    exchange.set("body", exchange.req.method === "GET" ? "" : await takeUpload(exchange) ?? await exchange.req.text());
    await next();
  });

  app.get("/health", async (exchange) => {
    await storage.check();
    const auth_mode = gateway.allowsUnsigned ? "unsigned-on-loopback" : gateway.token ? "token" : "signed";
    return exchange.json({ ok: true, version: VERSION, storage: storage.kind, auth_mode, time: Date.now() / 1000 });
  });
  // A balancer asks this, since a full relay that it took out of service could never be emptied.
  app.get("/ready", async (exchange) => {
    await storage.check().catch(ignoreFull);
    return exchange.json({ ok: true });
  });
  app.get("/metrics", async (exchange) => {
    requireToken(exchange);
    return exchange.text(await metrics.registry.metrics(), 200, { "Content-Type": metrics.registry.contentType });
  });
  app.route("/", aliasRoutes());
  app.route("/", machineRoutes());
  app.route("/", pairingRoutes());
  app.route("/", uploadRoutes());
  app.route("/", moreRoutes);

  app.notFound((exchange) =>
    answerTo(new HttpError(404, { code: "not_found", message: "No such route: check the relay's URL" }), exchange)
  );
  app.onError(answerTo);
  return app;
}

function addressOf({ req, env, var: { gateway } }: Exchange): string {
  // Only the last address was written by the proxy; the caller may have made up the others.
  const forwarded = gateway.behindProxy ? req.header("X-Forwarded-For")?.split(",").at(-1)?.trim() : undefined;
  return forwarded ?? env.remoteAddr.hostname;
}

function declaredBytes({ req }: Exchange): number {
  return req.header("Transfer-Encoding") ? MAX_REQUEST_BYTES / 10 : Number(req.header("Content-Length")) || 0;
}

function refuseOversize(): never {
  throw oversizeRequest();
}

function answerTo(error: unknown, exchange: Exchange): Response {
  if (!(error instanceof HttpError)) {
    exchange.var.gateway.log(`${routePath(exchange, -1)} failed: ${messageOf(error).slice(0, 200)}`);
    if (error instanceof StorageFull) {
      const message = "The relay's storage is full: have recipients collect their mail, or give it more room";
      return answerTo(new HttpError(503, { code: "storage_full", message }), exchange);
    }
    const message = "The relay cannot use its storage just now: retry, and see its log if that lasts";
    return answerTo(new HttpError(503, { code: "unavailable", message, retryAfterSeconds: 1 }), exchange);
  }
  const { code, message, retryAfterSeconds } = error.detail;
  if (retryAfterSeconds) exchange.header("Retry-After", String(retryAfterSeconds));
  return exchange.json({ ok: false, error_code: code, error: message }, error.status);
}
