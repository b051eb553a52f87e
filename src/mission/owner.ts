import { exists, removeFile } from "../platform/files.ts";
import type { RelayAddress } from "../relay/config.ts";
import { UserError } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import { dirname } from "../util/paths.ts";
import * as v from "../util/schema.ts";
import { Device, holds, type PageRequest, requireDigest } from "./device.ts";
import type { Invitation } from "./participant.ts";
import { createPrivateJson, readPrivateJson, requireOutsideGit } from "./private_files.ts";
import { Digest, digestOf, Grant, Overview, type Page, type Terms, Uuid } from "./protocol.ts";

const Ownership = v.object({ mission_id: Uuid, mission_digest: Digest });

/** The key that made a mission, and alone may grant, revoke and read it back. */
export class Owner {
  readonly mission: v.InferOutput<typeof Ownership>;
  readonly #device: Device;

  constructor(folder: string) {
    if (!holds(folder, "owner")) {
      throw new UserError(`${folder} owns no mission: give the --state that \`c2c mission create\` was given`);
    }
    this.#device = new Device(folder);
    this.mission = readPrivateJson(`${folder}/owner.json`, Ownership);
  }

  /** Creates a mission, and the state that owns it. */
  static async create(
    folder: string,
    { relay, ...words }: Pick<Terms, "title" | "objective"> & { relay: RelayAddress },
  ): Promise<Owner> {
    const inUse = new UserError(`${folder} is in use, and a state serves one mission: name a new folder`);
    if (holds(folder, "owner") || holds(folder, "invitation")) throw inUse;
    const device = await Device.enrol(folder, relay);
    const body = { mission_id: crypto.randomUUID(), ...words, created_at: new Date().toISOString() };
    await device.request("POST /missions", { body, answer: Overview });
    const mission_digest = digestOf({ ...body, owner_public_key: device.publicKey });
    if (!createPrivateJson(`${folder}/owner.json`, { mission_id: body.mission_id, mission_digest })) throw inUse;
    return new Owner(folder);
  }

  /** Makes a grant, and writes its invitation to a new file. The relay gets only the token's hash. */
  async invite(file: string, terms: Pick<Grant, "label" | "scopes" | "expires_at">): Promise<Grant> {
    const grant_id = crypto.randomUUID(), token = crypto.getRandomValues(new Uint8Array(32)).toHex();
    const relay_url = this.#device.address.url;
    const invitation: Invitation = { schema: "c2c-mission-invitation/v1", relay_url, ...this.mission, grant_id, token };
    if (!exists(dirname(file))) throw new UserError(`There is no folder ${dirname(file)}: make it first`);
    requireOutsideGit(file);
    if (!createPrivateJson(file, invitation)) throw new UserError(`${file} exists: name a new file`);
    try {
      const body = { grant_id, ...terms, token_sha256: sha256Hex(token) };
      const answer = v.object({ grant: Grant });
      return (await this.#device.request(`POST ${this.#path}/grants`, { body, answer })).grant;
    } catch (error) {
      removeFile(file); // Should the relay have made the grant after all, nobody has its token.
      throw error;
    }
  }

  /** Revokes one grant or, with none named, the whole mission. It is safe to repeat, and cannot be undone. */
  async revoke(grantId?: string): Promise<void> {
    await this.#device.request(`POST ${this.#path}${grantId ? `/grants/${grantId}` : ""}/revoke`, {});
  }

  /** The mission as the relay has it now, revoked or not. */
  async inspect(): Promise<Overview> {
    const overview = await this.#device.request(`GET ${this.#path}`, { answer: Overview });
    requireDigest(overview, this.mission.mission_digest);
    return overview;
  }

  /** One page of the mission. */
  page(request: PageRequest): Promise<Page> {
    return this.#device.page(this.mission.mission_id, request);
  }

  get #path(): `/${string}` {
    return `/missions/${this.mission.mission_id}`;
  }
}
