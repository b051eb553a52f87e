import type { Waker } from "../../delivery/client.ts";
import type { Context } from "../../identity/context.ts";
import { pidExists } from "../../platform/processes.ts";
import { type Peer, updatePeer } from "../../store/peers.ts";
import { hasNoStatus, stateOf } from "./state.ts";

// An `asyncRewake` hook that exits with this code starts a turn, with its stderr as the prompt.
// A `FileChanged` hook would need no waiting process, but takes over half a second longer to wake the session.
const EXIT_TO_WAKE = 2;
// Claude Code starts no turn for the ninth hook in a row that exits to wake it within about 2 s of its start.
// On a busy machine a slow wake does not always reset its count, so only a person's prompt resets this one.
const MOST_QUICK_WAKES = 6;
const AGE_OF_A_SLOW_WAKE_MS = 2500;

/** Wakes Claude Code by ending the background hook that this process is. */
export function rewakeWaker(context: Context, { pid }: Peer): Waker {
  const parent = Deno.ppid;
  const isBehindShell = pid !== null && pid !== parent;
  const quickWakes = (peer: Peer): number => stateOf(peer).quickWakes ?? 0;
  return {
    route: "hook",
    needs: { programs: isBehindShell },
    hasAgentGone: () => Deno.ppid !== parent || (isBehindShell && !pidExists(pid)),
    mayQueueWake: (peer) => hasNoStatus(peer, context.env),
    delayMs: (peer) => quickWakes(peer) < MOST_QUICK_WAKES ? 0 : AGE_OF_A_SLOW_WAKE_MS + 10 - performance.now(),
    beforeWake(peer) {
      const isQuick = performance.now() < AGE_OF_A_SLOW_WAKE_MS;
      updatePeer(context.store, peer.id, {
        clientState: JSON.stringify({ quickWakes: quickWakes(peer) + Number(isQuick) }),
      });
    },
    wake(pointer) {
      context.note(pointer);
      return Promise.resolve({ type: "exit", code: EXIT_TO_WAKE });
    },
  };
}
