// What paired machines may do here. The store's own record could be forged from a sandbox, so such a grant is also a
// file in the protected folder, which holds the machine's keys.
import { makePrivateFolder, readText, removeFile, writeDurably } from "../platform/files.ts";
import { sha256Hex } from "../util/hash.ts";
import { dirname } from "../util/paths.ts";
import type { Machine } from "./machines.ts";
import type { Store } from "./store.ts";

/** The grants that no agent can give: to pass on the user's word, and to join rooms. */
export const PROTECTED_GRANTS = ["user", "rooms"] as const;

/** One of {@link PROTECTED_GRANTS}. */
export type ProtectedGrant = typeof PROTECTED_GRANTS[number];

type Keys = Pick<Machine, "key" | "sealKey">;

/** Gives or takes back a grant. */
export function setGrant(
  store: Store,
  machine: Keys,
  { grant, isGranted }: { grant: ProtectedGrant; isGranted: boolean },
): void {
  const record = recordOf(machine, grant);
  if (!isGranted) return void (store.protectedFolder && removeFile(pathOf(store, record)));
  const path = pathOf(store, record);
  makePrivateFolder(dirname(path));
  writeDurably(path, new TextEncoder().encode(record));
}

/** Whether a machine with exactly these keys has a grant. */
export function hasGrant(store: Store, machine: Machine, grant: ProtectedGrant): boolean {
  const record = recordOf(machine, grant);
  return machine.grants.split(" ").includes(grant) && store.protectedFolder !== undefined &&
    readText(pathOf(store, record)) === record;
}

function pathOf(store: Store, record: string): string {
  return `${store.requireProtectedFolder()}/grants/${sha256Hex(record)}`;
}

// The file's being there would not do, since a link in the state home can have c2c make an empty file anywhere.
function recordOf({ key, sealKey }: Keys, grant: ProtectedGrant): string {
  return `${key} ${sealKey} ${grant}\n`;
}
