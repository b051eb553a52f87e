import { connectorState } from "../../delivery/status/connector_status.ts";
import { exists } from "../../platform/files.ts";
import { readRelayConfig } from "../../relay/config.ts";
import { startConnector, stopConnector } from "../../relay/connector/lock.ts";
import { relayFiles } from "../../relay/files.ts";
import { createIdentity, type Identity, requireIdentity } from "../../relay/identity.ts";
import { Store } from "../../store/store.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import { resolve } from "../../util/paths.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { RELAY_FIELDS, saveRelay } from "./access.ts";

const PATH = optionalText("The key's file, if not the usual one");

/** Makes this machine's key. */
export const initIdentity = operation({
  name: "relay_identity_init",
  description: "Make the key with which this machine signs its requests to a relay.",
  input: v.object({ path: PATH, force: flag("Replace the key that is there"), alias_hint: optionalText("A label") }),
  async run(call, input) {
    const path = identityPath(call, input.path);
    if (exists(path) && !input.force) {
      throw new UserError(`There is already an identity in "${path}": --force replaces it, which ends every pairing`);
    }
    const identity = await createIdentity(path, input.alias_hint);
    await restartConnector(call);
    return publicPart(identity, path);
  },
});

/** This machine's key, without its secret. */
export const showIdentity = operation({
  name: "relay_identity_show",
  description: "This machine's public key and its fingerprint.",
  input: v.object({ path: PATH }),
  run: (call, { path }) => publicPart(requireIdentity(identityPath(call, path)), identityPath(call, path)),
});

/** Saves which relay to use. */
export const setUpRelay = operation({
  name: "relay_setup",
  description: "Save the relay's URL and token. It contacts nobody.",
  input: v.object({ ...RELAY_FIELDS, ca_bundle: optionalText("A file of certificates to trust") }),
  async run(call, { url, token, ca_bundle }) {
    if ((url ?? token ?? ca_bundle) === undefined) {
      throw new BadCombination("Give --url, --token, --token-file or --ca-bundle to save, or --show");
    }
    const path = relayFiles(call).config;
    const saved = saveRelay(call, path, { url, token, caBundle: ca_bundle && resolve(call.cwd, ca_bundle) });
    await restartConnector(call);
    return { ok: true, path, url: saved.url ?? null, has_token: Boolean(saved.token) };
  },
});

/** The config file, token and all, as a plugin of upstream's reads it. */
export const showRelaySetup = operation({
  name: "relay_setup_show",
  description: "What the relay's config file holds.",
  input: v.object({}),
  run: (call) => readRelayConfig(relayFiles(call).config),
});

function identityPath(call: Call, path: string | undefined): string {
  return path === undefined ? relayFiles(call).identity : resolve(call.cwd, path);
}

function publicPart(
  { private_key: _, ...rest }: Identity,
  path: string,
): Omit<Identity, "private_key"> & { ok: true; path: string } {
  return { ok: true, path, ...rest };
}

async function restartConnector(call: Call): Promise<void> {
  const folder = call.roots.storeFolder;
  if (connectorState({ folder }) === "off" || !Store.existsIn(folder)) return;
  await stopConnector(call.store);
  startConnector(call.store);
}
