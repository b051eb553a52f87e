// The routes of missions. An owner is known by its key; a participant by its grant's token and, once accepted, its key.
import { Hono } from "hono";
import { requireSigner } from "../../relay/server/auth.ts";
import { bodyOf, type Exchange, type RelayEnv, type Routes } from "../../relay/server/gateway.ts";
import { HttpError } from "../../relay/server/http_error.ts";
import * as v from "../../util/schema.ts";
import { toStandardBase64, verifiedStatement } from "../observations.ts";
import * as protocol from "../protocol.ts";
import {
  grantOf,
  invalidCredential,
  Ledger,
  type Mission,
  overviewOf,
  shownGrant,
  type StoredGrant,
} from "./ledger.ts";

const MAX_GRANTS = 100;
const MAX_GRANT_DAYS = 366;

const NEW_MISSION = v.omit(protocol.Terms, ["owner_public_key"]);
const NEW_GRANT = v.object({
  ...v.pick(protocol.Grant, ["grant_id", "label", "scopes", "expires_at"]).entries,
  token_sha256: v.pipe(v.string(), v.regex(/^[\da-f]{64}$/)),
});
const ACCEPTANCE = v.object({ mission_digest: protocol.Digest });

/** A signed request about one mission. */
interface Caller {
  ledger: Ledger;
  publicKey: string;
  token: string;
}

/** The routes behind `c2c mission`. */
export function missionRoutes(): Routes {
  return new Hono<RelayEnv>()
    .post("/missions", create)
    .get("/missions/:mission", async (exchange) => {
      const caller = await callerOf(exchange);
      return exchange.json({ ok: true, ...overviewOf(owned(await caller.ledger.read(), caller)) });
    })
    .post("/missions/:mission/grants", invite)
    .post("/missions/:mission/grants/:grant/revoke", revoke)
    .post("/missions/:mission/revoke", revoke)
    .get("/missions/:mission/context", async (exchange) => {
      const caller = await callerOf(exchange);
      return exchange.json(contextOf(await caller.ledger.read(), caller));
    })
    .post("/missions/:mission/accept", accept)
    .post("/missions/:mission/observations", append)
    .get("/missions/:mission/observations", page);
}

async function callerOf(exchange: Exchange): Promise<Caller> {
  const publicKey = toStandardBase64(await requireSigner(exchange));
  const id = exchange.req.param("mission");
  if (!v.is(protocol.Uuid, id)) throw invalidCredential();
  const token = exchange.req.header(protocol.GRANT_HEADER) ?? "";
  return { ledger: new Ledger(exchange.var.gateway.storage, id), publicKey, token };
}

function owned(mission: Mission, { publicKey }: Caller): Mission {
  if (mission.terms.owner_public_key !== publicKey) throw invalidCredential();
  return mission;
}

function permitted(mission: Mission, caller: Caller, scope: StoredGrant["scopes"][number]): StoredGrant {
  const grant = grantOf(mission, caller);
  if (!grant.peer) throw refusal(403, "not_accepted", "The mission is not accepted yet: run `c2c mission accept`");
  if (grant.scopes.includes(scope)) return grant;
  throw refusal(403, "missing_scope", `This grant does not allow ${scope}: ask the mission's owner for one that does`);
}

function contextOf(mission: Mission, caller: Caller): object {
  const own = grantOf(mission, caller), overview = overviewOf(mission);
  // Only a participant who may read the mission's log gets to see the other participants.
  const maySee = ({ grant_id, peer }: protocol.Grant): boolean =>
    grant_id === own.grant_id || Boolean(peer && own.peer && own.scopes.includes("read"));
  return { ok: true, ...overview, grants: overview.grants.filter(maySee), grant: shownGrant(own, mission) };
}

function refusal(status: HttpError["status"], code: string, message: string): HttpError {
  return new HttpError(status, { code, message });
}

async function create(exchange: Exchange): Promise<Response> {
  const owner_public_key = toStandardBase64(await requireSigner(exchange));
  const terms = { ...bodyOf(exchange, NEW_MISSION), owner_public_key };
  if (!await new Ledger(exchange.var.gateway.storage, terms.mission_id).create(terms)) {
    throw refusal(409, "duplicate_mission", "This mission_id is taken: choose a new random one");
  }
  return exchange.json({ ok: true, ...overviewOf({ terms, grants: [] }) });
}

