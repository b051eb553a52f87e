// A body that a proxy might refuse comes ahead of its request, in parts. They wait in the storage, since each may
// reach a different gateway.
import { Hono } from "hono";
import * as v from "../../util/schema.ts";
import { fromBase64Url } from "../keys.ts";
import type { Entry, RelayStorage } from "../storage/storage.ts";
import { ID, MAX_REQUEST_BYTES, UPLOAD_HEADER } from "../wire.ts";
import { requireToken, signerOrLocal } from "./auth.ts";
import { bodyOf, type Exchange, type RelayEnv, type Routes } from "./gateway.ts";
import { HttpError, oversizeRequest } from "./http_error.ts";
import { PAGE_SIZE } from "./mailboxes.ts";

const PART = v.object({
  upload: ID,
  /** How many bytes of the body come before this part. */
  offset: v.number(),
  data: v.pipe(v.string(), v.regex(/^[\w-]+$/), v.check(({ length }) => length % 4 !== 1)),
});
const IDLE_MS = 120_000;

interface Upload {
  id: string;
  bytes: number;
  expiresAt: number;
}

/** The route that takes a part of a body. */
export function uploadRoutes(): Routes {
  return new Hono<RelayEnv>().post("/parts", async (exchange) => {
    const { storage } = exchange.var.gateway;
    await signerOrLocal(exchange);
    const { upload: id, offset, data } = bodyOf(exchange, PART);
    const bytes = offset + Math.floor(data.length * 3 / 4);
    try {
      if (offset !== ((await storage.read<Upload>(keyOf(id)))?.value.bytes ?? 0)) throw missingParts();
      if (bytes > MAX_REQUEST_BYTES) throw oversizeRequest();
      await storage.write(keyOf(id), { id, bytes, expiresAt: Date.now() + IDLE_MS } satisfies Upload);
      await storage.append(keyOf(id), data);
    } catch (error) {
      await discard(storage, id);
      throw error;
    }
    return exchange.json({ ok: true });
  });
}

/** Takes the body that a request has sent ahead, if it names one. The request's signature covers that body. */
export async function takeUpload(exchange: Exchange): Promise<string | undefined> {
  const { storage } = exchange.var.gateway;
  const id = exchange.req.header(UPLOAD_HEADER);
  if (id === undefined) return undefined;
  requireToken(exchange);
  const upload = v.is(ID, id) ? await storage.read<Upload>(keyOf(id)) : undefined;
  if (!upload) throw missingParts();
  const parts = await partsOf(storage, id);
  await discard(storage, id, parts);
  const body = new Blob(parts.map(({ data }) => fromBase64Url(data)));
  if (body.size !== upload.value.bytes) throw missingParts();
  return await body.text();
}

/** Removes the parts whose request never came. */
export async function sweepUploads(storage: RelayStorage): Promise<void> {
  for (const { id, expiresAt } of await storage.list<Upload>("upload")) {
    if (expiresAt < Date.now()) await discard(storage, id);
  }
}

/** The name of both an upload's record and the log of its parts. */
function keyOf(id: string): string {
  return `upload.${id}`;
}

async function partsOf(storage: RelayStorage, id: string): Promise<Entry[]> {
  const parts: Entry[] = [];
  for (;;) {
    const page = await storage.page(keyOf(id), { after: parts.at(-1)?.cursor ?? 0, limit: PAGE_SIZE });
    if (page.length === 0) return parts;
    parts.push(...page);
  }
}

async function discard(storage: RelayStorage, id: string, parts?: Entry[]): Promise<void> {
  const last = (parts ?? await partsOf(storage, id)).at(-1);
  if (last) await storage.trim(keyOf(id), last.cursor);
  await storage.remove(keyOf(id));
}

function missingParts(): HttpError {
  return new HttpError(409, { code: "missing_parts", message: "The relay lacks parts of this request: send it again" });
}
