import { type CapturedTurn, closeTurn, openTurn } from "../../store/captured_turns.ts";
import type { Peer } from "../../store/peers.ts";
import { settingsFor } from "../../store/settings.ts";
import { Store } from "../../store/store.ts";
import { StoreError } from "../../store/store_errors.ts";
import type { Effect, PromptOrigin } from "./events.ts";

const CAUSES: Record<PromptOrigin, CapturedTurn["cause"]> = {
  person: "person",
  pointer: "mail",
  notification: "client",
};

/** Keeps the start or the end of a turn, where `captureTurns` is on. It follows the commit, so a failure costs no mail. */
export function capture(
  store: Store,
  peer: Peer,
  effect: Extract<Effect, { type: "captureStart" | "captureEnd" }>,
): void {
  if (!settingsFor(store, peer.id).captureTurns) return;
  store.afterCommit(() => {
    try {
      if (effect.type === "captureEnd") return closeTurn(store, peer, effect.answer);
      // Only a person's prompt is kept, since other prompts may carry mail.
      const prompt = effect.origin === "person" ? effect.prompt : undefined;
      openTurn(store, peer, { cause: CAUSES[effect.origin], prompt });
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      store.warn(`The turn was not captured: ${error.message}`);
    }
  });
}
