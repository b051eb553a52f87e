// A forward proxy passes a WebSocket on only through a CONNECT tunnel, which Deno asks for only with TLS. For `ws:` this
// stands in as Deno's proxy, for one connection, and carries that through a tunnel. Deno still applies `NO_PROXY`.
import { messageOf } from "../util/errors.ts";
import { newHttpClient, proxyFor } from "./http_client.ts";

const LOOPBACK = "127.0.0.1";
const MAX_HEAD_BYTES = 16 * 1024;

/** A client for one WebSocket, and why its proxy has failed it, if it has. */
export interface Tunnel extends Disposable {
  client: Deno.HttpClient;
  refusal?: string;
  /** Takes no further connection. Call it once the socket is open, which it may be without the tunnel. */
  stopListening(): void;
}

/** A tunnel for one WebSocket to an `http:` server; `undefined` if Deno can reach that by itself. */
export function tunnelTo(url: string): Tunnel | undefined {
  const proxy = proxyFor(url), { protocol, hostname, port } = new URL(url);
  if (protocol !== "http:" || proxy?.protocol !== "http:") return undefined;
  const listener = Deno.listen({ hostname: LOOPBACK, port: 0 });
  const client = newHttpClient({ httpProxy: `http://${LOOPBACK}:${listener.addr.port}` });
  const open = new DisposableStack();
  open.use(listener);
  open.use(client);
  const stopListening = (): void => listener[Symbol.dispose]();
  const tunnel: Tunnel = { client, stopListening, [Symbol.dispose]: () => open.dispose() };
  async function carry(): Promise<void> {
    using near = await listener.accept();
    stopListening();
    try {
      using far = await Deno.connect({ hostname: proxy!.hostname.replace(/[[\]]/g, ""), port: +(proxy!.port || 80) });
      open.use(far);
      await askForTunnel(far, { proxy: proxy!, target: `${hostname}:${port || 80}` });
      await Promise.race([near.readable.pipeTo(far.writable), far.readable.pipeTo(near.writable)]).catch(() => {});
    } catch (error) {
      tunnel.refusal = `the proxy ${proxy!.host} opens no tunnel to it: ${messageOf(error)}`;
    }
  }
  carry().catch(() => {}); // The socket has gone another way, or has closed.
  return tunnel;
}

async function askForTunnel(far: Deno.Conn, { proxy, target }: { proxy: URL; target: string }): Promise<void> {
  const login = new TextEncoder().encode(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toBase64();
  const headers = [`Host: ${target}`, ...proxy.username ? [`Proxy-Authorization: Basic ${login}`] : []];
  await far.write(new TextEncoder().encode([`CONNECT ${target} HTTP/1.1`, ...headers, "", ""].join("\r\n")));
  // The server says nothing before the client has, so all that comes now is the proxy's.
  let head = "";
  for (const buffer = new Uint8Array(MAX_HEAD_BYTES); !head.includes("\r\n\r\n") && head.length < MAX_HEAD_BYTES;) {
    const count = await far.read(buffer);
    if (count === null) break;
    head += new TextDecoder().decode(buffer.subarray(0, count));
  }
  const status = /^HTTP\/[\d.]+ (\d{3})/.exec(head)?.[1];
  if (status !== "200") throw new Error(status ? `HTTP ${status}` : "it closed the connection");
}
