import { phoneObstacles, startPhone } from "../delivery/status/phone_status.ts";
import { hasPhone, phoneLockFile } from "../delivery/status/services.ts";
import { serviceState } from "../platform/service.ts";
import { pairingOf } from "../store/phone.ts";
import type { Store } from "../store/store.ts";
import { waitUntil } from "../util/wait.ts";
import type { Finding } from "./check.ts";

const START_TIMEOUT_MS = 10_000;

/** Reports what the phone's process has run into. It does not contact the service, where it would be a rival itself. */
export function judgePhone(store: Store): Finding[] {
  const pairing = pairingOf(store);
  if (!pairing) {
    const message = "A phone was paired, but the record of that is gone";
    return hasPhone(store) ? [{ status: "warning", code: "UNPAIRED", message, remedy: "Run `c2c phone off`" }] : [];
  }
  const start = async (): Promise<void> => {
    startPhone(store);
    await waitUntil(() => serviceState(phoneLockFile(store)) === "running", { timeoutMs: START_TIMEOUT_MS });
  };
  const findings = phoneObstacles(store).map((obstacle): Finding => ({
    ...obstacle,
    status: obstacle.code === "OFFLINE" ? "warning" : "failure",
    fix: obstacle.code === "STOPPED" ? start : undefined,
  }));
  const message = `Mail for human also goes to ${pairing.userName} on Telegram`;
  return findings.length > 0 ? findings : [{ status: "ok", message }];
}
