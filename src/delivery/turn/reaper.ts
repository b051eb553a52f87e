import { reportAbsence } from "../../coordination/asks.ts";
import type { Context } from "../../identity/context.ts";
import { checkProcess, type Liveness, livenessOf } from "../../identity/liveness.ts";
import { countFailedCheck, isEnded, type Peer } from "../../store/peers.ts";
import { StoreError } from "../../store/store_errors.ts";
import { endSession } from "./runner.ts";

const FAILED_CHECKS_TO_RETIRE = 3;

/** {@link livenessOf}, which also counts a process that is gone. Its askers hear at once, and the third count ends it. */
export function reapIfDead(context: Context, peer: Peer, options: { quick?: boolean } = {}): Liveness {
  const liveness = livenessOf(context, peer, options);
  if (liveness !== "dead" || isEnded(peer) || checkProcess(context, peer) !== "dead") return liveness;
  const { store } = context;
  try {
    store.write(() => {
      const failures = countFailedCheck(store, peer);
      if (failures >= FAILED_CHECKS_TO_RETIRE) endSession(store, peer);
      else if (failures > 0) reportAbsence(store, peer.id);
    });
  } catch (error) {
    if (!(error instanceof StoreError)) throw error; // Looking at peers must work on a store that cannot be written.
  }
  return liveness;
}
