import { type CapturedTurn, closeTurn, openTurn } from "../../store/captured_turns.ts";
import type { Peer } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import { StoreError } from "../../store/store_errors.ts";
import type { HookAnswer, HookEvent, PromptOrigin } from "../client.ts";

// For sessions that have `captureTurns` on. It runs after the mail is dealt with, and its failure costs none.

const CAUSES: Record<PromptOrigin, CapturedTurn["cause"]> = {
  person: "person",
  pointer: "mail",
  notification: "client",
};

/** Keeps the start of a turn. Only a person's prompt is kept: any other may carry mail. */
export function captureStart(
  store: Store,
  peer: Peer,
  { origin, prompt }: { origin: PromptOrigin; prompt?: string },
): void {
  const turn = { cause: CAUSES[origin], prompt: origin === "person" ? prompt : undefined };
  warnOnFailure(store, () => openTurn(store, peer, turn));
}

/** Keeps the end of a turn. */
export function captureEnd(store: Store, peer: Peer, answer?: string): void {
  warnOnFailure(store, () => closeTurn(store, peer, answer));
}

/** Keeps what a hook's event says of a turn. */
export function captureEvent(store: Store, peer: Peer, { event, told }: { event: HookEvent; told: HookAnswer }): void {
  if (event.type === "prompt" && !told.isStalePointer) captureStart(store, peer, event);
  if (event.type === "abort" || event.type === "end") captureEnd(store, peer);
  if (event.type !== "stop") return;
  captureEnd(store, peer, event.answer);
  if (told.text) captureStart(store, peer, { origin: "pointer" }); // Mail keeps it going, to another answer.
}

function warnOnFailure(store: Store, work: () => void): void {
  try {
    work();
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    store.warn(`The turn was not captured: ${error.message}`);
  }
}
