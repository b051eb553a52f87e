import assert from "node:assert/strict";
import { generateKeyPair, type Signer, signerOf } from "../../src/relay/keys.ts";
import { authorization } from "../../src/relay/signing.ts";
import { sha256Hex } from "../../src/util/hash.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import type { Json } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";
import { gateways } from "./stage.ts";

const INVALID = { status: 401, error_code: "collaboration_mission_invalid_credential" };
const id = () => crypto.randomUUID();
const inMs = (ms: number) => new Date(Date.now() + ms).toISOString();
const newKey = async () => signerOf(await generateKeyPair());
const times = <T>(count: number, make: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));

interface Caller {
  key: Signer;
  token?: string;
}

/** A mission, spoken to as its manual says. Requests take turns at the gateways. */
async function stage(world: World, storage: "sqlite" | "nats") {
  const urls = await gateways(world, storage);
  let turn = 0;
  const request = async ({ key, token }: Caller, route: string, json?: object): Promise<Json> => {
    const [method, path] = route.split(" ") as [string, string], body = json ? JSON.stringify(json) : "";
    const headers = { Authorization: await authorization(key, { method, path, body }), "X-C2C-Grant": token ?? "" };
    const response = await fetch(urls[turn++ % urls.length] + path, { method, headers, body: body || undefined });
    return { status: response.status, ...await response.json() };
  };
  const owner = { key: await newKey() };
  const terms = { mission_id: id(), title: "Release", objective: "Ship it", created_at: inMs(0) };
  const { mission_digest } = await request(owner, "POST /missions", terms);
  const call = (caller: Caller, route: string, json?: object) =>
    request(caller, route.replace(/^(\w+) ?/, `$1 /missions/${terms.mission_id}`), json);
  const invite = async (change = {}) => {
    const token = id(), grant_id = id();
    const grant = { grant_id, label: "a", scopes: ["read", "append"], expires_at: inMs(3600e3), ...change };
    const answer = await call(owner, "POST /grants", { ...grant, token_sha256: sha256Hex(token) });
    return { key: await newKey(), token, grant_id, answer };
  };
  const accept = (caller: Caller) => call(caller, "POST /accept", { mission_digest });
  const join = async (change = {}) => {
    const invited = await invite(change);
    return { ...invited, peer: (await accept(invited)).grant.peer };
  };
  const sign = async ({ key, peer: { public_key: _, ...ids } }: Json, change = {}) => {
    const scope = { schema: "c2c-mission-observation/v1", mission_id: terms.mission_id, mission_digest };
    const signed = JSON.stringify({ ...scope, event_id: id(), ...ids, created_at: inMs(0), text: "hi", ...change });
    return { signed, signature: Uint8Array.fromBase64(await key.sign(signed), { alphabet: "base64url" }).toBase64() };
  };
  const append = async (caller: Json, change = {}) => call(caller, "POST /observations", await sign(caller, change));
  const readAll = async (caller: Caller, limit = 100) => {
    const all = [];
    for (let page: Json = { next_cursor: "0", has_more: true }; page.has_more; all.push(...page.observations)) {
      page = await call(caller, `GET /observations?after=${page.next_cursor}&limit=${limit}`);
    }
    return all;
  };
  return { urls, owner, terms, mission_digest, request, call, invite, accept, join, sign, append, readAll };
}

