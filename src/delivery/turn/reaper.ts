import { reportAbsence } from "../../coordination/asks.ts";
import type { Context } from "../../identity/context.ts";
import { checkProcess, type Liveness, livenessOf } from "../../identity/liveness.ts";
import { countFailedCheck, isEnded, type Peer } from "../../store/peers.ts";
import { StoreError } from "../../store/store_errors.ts";
import { endSession } from "./runner.ts";

const FAILED_CHECKS_TO_RETIRE = 3;

/**
 * {@link livenessOf}, which also counts each check that finds the process gone. The session's askers are told at the
 * first such check, and the third ends the session.
 */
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
