// Every send, poll and hook loads this file, so it knows no more of the phone than its lock.
import { isInAgentSandbox } from "../../platform/env.ts";
import { namesIn } from "../../platform/files.ts";
import { serviceState, startService } from "../../platform/service.ts";
import type { Store } from "../../store/store.ts";
import { keepConnected } from "./connector_status.ts";

const PHONE_LOCK = "phone.lock";

/** Starts whichever of a store's services is wanted and does not run. */
export function keepServices(store: Pick<Store, "folder">): void {
  keepConnected(store);
  keepPhone(store);
}

/** The lock of the process that serves the person's phone. */
export function phoneLockFile({ folder }: Pick<Store, "folder">): string {
  return `${folder}/${PHONE_LOCK}`;
}

/** Whether that process is wanted. The folder is listed, since the error for a missing file would cost more. */
export function hasPhone({ folder }: Pick<Store, "folder">): boolean {
  return namesIn(folder).includes(PHONE_LOCK);
}

/** Starts that process if it is wanted and does not run. In a sandbox it could not record the user's word. */
export function keepPhone(store: Pick<Store, "folder">): void {
  try {
    if (!hasPhone(store) || isInAgentSandbox() || serviceState(phoneLockFile(store)) !== "stopped") return;
    startService(["phone", "serve", "--broker-root", store.folder]);
  } catch {
    // The caller has work of its own, and the next one tries again.
  }
}