async function invite(exchange: Exchange): Promise<Response> {
  const caller = await callerOf(exchange);
  const grant = bodyOf(exchange, NEW_GRANT);
  if (protocol.hasPassed(grant.expires_at) || Date.parse(grant.expires_at) > Date.now() + MAX_GRANT_DAYS * 86400e3) {
    throw refusal(400, "bad_request", `A grant must expire within the next ${MAX_GRANT_DAYS} days: change its expiry`);
  }
  const shown = await caller.ledger.change((mission) => {
    const { grants, revoked_at } = owned(mission, caller);
    if (revoked_at) throw refusal(409, "mission_revoked", "The mission is revoked: create another");
    if (grants.length >= MAX_GRANTS) {
      throw refusal(409, "mission_full", `A mission holds ${MAX_GRANTS} grants: create another`);
    }
    if (grants.some((other) => other.grant_id === grant.grant_id || other.token_sha256 === grant.token_sha256)) {
      throw refusal(409, "duplicate_grant", "This grant_id or token is taken: choose new random ones");
    }
    grants.push(grant);
    return shownGrant(grant, mission);
  });
  return exchange.json({ ok: true, grant: shown });
}

async function revoke(exchange: Exchange): Promise<Response> {
  const caller = await callerOf(exchange), grantId = exchange.req.param("grant");
  await caller.ledger.change((mission) => {
    const { grants } = owned(mission, caller);
    const revoked = grantId === undefined ? mission : grants.find(({ grant_id }) => grant_id === grantId);
    if (!revoked) throw refusal(404, "unknown_grant", "There is no such grant: `c2c mission readback` lists them");
    revoked.revoked_at ??= new Date().toISOString();
  });
  return exchange.json({ ok: true, ...overviewOf(await caller.ledger.settled()) });
}

async function accept(exchange: Exchange): Promise<Response> {
  const caller = await callerOf(exchange);
  const { mission_digest } = bodyOf(exchange, ACCEPTANCE);
  return exchange.json(
    await caller.ledger.change((mission) => {
      const grant = grantOf(mission, caller);
      if (mission_digest !== protocol.digestOf(mission.terms)) {
        throw refusal(409, "digest_mismatch", "That is not this mission's digest: inspect the mission again");
      }
      grant.peer ??= protocol.signerOf(caller.publicKey, grant.grant_id);
      grant.accepted_at ??= new Date().toISOString();
      return contextOf(mission, caller);
    }),
  );
}

async function append(exchange: Exchange): Promise<Response> {
  const caller = await callerOf(exchange);
  const mission = await caller.ledger.read();
  const { grant_id, peer } = permitted(mission, caller, "append");
  const observation = bodyOf(exchange, protocol.Observation);
  const scope = { ...mission.terms, mission_digest: protocol.digestOf(mission.terms), signers: [peer] };
  const statement = await verifiedStatement(observation, scope);
  if (!statement) {
    const message = "That is no statement for this mission and grant, signed by its key: see the manual on missions";
    throw refusal(400, "bad_observation", message);
  }
  const { event_id } = statement, stored_at = new Date().toISOString();
  const cursor = await caller.ledger.append(event_id, { ...observation, grant_id, stored_at });
  return exchange.json({ ok: true, state: "stored", event_id, cursor: String(cursor), stored_at });
}

async function page(exchange: Exchange): Promise<Response> {
  const caller = await callerOf(exchange);
  const { after = "0", limit = String(protocol.MAX_PAGE_SIZE) } = exchange.req.query();
  if (!v.is(protocol.Cursor, after) || !/^[1-9]\d*$/.test(limit) || Number(limit) > protocol.MAX_PAGE_SIZE) {
    throw refusal(400, "bad_request", `Give a decimal cursor as after, and 1 to ${protocol.MAX_PAGE_SIZE} as limit`);
  }
  const authorize = (mission: Mission): unknown =>
    caller.token ? permitted(mission, caller, "read") : owned(mission, caller);
  authorize(await caller.ledger.read());
  const found = await caller.ledger.page(Number(after), Number(limit));
  authorize(found.mission); // Checked twice, so that a reader never gets entries added after its revocation.
  return exchange.json({ ok: true, ...found.page });
}
