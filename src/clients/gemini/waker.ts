import type { Waker } from "../../delivery/client.ts";
import { paneWaker } from "../../delivery/pane/waker.ts";
import type { Context } from "../../identity/context.ts";
import { type Peer, peerById, updatePeer } from "../../store/peers.ts";
import { now } from "../../store/store.ts";
import { unlessOutage } from "../../store/store_errors.ts";
import { reader } from "./screen.ts";
import { activityOf, stateOf } from "./state.ts";
import { cutShortAt } from "./transcript.ts";

// The hook comes before its dialog is drawn.
const SECONDS_TO_DRAW_A_DIALOG = 3;

/** The waker of a Gemini CLI in a pane. Esc and a declined dialog fire no hook, so its transcript tells of those. */
export function wakerFor(context: Context, started: Peer): Waker | undefined {
  const { store } = context, pane = paneWaker(context, started, reader);
  if (!pane) return undefined;
  let look: Promise<void> | undefined, answered: number | undefined;

  /** Nor does an approval fire one, and the tool may then run for long. */
  const noticeApproval = async (askedAt: number): Promise<void> => {
    if (!await pane.showsComposer()) return;
    unlessOutage(() =>
      store.write(() => {
        const peer = peerById(store, started.id), state = stateOf(peer);
        if (state.askedAt === askedAt && activityOf(peer) !== "idle") {
          updatePeer(store, peer.id, { clientState: JSON.stringify({ ...state, askedAt: undefined }) });
        }
        answered = askedAt;
      })
    );
  };

  return {
    ...pane,
    tick(peer): void {
      const { askedAt } = stateOf(peer);
      if (askedAt !== undefined && askedAt !== answered && now() > askedAt + SECONDS_TO_DRAW_A_DIALOG) {
        look ??= noticeApproval(askedAt).finally(() => look = undefined);
      }
    },
    hasTurnEnded: (peer) => (cutShortAt(stateOf(peer).transcript) ?? 0) > peer.lastActiveAt,
    async wake(pointer, peer) {
      await look;
      return await pane.wake(pointer, peer);
    },
  };
}
