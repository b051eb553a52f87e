import { fromBase64Url, isSignedBy, toBase64Url } from "../relay/keys.ts";
import { fromJson, type Observation, type Signer, Statement } from "./protocol.ts";

/** Converts a key or a signature from the relay's base64url to the standard base64 that missions use. */
export function toStandardBase64(text: string): string {
  return fromBase64Url(text).toBase64();
}

/** The statement in an observation, if one of `signers` signed exactly those bytes, for this mission and its terms. */
export async function verifiedStatement(
  { signed, signature }: Observation,
  scope: { mission_id: string; mission_digest: string; signers: readonly (Signer | undefined)[] },
): Promise<Statement | undefined> {
  const statement = fromJson(Statement, signed);
  if (statement?.mission_id !== scope.mission_id || statement.mission_digest !== scope.mission_digest) return undefined;
  const signer = scope.signers.find((candidate) =>
    (["identity_id", "grant_id", "signing_key_id"] as const).every((id) => candidate?.[id] === statement[id])
  );
  const forRelay = (text: string): string => toBase64Url(Uint8Array.fromBase64(text));
  const isSigned = signer &&
    await isSignedBy(forRelay(signer.public_key), { text: signed, signature: forRelay(signature) });
  return isSigned ? statement : undefined;
}
