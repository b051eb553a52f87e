import { type PhoneObstacle, phoneObstacles } from "../../delivery/status/phone_status.ts";
import { phoneLockFile } from "../../delivery/status/services.ts";
import { exists } from "../../platform/files.ts";
import { stopService } from "../../platform/service_lock.ts";
import { forgetPhone, pairingOf, phoneFolder, readPairing } from "../../store/phone.ts";
import type { Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { operation } from "../operation.ts";

/** The state of the person's phone. */
export type PhoneState =
  | { paired: false; /** The store that a phone is paired with instead. */ other_store?: string }
  | { paired: true; service: "telegram"; bot: string; user: string; paired_at: number; problems: PhoneObstacle[] };

/** Whether a phone is paired, and what is in its way. */
export const phoneState = operation({
  name: "phone",
  description: "Show whether a phone is paired, and what is in its way.",
  input: v.object({}),
  run({ store }): PhoneState {
    const pairing = pairingOf(store);
    if (!pairing) return { paired: false, other_store: readPairing(store)?.storeFolder };
    const { botName: bot, userName: user, pairedAt: paired_at } = pairing;
    return { paired: true, service: "telegram", bot, user, paired_at, problems: phoneObstacles(store) };
  },
});

/** Ends the pairing. */
export const phoneOff = operation({
  name: "phone_off",
  description: "End the phone's pairing, and delete the bot's token from this machine.",
  input: v.object({}),
  async run({ store }): Promise<{ ok: true; was_paired: boolean }> {
    const wasPaired = store.protectedFolder !== undefined && exists(`${phoneFolder(store)}/pairing.json`);
    for (const folder of new Set([store.folder, pairedFolder(store) ?? []].flat())) {
      await stopService(phoneLockFile({ folder }));
    }
    forgetPhone(store);
    return { ok: true, was_paired: wasPaired };
  },
});

// This command is the remedy for a damaged record, so that must not stop it.
function pairedFolder(store: Store): string | undefined {
  try {
    return readPairing(store)?.storeFolder;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
  }
}
