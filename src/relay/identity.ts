import { UserError } from "../util/errors.ts";
import * as v from "../util/schema.ts";
import { readJsonFile, writeJsonFile } from "./json_file.ts";
import { generateKeyPair, keyFingerprint, type KeyPair, PUBLIC_KEY } from "./keys.ts";

const KEY = v.pipe(v.string(), v.regex(PUBLIC_KEY));

const IDENTITY = v.object({
  version: v.optional(v.number(), 1),
  alg: v.optional(v.string(), "ed25519"),
  public_key: KEY,
  private_key: KEY,
  created_at: v.nullish(v.union([v.string(), v.number()]), null),
  alias_hint: v.nullish(v.string(), ""),
});

/** This machine's key on a relay, as upstream's file holds it. */
export type Identity = v.InferOutput<typeof IDENTITY> & { fingerprint: string };

/** The identity in a file, if there is one. */
export function readIdentity(path: string): Identity | undefined {
  const remedy = "restore it, or make a new key with `c2c relay identity init --force`";
  const identity = readJsonFile(path, { schema: IDENTITY, remedy });
  return identity && { ...identity, fingerprint: keyFingerprint(identity.public_key) };
}

/** The identity in a file, which must be there. */
export function requireIdentity(path: string): Identity {
  const identity = readIdentity(path);
  if (identity) return identity;
  throw new UserError(`There is no identity in "${path}": make one with \`c2c relay identity init\``);
}

/** Writes a new identity over whatever is there. */
export async function createIdentity(path: string, aliasHint: string = ""): Promise<Identity> {
  const { publicKey, privateKey } = await generateKeyPair();
  const identity = {
    version: 1,
    alg: "ed25519",
    public_key: publicKey,
    private_key: privateKey,
    fingerprint: keyFingerprint(publicKey),
    created_at: new Date().toISOString(),
    alias_hint: aliasHint,
  };
  writeJsonFile(path, identity);
  return identity;
}

/** The key of an identity. */
export function keyPairOf({ public_key, private_key }: Identity): KeyPair {
  return { publicKey: public_key, privateKey: private_key };
}
