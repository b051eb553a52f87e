import { RelayClient } from "../../src/relay/client.ts";
import { generateKeyPair, signerOf } from "../../src/relay/keys.ts";
import { authorization } from "../../src/relay/signing.ts";
import { sha256Hex } from "../../src/util/hash.ts";
import type { Json } from "../support/peer.ts";

/** A caller with a key of its own, which can also make requests that c2c never would. */
export async function caller(relay: { url: string; token?: string }) {
  const signer = await signerOf(await generateKeyPair());
  const { token } = relay;
  const tokenHeader = token ? { "X-C2C-Token": token } : {};
  return {
    key: signer.publicKey,
    signer,
    client: new RelayClient(relay, signer),
    /** A signed request, not yet sent. */
    async sign(method: string, path: string, value?: unknown) {
      const body = value === undefined ? "" : JSON.stringify(value);
      const headers = { Authorization: await authorization(signer, { method, path, body, token }), ...tokenHeader };
      return { path, method, body, headers };
    },
    /** The same, built from the manual's description, at a chosen time. */
    async signAt(ts: number, path: string, value: unknown) {
      const body = JSON.stringify(value), nonce = crypto.randomUUID();
      const text = ["c2c-request/v1", "POST", path, sha256Hex(body), sha256Hex(token ?? ""), ts, nonce].join("\n");
      const Authorization = `Ed25519 key=${signer.publicKey},ts=${ts},nonce=${nonce},sig=${await signer.sign(text)}`;
      return { path, method: "POST", body, headers: { Authorization, ...tokenHeader } };
    },
  };
}

/** Sends a request as it is. */
export async function send(relay: { url: string }, { path, body, ...init }: Json) {
  const response = await fetch(relay.url + path, { ...init, body: body || undefined });
  return { status: response.status, retryAfter: response.headers.get("Retry-After"), ...await response.json() };
}

export function inbox(alias: string) {
  return { alias, node_id: `cli-${alias}`, session_id: `cli-${alias}` };
}
