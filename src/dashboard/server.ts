import { timingSafeEqual } from "node:crypto";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { Source } from "../operations/dashboard/source.ts";
import { messageOf, UserError } from "../util/errors.ts";
import { type Assets, loadAssets } from "./assets.ts";
import { tellOfChanges } from "./changes.ts";
import { RecentResults } from "./recent_results.ts";

/** How to serve a dashboard. */
export interface ServeOptions {
  /** The port to listen on; 0 picks a free port. */
  port: number;
  /** Receives failures that are c2c's own. */
  warn: (text: string) => void;
}

/** A dashboard that is being served. */
export interface Served {
  /** Holds the token, without which every request is refused. */
  url: string;
  port: number;
  finished: Promise<void>;
}

const LOOPBACK = "127.0.0.1";
// The largest message, with every character escaped.
const MAX_REQUEST_BYTES = 7 * 1024 * 1024;

const HEADERS = {
  "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
    "require-trusted-types-for 'script'",
  "Cache-Control": "no-store",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  // Not `no-referrer`, under which a browser calls the page's own origin "null".
  "Referrer-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
};

/** Serves the page on loopback. */
export async function serveDashboard(source: Source, { port, warn }: ServeOptions): Promise<Served> {
  // The token goes in the path, because a browser would send a cookie to every other port of this machine too.
  const token = crypto.getRandomValues(new Uint8Array(24)).toBase64({ alphabet: "base64url" });
  const app = appFor(source, { token, assets: await loadAssets(source.remote), warn });
  try {
    const server = Deno.serve({ hostname: LOOPBACK, port, onListen() {} }, (request) => app.fetch(request));
    return {
      url: `http://${LOOPBACK}:${server.addr.port}/${token}/`,
      port: server.addr.port,
      finished: server.finished,
    };
  } catch (error) {
    throw new UserError(`Cannot listen on port ${port} (${messageOf(error)}): choose another, or leave out --port`);
  }
}

function appFor(
  source: Source,
  { token, assets, warn }: { token: string; assets: Assets } & Pick<ServeOptions, "warn">,
): Hono {
  const app = new Hono(), results = new RecentResults();
  const reportBug = (error: Error): void =>
    warn(`error: a bug in c2c. Please report it with this text:\n${error.stack}`);
  app.use(async (context, next) => {
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
    return refusalOf(context, token) ?? await next();
  });
  app.get(`/${token}`, (context) => context.redirect(`/${token}/`));
  for (const [path, { type, text }] of assets) {
    app.get(`/${token}/${path}`, (context) => context.body(text, 200, { "Content-Type": `${type}; charset=utf-8` }));
  }
  // A browser allows a host only six HTTP connections, which six tabs with a stream each would use up.
  app.get(`/${token}/events`, (context) => {
    if (context.req.header("Upgrade")?.toLowerCase() !== "websocket") return context.text("Open a WebSocket", 426);
    const { socket, response } = Deno.upgradeWebSocket(context.req.raw, { idleTimeout: 0 });
    socket.onopen = () => tellOfChanges(source, socket).catch((error) => (reportBug(error), socket.close()));
    return response;
  });
  const limit = bodyLimit({
    maxSize: MAX_REQUEST_BYTES,
    onError: (context) => context.json({ error: "The message is over the limit of 1 MiB: send its path" }, 413),
  });
  app.post(`/${token}/api/:name`, limit, async (context) => {
    const input = await context.req.json<{ key?: unknown } | null>().catch(() => {
      throw new UserError("The request is not JSON: send an object");
    });
    // A request may have waited for long, as while this process was suspended.
    if (Date.now() > Number(context.req.header("C2C-Deadline") ?? Infinity)) {
      throw new UserError("That reached c2c too late, so it was not done. Try again");
    }
    const name = context.req.param("name"), answer = (): Promise<unknown> => source.answer({ name, input });
    return context.json(await (input?.key ? results.once(JSON.stringify([name, input]), answer) : answer()) as object);
  });
  app.onError((error, context) => {
    if (error instanceof UserError) return context.json({ error: error.message }, 400);
    reportBug(error);
    return context.json({ error: `A bug in c2c: ${error.message}` }, 500);
  });
  return app;
}

function refusalOf(context: Context, token: string): Response | undefined {
  const host = context.req.header("Host") ?? "", origin = context.req.header("Origin");
  // Any port is allowed, since a tunnel may change it. Other host names are refused even if they resolve to loopback,
  // to prevent DNS rebinding.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host)) {
    return context.text(`This dashboard answers only as ${LOOPBACK} or localhost: use the link that c2c printed`, 403);
  }
  if (origin !== undefined && origin !== `http://${host}`) {
    return context.text("This dashboard answers no other site", 403);
  }
  const [given, wanted] = [context.req.path.split("/")[1] ?? "", token].map((text) => new TextEncoder().encode(text));
  if (given!.length !== wanted!.length || !timingSafeEqual(given!, wanted!)) {
    return context.text("This needs the whole link that `c2c dashboard` printed. Each start prints a new one", 401);
  }
}
