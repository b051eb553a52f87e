import { UserError } from "../util/errors.ts";
import * as v from "../util/schema.ts";
import { fromBase64Url, toBase64Url } from "./keys.ts";
import { HOST_ID, KEY, MACHINE_NAME, parseFrame } from "./wire.ts";

// Crockford's alphabet. At 100 bits a relay cannot guess a code while it lives, so no interactive proof is needed.
const ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const LENGTH = 20;

const CARD = v.object({ key: KEY, sealKey: KEY, hostId: HOST_ID, name: MACHINE_NAME });

/** What a machine says of itself when it pairs. */
export type Card = v.InferOutput<typeof CARD>;

/** The machine that made the code leaves an `offer`; the one that enters it gives an `answer`. */
export type Role = "offer" | "answer";

/** The secret that a person carries from one machine to the other, and the key that comes from it. */
export class PairingCode {
  readonly #key: CryptoKey;

  /** The relay learns only `id`, never the code itself. */
  private constructor(readonly text: string, readonly id: string, key: CryptoKey) {
    this.#key = key;
  }

  /** A new code. */
  static random(): Promise<PairingCode> {
    const picks = crypto.getRandomValues(new Uint8Array(LENGTH));
    return PairingCode.parse(Array.from(picks, (byte) => ALPHABET[byte % ALPHABET.length]).join(""));
  }

  /** Reads a code as a person may type it: in either case, with or without dashes, and O for 0. */
  static async parse(typed: string): Promise<PairingCode> {
    const letters = typed.toUpperCase().replace(/[\s-]/g, "").replaceAll("O", "0").replace(/[IL]/g, "1");
    if (letters.length !== LENGTH || [...letters].some((letter) => !ALPHABET.includes(letter))) {
      throw new UserError(
        `That is no pairing code: give the ${LENGTH} letters and digits that \`c2c relay pair\` printed`,
      );
    }
    const bytes = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(text);
    const secret = await crypto.subtle.importKey("raw", bytes(letters), "HKDF", false, ["deriveBits", "deriveKey"]);
    const hkdf = (info: string): HkdfParams => ({
      name: "HKDF",
      hash: "SHA-256",
      salt: bytes("c2c-pair/v1"),
      info: bytes(info),
    });
    return new PairingCode(
      letters.match(/.{5}/g)!.join("-"),
      toBase64Url(await crypto.subtle.deriveBits(hkdf("id"), secret, 128)),
      await crypto.subtle.deriveKey(hkdf("key"), secret, { name: "AES-GCM", length: 256 }, false, [
        "encrypt",
        "decrypt",
      ]),
    );
  }

  /** A card as text that only a holder of the code can read or make. */
  async seal(role: Role, card: Card): Promise<string> {
    const iv = crypto.getRandomValues(new Uint8Array(12));
    const sealed = await crypto.subtle.encrypt(
      gcm(role, iv),
      this.#key,
      new TextEncoder().encode(JSON.stringify(card)),
    );
    return `${toBase64Url(iv)}.${toBase64Url(sealed)}`;
  }

  /** The card that a holder of the code sealed in this role; `undefined` for anything else. */
  async open(role: Role, sealed: string): Promise<Card | undefined> {
    try {
      const [iv, bytes = new Uint8Array()] = sealed.split(".", 2).map(fromBase64Url);
      return parseFrame(CARD, new TextDecoder().decode(await crypto.subtle.decrypt(gcm(role, iv!), this.#key, bytes)));
    } catch {
      return undefined;
    }
  }
}

function gcm(role: Role, iv: Uint8Array<ArrayBuffer>): AesGcmParams {
  return { name: "AES-GCM", iv, additionalData: new TextEncoder().encode(role) };
}
