import type { Waker } from "../../delivery/client.ts";
import { paneWaker } from "../../delivery/pane/waker.ts";
import { approvalChange } from "../../delivery/turn/observe.ts";
import type { Context } from "../../identity/context.ts";
import type { Peer } from "../../store/peers.ts";
import { now } from "../../store/store.ts";
import { reader } from "./screen.ts";

// The Notification hook fires before the approval dialog is drawn.
const SECONDS_TO_DRAW_A_DIALOG = 3;

/** The waker of a Gemini CLI in a pane. Giving approval fires no hook, so it looks for the composer to come back. */
export function wakerFor(context: Context, started: Peer): Waker | undefined {
  const pane = paneWaker(context, started, reader);
  if (!pane) return undefined;
  let look: Promise<void> | undefined;
  /** The opening time of the last dialog that was seen to have closed. */
  let closed: number | undefined;

  return {
    ...pane,
    tick({ turn: { state, since } }): void {
      if (state !== "approval" || since === closed || now() < since + SECONDS_TO_DRAW_A_DIALOG) return;
      look ??= pane.showsComposer().then((isBack) => void (isBack && (closed = since))).finally(() => look = undefined);
    },
    observe: ({ turn }) => turn.since === closed ? approvalChange(turn, false) : [],
    async wake(pointer, peer) {
      await look;
      return await pane.wake(pointer, peer);
    },
  };
}
