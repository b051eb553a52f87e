import { digest } from "../digest.ts";
import { parseProof, proves, TOKEN_HEADER, WINDOW_SECONDS } from "../signing.ts";
import type { Exchange } from "./gateway.ts";
import { HttpError } from "./http_error.ts";

/** Whether a host's name or address can only be this machine. */
export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/.test(hostname);
}

/** Refuses a request that lacks the relay's token, if the relay has a token. */
export function requireToken({ req, var: { gateway } }: Exchange): void {
  const given = req.header(TOKEN_HEADER) ?? /^Bearer (.*)$/.exec(req.header("Authorization") ?? "")?.[1] ?? "";
  // Hashes are compared, so that the time taken says nothing of the token.
  if (!gateway.token || digest(given) === digest(gateway.token)) return;
  throw unauthorized("bad_token", "The relay's token is missing or wrong: set it with `c2c relay setup --token`");
}

/** Checks the token and the signature, and gives the public key that signed the request. */
export async function requireSigner(exchange: Exchange): Promise<string> {
  const { req, var: { gateway, body } } = exchange;
  requireToken(exchange);
  const header = req.header("Authorization") ?? "";
  if (!header.startsWith("Ed25519 ")) throw signatureRequired();
  const proof = parseProof(header);
  const { pathname, search } = new URL(req.url);
  const token = req.header(TOKEN_HEADER);
  if (!proof || !await proves(proof, { method: req.method, path: pathname + search, body, token })) {
    throw badSignature();
  }
  gateway.limiters.byKey.admit(proof.key, { bytes: body.length });
  await requireFresh(exchange, { ts: proof.ts, nonce: `${proof.key}.${proof.nonce}` });
  return proof.key;
}

/** As {@link requireSigner}, but `null` for an unsigned request where those are allowed. */
export async function signerOrLocal(exchange: Exchange): Promise<string | null> {
  const isSigned = exchange.req.header("Authorization")?.startsWith("Ed25519 ");
  return isSigned || !mayBeUnsigned(exchange) ? await requireSigner(exchange) : null;
}

/** Whether a request is from a program on the relay's own machine, and not from a page in a browser or by a proxy. */
export function mayBeUnsigned({ req, var: { gateway } }: Exchange): boolean {
  return gateway.allowsUnsigned && isLoopback(new URL(req.url).hostname) &&
    ["Origin", "Forwarded", "X-Forwarded-For", "X-Real-IP"].every((name) => req.header(name) === undefined);
}

/** Refuses a signed request whose timestamp is too far from the relay's clock, or whose nonce has been used. */
export async function requireFresh(exchange: Exchange, { ts, nonce }: { ts: number; nonce: string }): Promise<void> {
  const skew = Math.round(ts - Date.now() / 1000);
  if (!(Math.abs(skew) <= WINDOW_SECONDS)) {
    throw unauthorized(
      "stale_request",
      `The request's time is ${Math.abs(skew)} s ${skew < 0 ? "behind" : "ahead of"} the relay's, ` +
        `and ${WINDOW_SECONDS} s is the limit: set the clock`,
    );
  }
  if (await exchange.var.gateway.nonces.isFirstUse(nonce)) return;
  throw unauthorized("replayed", "This request has been seen before: sign each one anew");
}

/** The refusal of a signature that does not fit its request. */
export function badSignature(): HttpError {
  return unauthorized("bad_signature", "The signature does not fit the request: check that no proxy changes it");
}

function signatureRequired(): HttpError {
  return unauthorized("signature_required", "This relay takes only signed requests: run `c2c relay identity init`");
}

function unauthorized(code: string, message: string): HttpError {
  return new HttpError(401, { code, message });
}
