import { Agent, type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import type { Waker, WakeResult } from "../../delivery/client.ts";
import type { Env } from "../../platform/env.ts";
import { readText } from "../../platform/files.ts";
import { messageOf } from "../../util/errors.ts";
import { kimiFolder } from "./folder.ts";

const TIMEOUT_MS = 10_000;
const RETRY_MS = 5000;
// The server closes a connection that has been idle for 72 s.
const KEEP_ALIVE_MS = 2000;

/** Wakes the sessions of a `kimi web`. It holds one connection, since Deno cannot narrow the network to one port. */
export async function restWaker(env: Env, port: number): Promise<Waker> {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  async function call(path: string, body?: object): Promise<{ code?: number; msg?: string }> {
    // The token is read each time, since `kimi web rotate-token` replaces it.
    const token = readText(`${kimiFolder(env)}/server.token`)?.trim();
    const headers = body && { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const options = { agent, headers, method: body ? "POST" : "GET", signal: AbortSignal.timeout(TIMEOUT_MS) };
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request(`http://127.0.0.1:${port}/api/v1${path}`, options, resolve).on("error", reject).end(JSON.stringify(body))
    );
    return JSON.parse(await text(response));
  }
  await call("/healthz");
  let lastPing = Date.now(), loss: unknown;

  return {
    route: "server",
    tick(): void {
      // A lost connection does not prove that the server has gone, so only the receiver ends. The next hook starts
      // another.
      if (loss) throw new Error(`Lost the connection to Kimi's server: ${messageOf(loss)}`);
      if (Date.now() > lastPing + KEEP_ALIVE_MS) {
        lastPing = Date.now();
        call("/healthz").catch((error) => loss = error);
      }
    },
    hasAgentGone: () => false,
    async wake(pointer, { nativeId }): Promise<WakeResult> {
      const body = { content: [{ type: "text", text: pointer }] };
      // A failure has the status 200 too.
      const { code, msg } = await call(`/sessions/${encodeURIComponent(nativeId!)}/prompts`, body)
        .catch((error) => ({ code: undefined, msg: messageOf(error) }));
      if (code === 0) return { type: "sent" };
      return { type: "retry", afterMs: RETRY_MS, reason: `its server refused the prompt: ${msg}` };
    },
  };
}
