// A key has one mailbox on the relay, and one sequence of items with each machine, so only one store may use it.
import { hostId } from "../identity/host_id.ts";
import { exists } from "../platform/files.ts";
import { relayFolder } from "../store/machines.ts";
import type { Store } from "../store/store.ts";
import * as v from "../util/schema.ts";
import { readJsonFile, writeJsonFile } from "./json_file.ts";

const PLACE = v.object({ host: v.string(), folder: v.string() });
const STANDING = v.object({ place: v.nullable(PLACE), isDuplicate: v.boolean() });

/** Where a store is. */
export type Place = v.InferOutput<typeof PLACE>;

/** Why a store that shares its key stays off the relay. */
export const DUPLICATE_CAUSE =
  "Another store, such as one in a copy of this home folder, is on the relay with the same key, so this one stays off it";

/** What to do about {@link DUPLICATE_CAUSE}. */
export const DUPLICATE_REMEDY = "Run `c2c relay pair --name NEW-NAME` here to pair it with a key of its own, " +
  "or `c2c relay connect` if the other will never be used again";

/** The store that has paired with the key in an identity file, if that is recorded. */
export function ownerOf(identityFile: string): Place | undefined {
  return readJsonFile(`${identityFile}.owner`, { schema: PLACE, remedy: "remove it" });
}

/** Records that a store uses a key, and where that store is now. */
export function claimKey(store: Store, identityFile: string): void {
  const place = placeOf(store), isNewPlace = JSON.stringify(standingOf(store)?.place) !== JSON.stringify(place);
  if (isNewPlace) saveStanding(store, { place, isDuplicate: false });
  try {
    if (isNewPlace || !exists(`${identityFile}.owner`)) writeJsonFile(`${identityFile}.owner`, place);
  } catch {
    // The key may be in a read-only folder. A second store that then takes it is found out when both connect.
  }
}

/** Whether a store is not where it last connected from. It may then be a copy. */
export function hasMoved(store: Store): boolean {
  const standing = standingOf(store);
  return standing !== undefined && JSON.stringify(standing.place) !== JSON.stringify(placeOf(store));
}

/** Whether a store has found another on the relay with its key. */
export function isDuplicate(store: Store): boolean {
  return standingOf(store)?.isDuplicate ?? false;
}

/** Keeps a store off the relay, or lets it try again. It then counts as moved, so it looks for the other one first. */
export function setDuplicate(store: Store, value: boolean): void {
  if (value !== isDuplicate(store)) saveStanding(store, { place: null, isDuplicate: value });
}

function placeOf({ folder }: Store): Place {
  return { host: hostId({ folder }).host_id, folder };
}

function standingOf(store: Store): v.InferOutput<typeof STANDING> | undefined {
  return readJsonFile(`${relayFolder(store)}/standing.json`, { schema: STANDING, remedy: "remove it" });
}

function saveStanding(store: Store, standing: v.InferOutput<typeof STANDING>): void {
  writeJsonFile(`${relayFolder(store)}/standing.json`, standing);
}
