import { HttpError } from "../../relay/server/http_error.ts";
import type { RelayStorage } from "../../relay/storage/storage.ts";
import { sha256Hex } from "../../util/hash.ts";
import { sleep } from "../../util/wait.ts";
import { digestOf, type Grant, hasPassed, type Overview, type Page, type Terms } from "../protocol.ts";

/** What can be revoked. */
interface Revocable {
  revoked_at?: string;
  /** The revocation's position in the log. Entries that in-flight requests append after this position are ignored. */
  fence?: number;
}

/** A grant as it is stored. */
export interface StoredGrant extends Omit<Grant, "state">, Revocable {
  token_sha256: string;
}

/** A mission and its grants are one value, so that one compare-and-set orders every change, on any gateway. */
export interface Mission extends Revocable {
  terms: Terms;
  grants: StoredGrant[];
}

/** An observation in the log. */
export type Logged = Omit<Page["observations"][number], "cursor"> & { grant_id: string };

const MAX_OBSERVATIONS = 100_000;
const MAX_ATTEMPTS = 50;
const FENCE = "{}";

/** The one error for a mission that does not exist and for a credential that is wrong, expired or revoked. */
export function invalidCredential(): HttpError {
  return new HttpError(401, {
    code: "collaboration_mission_invalid_credential",
    message: "The credential is wrong, expired or revoked: ask the mission's owner",
  });
}

/** The current state of a grant. */
export function stateOf(grant: StoredGrant, mission: Mission): Grant["state"] {
  if (grant.revoked_at ?? mission.revoked_at) return "revoked";
  return hasPassed(grant.expires_at) ? "expired" : grant.peer ? "accepted" : "invited";
}

/** The unexpired, unrevoked grant with this token. An accepted grant works only with the key that accepted it. */
export function grantOf(mission: Mission, { token, publicKey }: { token: string; publicKey: string }): StoredGrant {
  const hash = sha256Hex(token);
  const grant = mission.grants.find(({ token_sha256 }) => token_sha256 === hash);
  const state = grant && stateOf(grant, mission);
  if (state === "invited" || (state === "accepted" && grant!.peer!.public_key === publicKey)) return grant!;
  throw invalidCredential();
}

/** A grant as callers see it, without the relay's internal fields. */
export function shownGrant(grant: StoredGrant, mission: Mission): Grant {
  const { token_sha256: _hash, fence: _fence, ...shown } = grant;
  return { ...shown, state: stateOf(grant, mission), revoked_at: grant.revoked_at ?? mission.revoked_at };
}

/** A mission as callers see it, without the relay's internal fields. */
export function overviewOf(mission: Mission): Overview {
  const { terms, revoked_at, grants } = mission;
  return { terms, mission_digest: digestOf(terms), revoked_at, grants: grants.map((one) => shownGrant(one, mission)) };
}

/** One mission in a relay's storage. It knows nothing of who is asking. */
export class Ledger {
  readonly #storage: RelayStorage;
  readonly #id: string;
  readonly #key: string;
  readonly #log: string;

  constructor(storage: RelayStorage, missionId: string) {
    this.#storage = storage;
    this.#id = missionId;
    this.#key = `missions.${missionId}`;
    this.#log = `mission-log.${missionId}`;
  }

  /** Stores a new mission, and says whether its id was free. */
  create(terms: Terms): Promise<boolean> {
    return this.#storage.write(this.#key, { terms, grants: [] } satisfies Mission, 0);
  }

  /** The mission as it is now. */
  async read(): Promise<Mission> {
    return (await this.#versioned()).value;
  }

  /** Changes the mission in place and stores it. If another write came first, `edit` runs again on the result. */
  async change<Result>(edit: (mission: Mission) => Result): Promise<Result> {
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      const { value, revision } = await this.#versioned();
      const before = JSON.stringify(value), result = edit(value);
      if (JSON.stringify(value) === before || await this.#storage.write(this.#key, value, revision)) return result;
      await sleep(Math.random() * 5 * attempt);
    }
    throw new HttpError(503, {
      code: "mission_busy",
      message: "Too many are changing this mission at once: try again",
    });
  }

  /**
   * Reads the mission, first giving a fence to each revocation that lacks one. Any request may have to do this, since
   * the gateway that revoked may have crashed before setting the fence.
   */
  async settled(): Promise<Mission> {
    const unfenced = (mission: Mission): Revocable[] =>
      [mission, ...mission.grants].filter(({ revoked_at, fence }) => revoked_at && fence === undefined);
    const idOf = (part: Revocable): string => (part as StoredGrant).grant_id ?? this.#id;
    let mission = await this.read();
    while (unfenced(mission).length > 0) {
      // The new fence applies only to revocations that were stored before it was appended.
      const due = new Set(unfenced(mission).map(idOf));
      const fence = await this.#storage.append(this.#log, FENCE);
      mission = await this.change((latest) => {
        for (const part of unfenced(latest)) if (due.has(idOf(part))) part.fence = fence;
        return latest;
      });
    }
    return mission;
  }

  /** Appends an event, at most once, and gives its cursor. */
  async append(eventId: string, observation: Logged): Promise<number> {
    if (await this.#storage.count(this.#log) >= MAX_OBSERVATIONS) {
      throw new HttpError(409, {
        code: "mission_full",
        message: `A mission holds ${MAX_OBSERVATIONS} observations: create another`,
      });
    }
    if (!await this.#storage.write(`mission-events.${this.#id}.${eventId}`, true, 0)) {
      throw new HttpError(409, {
        code: "duplicate_event",
        message: "This event_id has been used: read the mission to find it",
      });
    }
    const cursor = await this.#storage.append(this.#log, JSON.stringify(observation));
    if (!counts(await this.settled(), { ...observation, cursor })) throw invalidCredential();
    return cursor;
  }

  /** A page of the log, with the mission as it was just afterwards. */
  async page(after: number, limit: number): Promise<{ page: Page; mission: Mission }> {
    const found = await this.#storage.page(this.#log, { after, limit: limit + 1 });
    const mission = await this.settled();
    const entries = found.slice(0, limit);
    const observations = entries.filter(({ data }) => data !== FENCE).flatMap(({ cursor, data }) => {
      const { grant_id, ...observation }: Logged = JSON.parse(data);
      return counts(mission, { grant_id, cursor }) ? [{ cursor: String(cursor), ...observation }] : [];
    });
    const next_cursor = String(entries.at(-1)?.cursor ?? after);
    return { page: { observations, next_cursor, has_more: found.length > limit }, mission };
  }

  async #versioned(): Promise<{ value: Mission; revision: number }> {
    const stored = await this.#storage.read<Mission>(this.#key);
    if (!stored) throw invalidCredential();
    return stored;
  }
}

function counts(mission: Mission, { grant_id, cursor }: { grant_id: string; cursor: number }): boolean {
  const grant = mission.grants.find((candidate) => candidate.grant_id === grant_id);
  return cursor < Math.min(mission.fence ?? Infinity, grant?.fence ?? Infinity);
}
