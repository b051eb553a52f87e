// What participants and the relay agree on. docs/protocols/missions.md describes it for other programs.
import { sha256Hex } from "../util/hash.ts";
import * as v from "../util/schema.ts";

/** The most that one observation may say, in Unicode scalars. */
export const MAX_TEXT_SCALARS = 1000;
/** The most observations in one page. */
export const MAX_PAGE_SIZE = 100;
/** Starts every statement that a participant signs, so that the signature cannot be reused for another purpose. */
export const OBSERVATION_SCHEMA = "c2c-mission-observation/v1";
/** The header for a grant's token. */
export const GRANT_HEADER = "X-C2C-Grant";
/** What a grant may allow. */
export const SCOPES = ["read", "append"] as const;

/** An object with exactly these fields. */
export function exactly<Fields extends v.ObjectEntries>(
  fields: Fields,
): v.StrictObjectSchema<Fields, v.ErrorMessage<v.StrictObjectIssue>> {
  return v.strictObject(fields, ({ expected, received }) => {
    if (expected === "never") return "there is no such field: remove it";
    return received === "undefined" ? "it is missing: add it" : "give a JSON object";
  });
}

/** Text of a fixed form. */
export function matching(form: RegExp, wanted: string): v.GenericSchema<string> {
  return v.pipe(v.string(`give ${wanted}`), v.regex(form, `give ${wanted}`));
}

/** How many Unicode scalars a text has. */
export function scalarsIn(text: string): number {
  return [...text].length;
}

function prose(most: number): v.GenericSchema<string> {
  const fits = (text: string): boolean => text.length <= 2 * most && scalarsIn(text) <= most;
  return v.pipe(
    v.string("give text"),
    v.check((text) => fits(text) && text.isWellFormed() && text.trim() !== "", `give 1 to ${most} Unicode scalars`),
  );
}

/** An id. */
export const Uuid = matching(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/, "a UUID in lower case");
/** A mission's digest. */
export const Digest = matching(/^sha256:[\da-f]{64}$/, "sha256: and 64 hex digits in lower case");
/** A place in a mission's log. */
export const Cursor = matching(/^(0|[1-9]\d{0,14})$/, 'a decimal cursor as text, such as "0"');
/** An Ed25519 public key. */
export const PublicKey = matching(/^[A-Za-z\d+/]{42}[AEIMQUYcgkosw048]=$/, "32 bytes in standard base64");
/** A moment, in the one way that `toISOString` writes it. */
export const Instant = v.pipe(
  v.string("give a UTC time as text"),
  v.check(
    (text) => text.length === 24 && new Date(text).toJSON() === text,
    "give a UTC time as YYYY-MM-DDTHH:mm:ss.sssZ",
  ),
);
/** An observation's text. */
export const Text = prose(MAX_TEXT_SCALARS);
/** A name for people. */
export const Label = prose(200);
/** What a mission is for. */
export const Objective = prose(4000);
/** One thing that a grant allows. */
export const Scope = v.picklist(SCOPES, `choose from ${SCOPES.join(" and ")}`);
const Scopes = v.pipe(
  v.array(Scope),
  v.minLength(1, "name at least one"),
  v.transform((given) => SCOPES.filter((scope) => given.includes(scope))),
);

/** The terms of a mission, which participants accept. They never change. */
export const Terms = v.object({
  mission_id: Uuid,
  title: Label,
  objective: Objective,
  owner_public_key: PublicKey,
  created_at: Instant,
});
/** See the schema. */
export type Terms = v.InferOutput<typeof Terms>;

/** Exactly who signs: a key, under one grant. */
export const Signer = exactly({ identity_id: Uuid, grant_id: Uuid, signing_key_id: Uuid, public_key: PublicKey });
/** See the schema. */
export type Signer = v.InferOutput<typeof Signer>;

/** A grant, as the relay shows it. */
export const Grant = v.object({
  grant_id: Uuid,
  label: Label,
  scopes: Scopes,
  state: v.picklist(["invited", "accepted", "expired", "revoked"]),
  expires_at: Instant,
  accepted_at: v.optional(Instant),
  revoked_at: v.optional(Instant),
  peer: v.optional(Signer),
});
/** See the schema. */
export type Grant = v.InferOutput<typeof Grant>;

/** A mission with all its grants. */
export const Overview = v.object({
  terms: Terms,
  mission_digest: Digest,
  revoked_at: v.optional(Instant),
  grants: v.array(Grant),
});
/** See the schema. */
export type Overview = v.InferOutput<typeof Overview>;

/** The statement that a participant signs to make an observation. */
export const Statement = exactly({
  schema: v.literal(OBSERVATION_SCHEMA),
  mission_id: Uuid,
  mission_digest: Digest,
  event_id: Uuid,
  identity_id: Uuid,
  grant_id: Uuid,
  signing_key_id: Uuid,
  created_at: Instant,
  text: Text,
});
/** See the schema. */
export type Statement = v.InferOutput<typeof Statement>;

/** A statement's exact JSON text, with the signature of its UTF-8 bytes. */
export const Observation = v.object({
  signed: v.pipe(v.string(), v.maxLength(8000)),
  signature: matching(/^[A-Za-z\d+/]{86}==$/, "64 bytes in standard base64"),
});
/** See the schema. */
export type Observation = v.InferOutput<typeof Observation>;

/** Part of a mission's log. */
export const Page = v.object({
  observations: v.pipe(
    v.array(v.object({ ...Observation.entries, cursor: Cursor, stored_at: Instant })),
    v.maxLength(MAX_PAGE_SIZE),
  ),
  next_cursor: Cursor,
  has_more: v.boolean(),
});
/** See the schema. */
export type Page = v.InferOutput<typeof Page>;

/** The digest of a mission's terms. */
export function digestOf({ mission_id, title, objective, owner_public_key, created_at }: Terms): string {
  const fields = ["c2c-mission/v1", mission_id, title, objective, owner_public_key, created_at];
  return `sha256:${sha256Hex(JSON.stringify(fields))}`;
}

/** The signer for a key under a grant. Its ids are derived from the key, so nobody can claim another signer's. */
export function signerOf(public_key: string, grant_id: string): Signer {
  const id = (purpose: string): string =>
    sha256Hex(`${purpose} ${public_key}`).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-8$3-8$4-$5");
  return { identity_id: id("identity"), grant_id, signing_key_id: id("signing-key"), public_key };
}

/** Whether an {@link Instant} has come. */
export function hasPassed(instant: string): boolean {
  return Date.parse(instant) <= Date.now();
}

/** The value of a JSON text, or `undefined` if it is not JSON of this form. */
export function fromJson<Schema extends v.GenericSchema>(
  schema: Schema,
  text: string,
): v.InferOutput<Schema> | undefined {
  try {
    return v.parse(schema, JSON.parse(text), { abortEarly: true });
  } catch {
    return undefined;
  }
}

/** Checks a value. `refuse` makes the error from the first thing that is wrong with it. */
export function checked<Schema extends v.GenericSchema>(
  schema: Schema,
  value: unknown,
  refuse: (problem: string) => Error,
): v.InferOutput<Schema> {
  const parsed = v.safeParse(schema, value, { abortEarly: true });
  if (parsed.success) return parsed.output;
  const [issue] = parsed.issues, field = v.getDotPath(issue)?.slice(0, 80);
  throw refuse(`${field ? `${field}: ` : ""}${issue.message.slice(0, 200)}`);
}
