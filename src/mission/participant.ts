import { exists, namesIn } from "../platform/files.ts";
import { RelayError, type RequestOptions } from "../relay/client.ts";
import { messageOf, UserError } from "../util/errors.ts";
import * as v from "../util/schema.ts";
import { Device, holds, type PageRequest, requireDigest } from "./device.ts";
import { createPrivateJson, ensurePrivateFolder, readPrivateJson, writePrivateJson } from "./private_files.ts";
import * as protocol from "./protocol.ts";

const { Cursor, Digest, Uuid } = protocol;

/** What an owner hands to a participant. Until it is accepted, whoever has it can take the grant. */
export const Invitation = v.object({
  schema: v.literal("c2c-mission-invitation/v1", "give the file that `c2c mission invite` wrote"),
  relay_url: v.string("give a URL"),
  mission_id: Uuid,
  mission_digest: Digest,
  grant_id: Uuid,
  token: protocol.matching(/^[\da-f]{64}$/, "the token that `c2c mission invite` wrote"),
}, "give the file that `c2c mission invite` wrote");

/** See the schema. */
export type Invitation = v.InferOutput<typeof Invitation>;

const Standing = v.object({ ...protocol.Overview.entries, grant: protocol.Grant });

/** A mission as one participant sees it, together with that participant's own grant. */
export type Standing = v.InferOutput<typeof Standing>;

/** The relay's confirmation that it has stored an event. It does not mean that anyone has read the event. */
export interface Stored {
  state: "stored";
  event_id: string;
  cursor: string;
}

const Acceptance = v.object({ mission_digest: Digest });
const Sent = v.object({ state: v.string() });

/** One grant in one mission, as a private folder holds it. */
export class Participant {
  readonly device: Device;
  readonly invitation: Invitation;
  readonly acceptedDigest?: string;

  /** Reads a state, or tries an invitation that is not yet saved in it. */
  constructor(readonly folder: string, invitation?: Invitation) {
    if (!invitation && !holds(folder, "invitation")) {
      throw new UserError(`There is no participant in ${folder}: check --state, or run \`c2c mission import\``);
    }
    this.device = new Device(folder);
    this.invitation = invitation ?? readPrivateJson(`${folder}/invitation.json`, Invitation);
    if (!exists(`${folder}/accepted.json`)) return;
    this.acceptedDigest = readPrivateJson(`${folder}/accepted.json`, Acceptance).mission_digest;
  }

  /** What a receiver pins to admit this participant. */
  get signer(): protocol.Signer {
    return protocol.signerOf(this.device.publicKey, this.invitation.grant_id);
  }

  /** Whether another reading of the state found the same credentials. */
  isSameAs(other: Participant): boolean {
    return this.device.publicKey === other.device.publicKey && this.invitation.token === other.invitation.token;
  }

  /** Asks the relay how things stand, and checks the terms against the invitation. */
  async inspect(signal?: AbortSignal): Promise<Standing> {
    const standing = await this.#request("GET", "context", { answer: Standing, signal });
    requireDigest(standing, this.invitation.mission_digest);
    return standing;
  }

  /** Accepts the terms with this digest, which binds the grant to this key. It is safe to repeat. */
  async accept(mission_digest: string): Promise<void> {
    await this.inspect();
    if (mission_digest !== this.invitation.mission_digest) {
      throw new UserError("That is not this mission's digest: read its terms with `c2c mission inspect`");
    }
    await this.#request("POST", "accept", { body: { mission_digest } });
    writePrivateJson(`${this.folder}/accepted.json`, { mission_digest });
  }

  /** Asks the relay, and throws unless the accepted terms still hold and the grant allows all of `scopes`. */
  async requireScopes(scopes: protocol.Grant["scopes"], signal?: AbortSignal): Promise<Standing> {
    const digest = this.#requireAccepted();
    const standing = await this.inspect(signal);
    requireDigest(standing, digest);
    const { grant } = standing;
    const lacking = scopes.find((scope) => grant.state !== "accepted" || !grant.scopes.includes(scope));
    if (lacking) throw new UserError(`This grant does not allow ${lacking}: ask the mission's owner for one that does`);
    return standing;
  }

  /** One page of the mission. */
  page(request: PageRequest): Promise<protocol.Page> {
    return this.device.page(this.invitation.mission_id, { ...request, headers: this.#headers() });
  }

  /** Signs a text, saves the exact bytes, and submits them once. */
  async observe(text: string, { eventId: event_id = crypto.randomUUID() as string } = {}): Promise<Stored> {
    const { public_key: _, ...ids } = this.signer;
    const statement: protocol.Statement = {
      schema: protocol.OBSERVATION_SCHEMA,
      mission_id: this.invitation.mission_id,
      mission_digest: this.#requireAccepted(),
      event_id,
      ...ids,
      created_at: new Date().toISOString(),
      text,
    };
    const signed = JSON.stringify(statement);
    const body = { signed, signature: await this.device.sign(signed) };
    const path = `${this.folder}/sent/${event_id}.json`;
    ensurePrivateFolder(`${this.folder}/sent`);
    createPrivateJson(path, { state: "uncertain", ...body });
    const answer = v.object({ event_id: v.literal(event_id), cursor: Cursor });
    const { cursor } = await this.#request("POST", "observations", { body, answer }).catch((error) => {
      const { status = 500, code = "" } = error instanceof RelayError ? error.failure : {};
      if (status < 500 && code !== "not_a_relay") {
        writePrivateJson(path, { state: "refused", ...body });
        throw error;
      }
      throw new UserError(
        `The relay may or may not have event ${event_id}, and it will not be sent again by itself. ` +
          `${messageOf(error)}. Look for it with \`c2c mission observations\` before you send it anew`,
        { json: { ok: false, error_code: "uncertain", event_id } },
      );
    });
    writePrivateJson(path, { state: "stored", cursor, ...body });
    return { state: "stored", event_id, cursor };
  }

  /** The events for which no answer came. */
  uncertainSends(): string[] {
    return namesIn(`${this.folder}/sent`)
      .filter((name) => name.endsWith(".json"))
      .filter((name) => readPrivateJson(`${this.folder}/sent/${name}`, Sent).state === "uncertain")
      .map((name) => name.slice(0, -".json".length));
  }

  #requireAccepted(): string {
    if (this.acceptedDigest) return this.acceptedDigest;
    throw new UserError("The mission is not accepted yet: run `c2c mission inspect`, then `c2c mission accept`");
  }

  #headers(): Record<string, string> {
    return { [protocol.GRANT_HEADER]: this.invitation.token };
  }

  #request<Schema extends v.GenericSchema>(
    method: "GET" | "POST",
    part: string,
    options: RequestOptions<Schema>,
  ): Promise<v.InferOutput<Schema>> {
    const route = `${method} /missions/${this.invitation.mission_id}/${part}` as const;
    return this.device.request(route, { ...options, headers: this.#headers() });
  }
}
