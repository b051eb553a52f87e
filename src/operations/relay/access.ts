import { realPath } from "../../platform/files.ts";
import { keepFiles } from "../../platform/sandbox.ts";
import { RelayClient } from "../../relay/client.ts";
import {
  findRelay,
  readRelayConfig,
  type RelayAddress,
  type RelayConfig,
  saveRelayConfig,
} from "../../relay/config.ts";
import { relayFiles } from "../../relay/files.ts";
import { keyPairOf, readIdentity } from "../../relay/identity.ts";
import { signerOf } from "../../relay/keys.ts";
import { noRelay, sessionFiles } from "../../relay/session.ts";
import { dirname, resolve } from "../../util/paths.ts";
import * as v from "../../util/schema.ts";
import { optionalText } from "../fields.ts";
import type { Call } from "../operation.ts";

/** The input with which an operation is told of a relay other than the configured one. */
export const RELAY_FIELDS = { url: optionalText("The relay's URL"), token: optionalText("The relay's token") };

/** The values of {@link RELAY_FIELDS}. */
export type RelayInput = v.InferOutput<v.ObjectSchema<typeof RELAY_FIELDS, undefined>>;

/** The relay that a call means, if any is named. */
export function relayOf(call: Call, given: Partial<RelayAddress> = {}): RelayAddress | undefined {
  return findRelay(relayFiles(call).config, { env: call.env, given });
}

/** Saves settings in a config file, and says so if that costs the token of the relay that was there before. */
export function saveRelay(call: Call, path: string, address: Partial<RelayAddress>): RelayConfig {
  const before = readRelayConfig(path), saved = saveRelayConfig(path, address);
  if (before.token && saved.token === undefined) {
    call.note("The saved token was for the old URL, and is dropped: `c2c relay setup --token-file FILE` saves another");
  }
  return saved;
}

/** A client for the relay that a call means. It signs if there is an identity, and never creates an identity. */
export async function clientFor(call: Call, given: RelayInput): Promise<RelayClient> {
  const address = relayOf(call, given);
  if (!address) throw noRelay();
  const identity = readIdentity(relayFiles(call).identity);
  return new RelayClient(address, identity && await signerOf(keyPairOf(identity)));
}

/** Revokes access to every file except c2c's own, the relay's settings, the key, and `others`. The network stays. */
export function narrowToRelay(call: Call, others: readonly string[] = []): void {
  const { roots, env, cwd } = call;
  const places = [
    relayFiles(call),
    unlessRefused(() => sessionFiles({ store: { folder: roots.storeFolder }, env, cwd })),
  ].flatMap((files) => files ?? []);
  const files = places.flatMap(({ config, identity }) => [config, identity]);
  const bundles = [
    env("C2C_RELAY_CA_BUNDLE"),
    env("SSL_CERT_FILE"),
    ...places.map(({ config }) => unlessRefused(() => readRelayConfig(config).ca_bundle)),
  ];
  // Whole folders stay writable, since a file is replaced through a temporary file beside it or beside its link target.
  const folders = files.flatMap((path) => [path, realPath(path)]).map(dirname);
  keepFiles({
    write: [roots.stateHome, roots.sessions, roots.named ?? [], roots.protected ?? [], ...folders, ...others].flat(),
    read: bundles.flatMap((path) => path ? [resolve(cwd, path)] : []),
  });
}

/** Gives `undefined` if `read` throws. An unreadable file is reported later, by the code that needs it. */
function unlessRefused<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
