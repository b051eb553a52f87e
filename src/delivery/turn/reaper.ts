import { reportAbsence } from "../../coordination/absence.ts";
import type { Context } from "../../identity/context.ts";
import { checkProcess, isKnownOnlyByCalls, type Liveness, livenessOf } from "../../identity/liveness.ts";
import { endClaimsOf } from "../../store/claims.ts";
import { UNROUTED_SESSION_ID } from "../../store/outbox.ts";
import { countFailedCheck, isEnded, type Peer, sampleOfUnended } from "../../store/peers.ts";
import { StoreError, unlessOutage } from "../../store/store_errors.ts";
import { endSession } from "./runner.ts";

const FAILED_CHECKS_TO_RETIRE = 3;
const SESSIONS_PER_SPOT_CHECK = 50;

/**
 * {@link livenessOf}, which also counts each check that finds the process gone. Those who wait for the session
 * are told at the first such check, and the third ends the session.
 */
export function reapIfDead(
  context: Context,
  peer: Peer,
  options: { quick?: boolean; receipted?: number } = {},
): Liveness {
  const liveness = livenessOf(context, peer, options);
  if (liveness !== "dead" || isEnded(peer) || checkProcess(context, peer) !== "dead") return liveness;
  const { store } = context;
  try {
    store.write(() => {
      const failures = countFailedCheck(store, peer);
      if (failures === 0) return;
      reportAbsence(store, peer.id, options);
      endClaimsOf(store, peer.id);
      if (failures >= FAILED_CHECKS_TO_RETIRE) endSession(store, peer);
    });
  } catch (error) {
    if (!(error instanceof StoreError)) throw error; // Looking at peers must work on a store that cannot be written.
  }
  return liveness;
}

/**
 * Checks some sessions, and so in time ends all those that died with nobody looking. A session with no process ends
 * once it has been silent for long enough. It may run `ps`, so call it outside a write.
 */
export function spotCheckSessions(context: Context): void {
  const { store } = context;
  const dead = sampleOfUnended(store, SESSIONS_PER_SPOT_CHECK).filter((peer) =>
    peer.brokerKind !== "person" && peer.sessionId !== UNROUTED_SESSION_ID &&
    livenessOf(context, peer, { quick: true }) === "dead"
  );
  if (dead.length === 0) return;
  unlessOutage(() =>
    store.write(() => {
      for (const peer of dead) {
        if (reapIfDead(context, peer, { quick: true }) === "dead" && isKnownOnlyByCalls(peer)) endSession(store, peer);
      }
    })
  );
}
