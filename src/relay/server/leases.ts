import { digest } from "../digest.ts";
import { ignoreFull, type RelayStorage } from "../storage/storage.ts";
import { HttpError } from "./http_error.ts";

/** An alias on the relay, as upstream describes it. */
export interface Lease {
  node_id: string;
  session_id: string;
  alias: string;
  client_type: string;
  registered_at: number;
  last_seen: number;
  ttl: number;
  /** The key that owns it. None if it was registered unsigned. */
  identity_pk?: string;
  opaque_host_id?: string;
}

const TTL_SECONDS = 24 * 3600;
const RESERVED_SECONDS = 30 * 24 * 3600;
const RENEWAL_SECONDS = 600;

function keyOf(alias: string): string {
  return `lease.${digest(alias.toLowerCase())}`;
}

/** The name of a lease's inbox. It depends on the owner's key, so a later holder of the alias gets no old mail. */
export function inboxOf({ alias, identity_pk }: Lease): string {
  return `inbox.${digest(`${alias.toLowerCase()} ${identity_pk ?? ""}`)}`;
}

/** Whether a lease's owner has been heard from within its time to live. */
export function isAlive({ last_seen, ttl }: Lease): boolean {
  return Date.now() / 1000 - last_seen <= ttl;
}

/** Whether a lease belongs to the caller with this key. The key is `null` for an unsigned request. */
export function isOwnedBy(lease: Lease, key: string | null): boolean {
  return (lease.identity_pk ?? null) === key;
}

/** The lease on an alias, if there is one. */
export async function findLease(storage: RelayStorage, alias: string): Promise<Lease | undefined> {
  return (await storage.read<Lease>(keyOf(alias)))?.value;
}

/** Every lease, by alias. */
export async function allLeases(storage: RelayStorage): Promise<Lease[]> {
  return (await storage.list<Lease>("lease")).sort((a, b) => a.alias < b.alias ? -1 : 1);
}

/** Takes or renews an alias. An alias that another key holds is refused until that key has been away for 30 days. */
export async function takeLease(
  storage: RelayStorage,
  wanted: Pick<Lease, "alias" | "node_id" | "session_id" | "client_type" | "identity_pk">,
): Promise<Lease> {
  for (;;) {
    const time = Date.now() / 1000;
    const held = await storage.read<Lease>(keyOf(wanted.alias));
    const isOwn = held !== undefined && isOwnedBy(held.value, wanted.identity_pk ?? null);
    if (held && !isOwn && time - held.value.last_seen < RESERVED_SECONDS) {
      throw new HttpError(409, { code: "alias_conflict", message: "Another key holds this alias: choose another" });
    }
    const lease = {
      ...wanted,
      registered_at: isOwn ? held.value.registered_at : time,
      last_seen: time,
      ttl: TTL_SECONDS,
      opaque_host_id: wanted.alias.split("@")[1],
    };
    if (await storage.write(keyOf(lease.alias), lease, held?.revision ?? 0)) return lease;
  }
}

/** Notes that a lease's owner is still there, unless the storage is full: the owner must still get its mail. */
export async function renewLease(storage: RelayStorage, lease: Lease): Promise<Lease> {
  if (Date.now() / 1000 - lease.last_seen <= RENEWAL_SECONDS) return lease;
  return await takeLease(storage, lease).catch(ignoreFull) ?? lease;
}
