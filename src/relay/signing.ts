import { digest } from "./digest.ts";
import { isSignedBy, type Signer } from "./keys.ts";

/** How far a request's time may be from the relay's. */
export const WINDOW_SECONDS = 120;

/** How long a nonce must be remembered: a request may be early by the window, and then be replayed late by it. */
export const NONCE_SECONDS = 2 * WINDOW_SECONDS + 10;

/** The header for the relay's token, where `Authorization` holds a signature. */
export const TOKEN_HEADER = "X-C2C-Token";

/** What a signature covers. The token is included, so a request cannot be replayed to a relay with another token. */
export interface SignedParts {
  method: string;
  /** The route with its query, without any prefix that a proxy takes off. */
  path: string;
  body: string;
  token?: string;
}

/** The fields of a signed request's `Authorization` header. */
export interface Proof {
  key: string;
  ts: number;
  nonce: string;
  signature: string;
}

/** The `Authorization` header of a request. */
export async function authorization(signer: Signer, parts: SignedParts): Promise<string> {
  const [ts, nonce] = [Math.floor(Date.now() / 1000), crypto.randomUUID()];
  const signature = await signer.sign(textToSign(parts, { ts, nonce }));
  return `Ed25519 key=${signer.publicKey},ts=${ts},nonce=${nonce},sig=${signature}`;
}

/** Reads an `Authorization` header; `undefined` if it is no signature. */
export function parseProof(header: string): Proof | undefined {
  const match = /^Ed25519 key=([\w-]{43}),ts=(\d{1,12}),nonce=([\w-]{16,64}),sig=([\w-]{86})$/.exec(header);
  return match ? { key: match[1]!, ts: Number(match[2]), nonce: match[3]!, signature: match[4]! } : undefined;
}

/** Whether a proof was made for exactly this request. Its time and nonce are the caller's to check. */
export function proves(proof: Proof, parts: SignedParts): Promise<boolean> {
  return isSignedBy(proof.key, { text: textToSign(parts, proof), signature: proof.signature });
}

function textToSign(
  { method, path, body, token = "" }: SignedParts,
  { ts, nonce }: Pick<Proof, "ts" | "nonce">,
): string {
  return ["c2c-request/v1", method, path, digest(body), digest(token), ts, nonce].join("\n");
}
