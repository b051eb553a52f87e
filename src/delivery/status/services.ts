// Every send, poll and hook loads this file, so it knows no more of the phone than its lock.
import { isInAgentSandbox } from "../../platform/env.ts";
import { exists, namesIn } from "../../platform/files.ts";
import { serviceState, startService } from "../../platform/service.ts";
import { relayFolder } from "../../store/machines.ts";
import type { Store } from "../../store/store.ts";
import { basename } from "../../util/paths.ts";
import { keepConnected } from "./connector_status.ts";

const PHONE_LOCK = "phone.lock";

/** Starts whichever of a store's services is wanted and does not run. */
export function keepServices(store: Pick<Store, "folder">): void {
  try {
    // The folder is listed, since the error for each missing lock would cost every hook a third of a millisecond.
    const names = namesIn(store.folder);
    if (names.includes(basename(relayFolder(store)))) keepConnected(store);
    if (names.includes(PHONE_LOCK)) keepPhone(store);
  } catch {
    // The caller will say what is wrong with the folder when it opens the store.
  }
}

/** The lock of the process that serves the person's phone. */
export function phoneLockFile({ folder }: Pick<Store, "folder">): string {
  return `${folder}/${PHONE_LOCK}`;
}

/** Whether that process is wanted. */
export function hasPhone(store: Pick<Store, "folder">): boolean {
  return exists(phoneLockFile(store));
}

/** Starts that process if it is wanted and does not run. In a sandbox it could not record the user's word. */
export function keepPhone(store: Pick<Store, "folder">): void {
  try {
    if (isInAgentSandbox() || serviceState(phoneLockFile(store)) !== "stopped") return;
    startService(["phone", "serve", "--broker-root", store.folder]);
  } catch {
    // The caller has work of its own, and the next one tries again.
  }
}
