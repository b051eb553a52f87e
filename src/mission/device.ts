import { exists } from "../platform/files.ts";
import { RelayClient, RelayError, type RequestOptions } from "../relay/client.ts";
import { parseRelayUrl, parseToken, type RelayAddress } from "../relay/config.ts";
import { generateKeyPair, type KeyPair, PUBLIC_KEY, signerOf } from "../relay/keys.ts";
import { UserError } from "../util/errors.ts";
import * as v from "../util/schema.ts";
import { toStandardBase64 } from "./observations.ts";
import {
  createPrivateJson,
  ensurePrivateFolder,
  readPrivateJson,
  requirePrivateFolder,
  writePrivateJson,
} from "./private_files.ts";
import { digestOf, matching, type Overview, Page } from "./protocol.ts";

const Half = matching(PUBLIC_KEY, "the key that c2c wrote");
const Key = v.object({ public_key: Half, private_key: Half });
const Relay = v.object({ url: v.string(), token: v.optional(v.string()), ca_bundle: v.optional(v.string()) });

/** Which part of a mission's log to read, and with what credential. */
export interface PageRequest extends Pick<RequestOptions<typeof Page>, "signal" | "headers"> {
  after: string;
  limit?: number;
}

/** What the state folders of an owner and of a participant have in common: a key and a relay's address. */
export class Device {
  readonly address: RelayAddress;
  readonly #key: KeyPair;
  #client?: RelayClient;

  constructor(readonly folder: string) {
    requirePrivateFolder(folder);
    const { public_key, private_key } = readPrivateJson(`${folder}/key.json`, Key);
    const { url, token, ca_bundle } = readPrivateJson(`${folder}/relay.json`, Relay);
    this.#key = { publicKey: public_key, privateKey: private_key };
    this.address = { url: parseRelayUrl(url), token: token && parseToken(token), caBundle: ca_bundle };
  }

  /** Creates a state folder and its key, unless they exist, and saves the relay's address there. */
  static async enrol(folder: string, { url, token, caBundle }: RelayAddress): Promise<Device> {
    ensurePrivateFolder(folder);
    const { publicKey, privateKey } = await generateKeyPair();
    createPrivateJson(`${folder}/key.json`, { public_key: publicKey, private_key: privateKey });
    writePrivateJson(`${folder}/relay.json`, { url, token, ca_bundle: caBundle });
    return new Device(folder);
  }

  get publicKey(): string {
    return toStandardBase64(this.#key.publicKey);
  }

  /** Signs a text's UTF-8 bytes. */
  async sign(text: string): Promise<string> {
    return toStandardBase64(await (await signerOf(this.#key)).sign(text));
  }

  /** Makes one signed request. If its signal ends it, the signal's reason is thrown. */
  async request<Schema extends v.GenericSchema>(
    route: `${"GET" | "POST"} /${string}`,
    options: RequestOptions<Schema>,
  ): Promise<v.InferOutput<Schema>> {
    this.#client ??= new RelayClient(this.address, await signerOf(this.#key));
    try {
      return await this.#client.request(route, options);
    } catch (error) {
      options.signal?.throwIfAborted();
      if (!(error instanceof RelayError && error.failure.code === "bad_token")) throw error;
      throw new RelayError(
        `The relay's token is missing or wrong: give --token to create or import, or mend ${this.folder}/relay.json`,
        error.failure,
      );
    }
  }

  /** One page of a mission. Its signatures are the caller's to check. It refuses a cursor past the log's end. */
  async page(missionId: string, request: PageRequest): Promise<Page> {
    const { after } = request;
    const page = await this.#page(missionId, request);
    if (after === "0" || page.next_cursor !== after) return page;
    // A relay gives the same empty page at the log's end as beyond it.
    const last = await this.#page(missionId, { ...request, after: cursorBefore(after), limit: 1 });
    if (Number(last.next_cursor) >= Number(after)) return page;
    throw new PastTheEnd(
      `The cursor ${after} is past the end of this mission's log: give "0", or one that \`c2c mission observations\` shows`,
    );
  }

  async #page(missionId: string, { after, limit, ...options }: PageRequest): Promise<Page> {
    const query = `after=${after}${limit ? `&limit=${limit}` : ""}`;
    const page = await this.request(`GET /missions/${missionId}/observations?${query}`, { ...options, answer: Page });
    const cursors = [after, ...page.observations.map(({ cursor }) => cursor)].map(Number);
    const isInOrder = cursors.every((cursor, at) => at === 0 || cursor > cursors[at - 1]!) &&
      Number(page.next_cursor) >= cursors.at(-1)! && !(page.has_more && page.next_cursor === after);
    if (isInOrder) return page;
    throw new UserError("The relay gave a page whose cursors are out of order: tell whoever runs it");
  }
}

/** A mission's log ends before a cursor, which was mistyped or dates from before the relay was restored. */
export class PastTheEnd extends UserError {}

/** The cursor from which a page starts with the entry at `cursor`. */
export function cursorBefore(cursor: string): string {
  return String(Math.max(0, Number(cursor) - 1));
}

/** Whether a state holds one of the files that make it an owner's or a participant's. */
export function holds(folder: string, role: "owner" | "invitation"): boolean {
  if (exists(folder)) requirePrivateFolder(folder);
  return exists(`${folder}/${role}.json`);
}

/** Throws unless the terms have the locally known digest. The digest that the relay reports is not trusted. */
export function requireDigest({ terms }: Overview, digest: string): void {
  if (digestOf(terms) === digest) return;
  throw new UserError(`The relay's terms for this mission do not have the digest ${digest}: ask the mission's owner`);
}
