import { hostId } from "../identity/host_id.ts";
import type { Env } from "../platform/env.ts";
import { exists } from "../platform/files.ts";
import { allMachines, type Machine, relayFolder } from "../store/machines.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../util/errors.ts";
import * as v from "../util/schema.ts";
import { RelayClient, RelayError } from "./client.ts";
import { findRelay, type RelayAddress } from "./config.ts";
import { type RelayFiles, relayFiles } from "./files.ts";
import { framesOf } from "./frames.ts";
import { heldMail, MAX_HELD } from "./held_mail.ts";
import { keyPairOf, requireIdentity } from "./identity.ts";
import { readJsonFile, writeJsonFile } from "./json_file.ts";
import { signerOf } from "./keys.ts";
import { ANSWER } from "./packets.ts";
import { Sealer } from "./sealing.ts";
import { parseFrame, SEALED } from "./wire.ts";

/** Where a call is made. */
export interface RelayContext {
  store: Store;
  env: Env;
  cwd: string;
}

const SOCKET_TIMEOUT_MS = 15_000;
const FILES = v.object({ config: v.string(), identity: v.string() });

/**
 * The config and identity files that a store was paired with. They are recorded because any hook may start the
 * connector, with environment variables that point to other files. A home folder that has moved has left the recorded
 * paths behind, and the usual ones apply.
 */
export function sessionFiles(setting: Omit<RelayContext, "store"> & { store: Pick<Store, "folder"> }): RelayFiles {
  const remedy = "remove it, and run `c2c relay connect`";
  const recorded = readJsonFile(recordFile(setting.store), { schema: FILES, remedy }), usual = relayFiles(setting);
  return {
    config: [recorded?.config].find(isWithinReach) ?? usual.config,
    identity: [ownIdentityFile(setting.store), recorded?.identity].find(isWithinReach) ?? usual.identity,
  };
}

/** Where a store keeps a key of its own, which it has only if another store uses the user's. */
export function ownIdentityFile(store: Pick<Store, "folder">): string {
  return `${relayFolder(store)}/identity.json`;
}

/** Whether a store has begun to pair, and so has a key. */
export function hasSessionFiles(store: Pick<Store, "folder">): boolean {
  return isWithinReach(recordFile(store));
}

/** Records what {@link sessionFiles} gives. */
export function saveSessionFiles(store: Store, files: RelayFiles): void {
  writeJsonFile(recordFile(store), files);
}

function recordFile(store: Pick<Store, "folder">): string {
  return `${relayFolder(store)}/files.json`;
}

function isWithinReach(path: string | undefined): boolean {
  try {
    return path !== undefined && exists(path);
  } catch {
    return false; // It is in another user's home folder now.
  }
}

/** The refusal for when no relay is named anywhere. */
export function noRelay(): UserError {
  return new UserError("No relay is configured: run `c2c relay setup --url URL`, or give --relay-url");
}

/** This machine's client for its relay, together with its keys. */
export class RelaySession {
  private constructor(readonly store: Store, readonly client: RelayClient, readonly sealer: Sealer) {}

  /** Reads the settings and the key. It contacts nobody. */
  static async open(setting: RelayContext, given?: Partial<RelayAddress>): Promise<RelaySession> {
    const files = sessionFiles(setting);
    const address = findRelay(files.config, { env: setting.env, given });
    if (!address) throw noRelay();
    const keys = keyPairOf(requireIdentity(files.identity));
    return new RelaySession(setting.store, new RelayClient(address, await signerOf(keys)), await Sealer.of(keys));
  }

  /** Tells the relay whose packets to let through. */
  async enrol(signal?: AbortSignal): Promise<void> {
    const { paired = [], revoked = [] } = Object.groupBy(
      allMachines(this.store),
      ({ revokedAt }) => revokedAt === null ? "paired" : "revoked",
    );
    const [accepts, refuses] = [paired, revoked].map((machines) => machines.map(({ key }) => key));
    // Its own key is how it finds a copy of itself.
    const body = { host_id: hostId(this.store).host_id, accepts: [...accepts!, this.sealer.own.key], refuses };
    await this.client.request("PUT /machine", { body: { ...body, is_full: this.isFull || undefined }, signal });
  }

  /** Enrols, or gives false if the relay is full. Collecting mail makes room, and the older enrolment serves for that. */
  async enrolIfRoom(signal: AbortSignal): Promise<boolean> {
    try {
      await this.enrol(signal);
      return true;
    } catch (error) {
      if (error instanceof RelayError && error.failure.code === "storage_full") return false;
      throw error;
    }
  }

  /** Throws unless a WebSocket opens. A proxy may pass every request, and still not that. It takes no mail. */
  async requireSocket(): Promise<void> {
    const { client } = this, signal = AbortSignal.timeout(SOCKET_TIMEOUT_MS);
    for await (const _ of framesOf(await client.socket("/ws/machine"), { client, signal })) return;
    throw client.unreachable("its WebSocket did not open in time");
  }

  /** Whether the relay should refuse mail from unpaired keys. */
  get isFull(): boolean {
    return heldMail(this.store).length >= MAX_HELD;
  }

  /** Asks a machine's connector something, and gives its answer. */
  async ask(machine: Machine, question: { topic: string; request?: unknown }): Promise<unknown> {
    const nonce = crypto.randomUUID();
    const body = { to: machine.key, sealed: await this.sealer.seal(machine, { type: "question", nonce, ...question }) };
    const { sealed } = await this.client.request("POST /questions", { body, answer: v.object({ sealed: SEALED }) });
    const answer = parseFrame(ANSWER, await this.sealer.open(machine, sealed));
    if (answer?.nonce !== nonce) {
      throw new UserError(`The answer is not ${machine.name}'s own: the relay may be tampering, so check who runs it`);
    }
    if (answer.refusal !== undefined) throw new UserError(`${machine.name} refused: ${answer.refusal.slice(0, 500)}`);
    return answer.result;
  }
}