for (const storage of ["sqlite", "nats"] as const) {
  const options = storage === "nats" ? needs("nats-server") : {};

  scenario(`${storage}: a mission is read and written only under a living grant, by its key`, async (world) => {
    const { urls, owner, terms, request, call, invite, accept, join, sign, append, readAll, ...mission } = await stage(
      world,
      storage,
    );
    const { mission_id, title, objective, created_at } = terms;
    const ownerKey = (await call(owner, "GET")).terms.owner_public_key;
    const digested = JSON.stringify(["c2c-mission/v1", mission_id, title, objective, ownerKey, created_at]);
    assert.equal(mission.mission_digest, `sha256:${sha256Hex(digested)}`);
    const stranger = { key: await newKey() };
    assertShape(await request(stranger, "POST /missions", terms), { status: 409 });
    const unsigned = await fetch(`${urls[0]}/missions/${mission_id}/observations`);
    assertShape([unsigned.status, await unsigned.json()], [401, { error_code: "signature_required" }]);

    const [ann, reader, writer] = [await join(), await join({ scopes: ["read"] }), await join({ scopes: ["append"] })];
    const invited = await invite();
    assertShape(await call(invited, "GET /context"), { terms, grants: [{ state: "invited" }] });
    assertShape(await call(invited, "GET /observations"), { status: 403, error_code: "not_accepted" });
    assertShape(await call(invited, "POST /accept", { mission_digest: `sha256:${"0".repeat(64)}` }), { status: 409 });
    assertShape(await accept(ann), { status: 200, grant: { peer: ann.peer } });
    assertShape(await append(reader), { status: 403, error_code: "missing_scope" });
    assertShape(await call(writer, "GET /observations"), { status: 403, error_code: "missing_scope" });
    assert.equal((await call(writer, "GET /context")).grants.length, 1);

    const sent = [await sign(ann, { text: "😀".repeat(1000) }), await sign(writer), await sign(ann)];
    for (const [at, one] of sent.entries()) {
      assertShape(await call(at === 1 ? writer : ann, "POST /observations", one), { state: "stored", cursor: /^\d+$/ });
    }
    assertShape(await call(ann, "POST /observations", sent[0]), { status: 409, error_code: "duplicate_event" });
    const altered = { ...sent[2], signed: sent[2]!.signed.replace('"hi"', '"ho"') };
    const changes = [{ text: "x".repeat(1001) }, { mission_id: id() }, { mission_digest: `sha256:${"0".repeat(64)}` }];
    for (const bad of [altered, await sign(writer), ...await Promise.all(changes.map((change) => sign(ann, change)))]) {
      assertShape(await call(ann, "POST /observations", bad), { status: 400, error_code: "bad_observation" });
    }
    for (const query of ["after=-1", "after=1e3", "limit=0", "limit=101"]) {
      assertShape(await call(ann, `GET /observations?${query}`), { status: 400 });
    }
    assertShape(await readAll(reader, 2), sent);

    // A wrong mission, token or key, and a participant on the owner's routes, all get the same answer.
    const unknown = await request(ann, `GET /missions/${id()}/context`);
    assertShape(unknown, INVALID);
    for (const caller of [stranger, { ...ann, token: id() }, { ...stranger, token: ann.token }, { key: ann.key }]) {
      for (const route of ["GET /context", "GET /observations"]) assert.deepEqual(await call(caller, route), unknown);
    }
    for (const route of ["GET", "POST /revoke", `POST /grants/${reader.grant_id}/revoke`]) {
      assert.deepEqual(await call(ann, route), unknown);
    }

    assertShape((await invite({ expires_at: inMs(-1) })).answer, { status: 400 });
    const brief = await invite({ expires_at: inMs(1500) });
    if (brief.answer.ok) await until("the expiry", async () => (await call(brief, "GET /context")).status === 401);
    assertShape(await accept(brief), INVALID);

    assertShape(await call(owner, `POST /grants/${id()}/revoke`), { status: 404 });
    await call(owner, `POST /grants/${ann.grant_id}/revoke`);
    for (const answer of [await call(ann, "GET /context"), await append(ann), await accept(ann)]) {
      assert.deepEqual(answer, unknown);
    }
    assertShape(await readAll(reader, 1), sent);
    await call(owner, "POST /revoke");
    assert.deepEqual(await call(reader, "GET /observations"), unknown);
    assertShape((await invite()).answer, { status: 409, error_code: "mission_revoked" });
    const readback = await call(owner, "GET");
    assertShape(readback, { revoked_at: String });
    assert.deepEqual(new Set(readback.grants.map(({ state }: Json) => state)), new Set(["revoked"]));
    assert.doesNotMatch(JSON.stringify(readback), /token/);
    assertShape(await readAll(owner), sent);
  }, options);

  scenario(`${storage}: requests at the same moment lose nothing and double nothing`, async (world) => {
    const { owner, call, invite, accept, join, sign, append, readAll } = await stage(world, storage);
    const members = await times(8, () => join());
    assert.equal((await call(owner, "GET")).grants.filter(({ state }: Json) => state === "accepted").length, 8);

    const { token } = await invite();
    const accepts = await times(6, async () => accept({ key: await newKey(), token }));
    assert.deepEqual(accepts.map(({ status }) => status).sort(), [200, 401, 401, 401, 401, 401]);

    const [ann, bob] = members as [Json, Json], once = await sign(bob);
    const repeats = await times(6, () => call(bob, "POST /observations", once));
    assert.deepEqual(repeats.map(({ status }) => status).sort(), [200, 409, 409, 409, 409, 409]);

    // Ann is revoked while she writes: exactly what she was told is stored can be read, and it was there by then.
    const stored = [repeats.find(({ ok }) => ok).cursor];
    const writing = times(6, async () => {
      for (let answer; (answer = await append(ann)).status !== 401;) stored.push(answer.cursor);
    });
    await until("some appends", () => stored.length > 10);
    await call(owner, `POST /grants/${ann.grant_id}/revoke`);
    const cursors = async () => (await readAll(bob, 20)).map(({ cursor }) => cursor);
    const atRevocation = await cursors();
    await writing;
    assert.deepEqual(atRevocation, stored.filter(Boolean).sort((a, b) => a - b));
    assert.deepEqual(await cursors(), atRevocation);
  }, options);
}
