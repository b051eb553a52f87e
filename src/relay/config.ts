import type { Env } from "../platform/env.ts";
import { UserError } from "../util/errors.ts";
import * as v from "../util/schema.ts";
import { readJsonFile, writeJsonFile } from "./json_file.ts";

const CONFIG = v.looseObject({
  url: v.nullish(v.string()),
  token: v.nullish(v.string()),
  ca_bundle: v.nullish(v.string()),
});

/** What the relay's config file holds. Keys that c2c does not know are kept. */
export type RelayConfig = v.InferOutput<typeof CONFIG>;

/** Which relay to use, and how. */
export interface RelayAddress {
  url: string;
  token?: string;
  /** A token is configured, but for another URL, so it is not sent. */
  isTokenWithheld?: boolean;
  /** A file of certificates to trust besides the usual ones. */
  caBundle?: string;
}

/** The settings in a config file; none if it is missing. */
export function readRelayConfig(path: string): RelayConfig {
  return readJsonFile(path, { schema: CONFIG, remedy: "correct it, or remove it and run `c2c relay setup`" }) ?? {};
}

/** Merges settings into a config file, and gives all that it then holds. A token does not move to another URL. */
export function saveRelayConfig(path: string, { url, token, caBundle }: Partial<RelayAddress>): RelayConfig {
  const saved = readRelayConfig(path);
  if (url !== undefined && saved.url && !isSameRelay(saved.url, url)) delete saved.token;
  const config = {
    ...saved,
    ...url === undefined ? {} : { url: parseRelayUrl(url) },
    ...token === undefined ? {} : { token: parseToken(token) },
    ...caBundle === undefined ? {} : { ca_bundle: caBundle },
  };
  writeJsonFile(path, config);
  return config;
}

/**
 * The relay to use: from `given`, else the environment, else the config file. A token from the environment or the
 * config file is sent only to the URL set in the same place or, if that has no URL, to the URL set in the other.
 */
export function findRelay(
  configPath: string,
  { env, given = {} }: { env: Env; given?: Partial<RelayAddress> },
): RelayAddress | undefined {
  const config = readRelayConfig(configPath);
  const url = given.url ?? env("C2C_RELAY_URL") ?? config.url;
  if (!url) return undefined;
  const tokens = [
    { token: given.token, owner: url },
    { token: env("C2C_RELAY_TOKEN"), owner: env("C2C_RELAY_URL") ?? (config.url || url) },
    { token: config.token || undefined, owner: config.url || (env("C2C_RELAY_URL") ?? "") },
  ].filter(({ token }) => token !== undefined);
  const token = tokens.find(({ owner }) => isSameRelay(owner, url))?.token;
  return {
    url: parseRelayUrl(url),
    token: token ? parseToken(token) : undefined,
    isTokenWithheld: token === undefined && tokens.length > 0,
    caBundle: given.caBundle ?? env("C2C_RELAY_CA_BUNDLE") ?? config.ca_bundle ?? undefined,
  };
}

function isSameRelay(a: string, b: string): boolean {
  const [first, second] = [a, b].map((url) => URL.parse(url.trim())?.href.replace(/\/+$/, ""));
  return first !== undefined && first === second;
}

/** Checks a relay's URL, and removes any final slash. The error does not quote the URL, which may hold a password. */
export function parseRelayUrl(text: string): string {
  const url = URL.parse(text.trim());
  if (url && /^https?:$/.test(url.protocol) && !(url.username || url.password || url.search || url.hash)) {
    return url.href.replace(/\/+$/, "");
  }
  throw new UserError(
    "Cannot use the relay's URL: give one such as https://relay.example.org, with no user, password or query",
  );
}

/** Checks that a token can travel in a header. */
export function parseToken(text: string): string {
  if (/^[!-~]{0,512}$/.test(text.trim())) return text.trim();
  throw new UserError(
    "Cannot use the relay's token: give at most 512 ASCII characters, on one line and without blanks",
  );
}
