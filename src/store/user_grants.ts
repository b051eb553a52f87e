// Which paired machines may pass on the user's word. The store's own record could be forged from a sandbox, so the grant
// is also a file in the protected folder, which holds the machine's keys.
import { makePrivateFolder, readText, removeFile, writeDurably } from "../platform/files.ts";
import { UserError } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import { dirname } from "../util/paths.ts";
import type { Machine } from "./machines.ts";
import type { Store } from "./store.ts";

type Keys = Pick<Machine, "key" | "sealKey">;

/** Gives or takes back the grant. */
export function setUserGrant(store: Store, machine: Keys, isGranted: boolean): void {
  if (!isGranted) return void (store.protectedFolder && removeFile(pathOf(store, machine)));
  if (!store.protectedFolder) {
    throw new UserError("There is no folder that agents cannot write: set HOME, outside c2c's state home");
  }
  makePrivateFolder(dirname(pathOf(store, machine)));
  writeDurably(pathOf(store, machine), new TextEncoder().encode(recordOf(machine)));
}

/** Whether a machine with exactly these keys has the grant. */
export function hasUserGrant(store: Store, machine: Machine): boolean {
  return machine.grants.split(" ").includes("user") && store.protectedFolder !== undefined &&
    readText(pathOf(store, machine)) === recordOf(machine);
}

function pathOf({ protectedFolder }: Store, machine: Keys): string {
  return `${protectedFolder}/grants/${sha256Hex(recordOf(machine))}`;
}

// The file's being there would not do, since a link in the state home can have c2c make an empty file anywhere.
function recordOf({ key, sealKey }: Keys): string {
  return `${key} ${sealKey}\n`;
}
