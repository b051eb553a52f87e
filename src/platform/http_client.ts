// Deno sends every request to the proxy that the environment names, those for this machine too. It reads the variables
// when a client is made, so they are changed for that moment.
import { messageOf, UserError } from "../util/errors.ts";
import { processEnv } from "./env.ts";
import { readText } from "./files.ts";

const LOOPBACK = "localhost,127.0.0.0/8,127.0.0.1,::1";
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[\sA-Za-z\d+/=]+-----END CERTIFICATE-----/g;

/** The variables that make a program reach this machine directly, and all else as the user has set it. */
export function withoutProxyForLoopback(env: Record<string, string | undefined>): Record<string, string> {
  const listed = (env.NO_PROXY || env.no_proxy)?.trim();
  const exceptions = listed === "*" ? listed : [listed, LOOPBACK].filter(Boolean).join();
  return { NO_PROXY: exceptions, no_proxy: exceptions };
}

/** The proxy that the environment names for a URL's scheme, whatever `NO_PROXY` says. */
export function proxyFor(url: string): URL | undefined {
  const names = [url.startsWith("https:") ? "HTTPS_PROXY" : "HTTP_PROXY", "ALL_PROXY"];
  const text = names.flatMap((name) => [name, name.toLowerCase()]).map(processEnv).find(Boolean);
  return text === undefined ? undefined : URL.parse(text.includes("://") ? text : `http://${text}`) ?? undefined;
}

/** What a client has beyond the environment's settings. */
export interface HttpClientOptions {
  /** PEM certificates to trust, besides the usual ones and those in `SSL_CERT_FILE`. */
  certificates?: string;
  /** Takes the place of the environment's proxy. */
  httpProxy?: string;
}

const shared = new Map<string | undefined, Deno.HttpClient>();

/** A client that uses the environment's proxy for other machines only. It lasts as long as this process. */
export function httpClient(certificates?: string): Deno.HttpClient {
  if (!shared.has(certificates)) shared.set(certificates, newHttpClient({ certificates }));
  return shared.get(certificates)!;
}

/** Like {@link httpClient}, but the caller must close it. */
export function newHttpClient({ certificates, httpProxy }: HttpClientOptions): Deno.HttpClient {
  const before = Deno.env.toObject();
  const changes = {
    ...withoutProxyForLoopback(before),
    ...httpProxy && { HTTP_PROXY: httpProxy, ALL_PROXY: httpProxy },
  };
  const caCerts = [certificates ?? [], environmentsCertificates()?.match(CERTIFICATE) ?? []].flat();
  for (const [name, value] of Object.entries(changes)) Deno.env.set(name, value);
  try {
    return Deno.createHttpClient({ caCerts, http2: false });
  } catch (cause) {
    const files = "the relay's CA bundle, or the file in SSL_CERT_FILE";
    throw new UserError(`Cannot use a certificate (${messageOf(cause)}): correct ${files}`, { cause });
  } finally {
    for (const name of Object.keys(changes)) {
      if (before[name] === undefined) Deno.env.delete(name);
      else Deno.env.set(name, before[name]);
    }
  }
}

function environmentsCertificates(): string | undefined {
  const path = processEnv("SSL_CERT_FILE");
  try {
    return path && readText(path);
  } catch {
    return undefined; // The variable is set for other programs too, and a server with a public certificate needs none.
  }
}
