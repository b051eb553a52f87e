// Which paired machines may pass on the user's word. The store's own record could be forged from a sandbox, so the grant
// is also a file in the protected folder, named by the machine's keys.
import { exists, openPrivate, removeFile } from "../platform/files.ts";
import { UserError } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import type { Machine } from "./machines.ts";
import type { Store } from "./store.ts";

type Keys = Pick<Machine, "key" | "sealKey">;

/** Gives or takes back the grant. */
export function setUserGrant(store: Store, machine: Keys, isGranted: boolean): void {
  if (!store.protectedFolder) {
    if (isGranted) {
      throw new UserError("There is no folder that agents cannot write: set HOME, outside c2c's state home");
    }
  } else if (isGranted) openPrivate(pathOf(store, machine)).close();
  else removeFile(pathOf(store, machine));
}

/** Whether a machine with exactly these keys has the grant. */
export function hasUserGrant(store: Store, machine: Machine): boolean {
  return machine.grants.split(" ").includes("user") && store.protectedFolder !== undefined &&
    exists(pathOf(store, machine));
}

function pathOf({ protectedFolder }: Store, { key, sealKey }: Keys): string {
  return `${protectedFolder}/grants/${sha256Hex(`${key} ${sealKey}`)}`;
}
