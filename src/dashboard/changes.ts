import type { Source } from "../operations/dashboard/source.ts";
import { UserError } from "../util/errors.ts";
import { sleep } from "../util/wait.ts";

const TICK_MS = 3000;

/**
 * Sends a `change` at once and after anything was stored or went wrong, and between those a `tick` now and then: an
 * agent may die, or stop at a dialog, with nothing written. A page that hears neither knows that it is stale.
 */
export async function tellOfChanges(source: Source, socket: WebSocket): Promise<void> {
  const isOpen = (): boolean => socket.readyState === WebSocket.OPEN;
  let last: unknown, toldAt = 0;
  for (; isOpen(); await sleep(source.lookEveryMs)) {
    const revision = await source.answer({ name: "revision", input: {} }).catch((error) => {
      if (error instanceof UserError) return error.message;
      throw error;
    });
    if (revision === last && performance.now() < toldAt + TICK_MS) continue;
    if (isOpen()) socket.send(JSON.stringify({ type: revision === last ? "tick" : "change", time: Date.now() }));
    [last, toldAt] = [revision, performance.now()];
  }
}
