import { sha256Hex } from "../util/hash.ts";

/** An Ed25519 key that can sign. Keys and signatures are unpadded base64url. */
export interface Signer {
  publicKey: string;
  sign(text: string): Promise<string>;
}

/** Both halves of an Ed25519 key; the private one is its seed. */
export interface KeyPair {
  publicKey: string;
  privateKey: string;
}

/** The form of a public key. */
export const PUBLIC_KEY = /^[\w-]{42}[AEIMQUYcgkosw048]$/;

/** Bytes as unpadded base64url. */
export function toBase64Url(bytes: ArrayBuffer | Uint8Array): string {
  return new Uint8Array(bytes).toBase64({ alphabet: "base64url", omitPadding: true });
}

/** The bytes of some base64url. It throws a SyntaxError for anything else. */
export function fromBase64Url(text: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.fromBase64(text, { alphabet: "base64url" });
}

/** A new key. */
export async function generateKeyPair(): Promise<KeyPair> {
  const { privateKey } = await crypto.subtle.generateKey("Ed25519", true, ["sign"]) as CryptoKeyPair;
  const { x, d } = await crypto.subtle.exportKey("jwk", privateKey);
  return { publicKey: x!, privateKey: d! };
}

/** Makes a key ready to sign. */
export async function signerOf({ publicKey, privateKey }: KeyPair): Promise<Signer> {
  const jwk = { kty: "OKP", crv: "Ed25519", x: publicKey, d: privateKey };
  const key = await crypto.subtle.importKey("jwk", jwk, "Ed25519", false, ["sign"]);
  return {
    publicKey,
    sign: async (text) => toBase64Url(await crypto.subtle.sign("Ed25519", key, new TextEncoder().encode(text))),
  };
}

/** Whether the holder of a key signed this text. A malformed key or signature signs nothing. */
export async function isSignedBy(publicKey: string, signed: { text: string; signature: string }): Promise<boolean> {
  if (!PUBLIC_KEY.test(publicKey) || !/^[\w-]{86}$/.test(signed.signature)) return false;
  const key = await crypto.subtle.importKey("raw", fromBase64Url(publicKey), "Ed25519", false, ["verify"]);
  return await crypto.subtle.verify(
    "Ed25519",
    key,
    fromBase64Url(signed.signature),
    new TextEncoder().encode(signed.text),
  );
}

/** What people compare to tell keys apart. */
export function keyFingerprint(publicKey: string): string {
  return `SHA256:${toBase64Url(Uint8Array.fromHex(sha256Hex(fromBase64Url(publicKey))))}`;
}
