import type { Waker } from "../../delivery/client.ts";
import { paneWaker } from "../../delivery/pane/waker.ts";
import type { TurnEvent } from "../../delivery/turn/events.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import { approvalChange } from "../../delivery/turn/observe.ts";
import type { Context } from "../../identity/context.ts";
import type { Peer } from "../../store/peers.ts";
import { now } from "../../store/store.ts";
import type { Turn } from "../../store/turn_states.ts";
import { reader, refusalIn } from "./screen.ts";

// The Notification hook fires before the approval dialog is drawn.
const SECONDS_TO_DRAW_A_DIALOG = 3;

const SECONDS_BETWEEN_LOOKS_AT_A_TURN = 5;

/**
 * The waker of a Gemini CLI in a pane. It reads the screen for two things that fire no hook: that an approval dialog
 * has closed, and that the provider's refusal has opened a dialog, which keeps the turn from ending.
 */
export function wakerFor(context: Context, started: Peer): Waker | undefined {
  const pane = paneWaker(context, started, reader);
  if (!pane) return undefined;
  let look: Promise<void> | undefined, lookedAt = 0;
  /** The opening time of the last approval dialog that was seen to have closed. */
  let closed: number | undefined;
  let refusal: string | undefined;

  const lookAtPane = async ({ state, since, failure }: Turn): Promise<void> => {
    if (now() < since + SECONDS_TO_DRAW_A_DIALOG) return;
    if (state === "approval" && since !== closed && await pane.showsComposer()) closed = since;
    if (state !== "working" || failure || Math.abs(now() - lookedAt) < SECONDS_BETWEEN_LOOKS_AT_A_TURN) return;
    lookedAt = now();
    refusal = refusalIn(await pane.dialogScreen() ?? "");
  };

  return {
    ...pane,
    tick({ turn }): void {
      if (turn.state !== "working" || turn.failure) refusal = undefined;
      look ??= lookAtPane(turn).finally(() => look = undefined);
    },
    observe({ turn }): TurnEvent[] {
      if (refusal && turn.state === "working" && !turn.failure) {
        return [{ type: "fail", willRetry: true, ...failureFrom(refusal) }];
      }
      return turn.since === closed ? approvalChange(turn, false) : [];
    },
    async wake(pointer, peer) {
      await look;
      return await pane.wake(pointer, peer);
    },
  };
}
