import type { Source } from "../operations/dashboard/source.ts";
import { UserError } from "../util/errors.ts";
import { sleep } from "../util/wait.ts";

const TICK_MS = 3000;

/**
 * Gives a `change` at once and after anything was stored or went wrong, and between those a `tick` now and then: an
 * agent may die, or stop at a dialog, with nothing written.
 */
export async function* changesOf(source: Source, isWanted: () => boolean): AsyncGenerator<"change" | "tick"> {
  let last: unknown, toldAt = 0;
  for (; isWanted(); await sleep(source.lookEveryMs)) {
    const revision = await source.answer({ name: "revision", input: {} }).catch((error) => {
      if (error instanceof UserError) return error.message;
      throw error;
    });
    if (revision === last && performance.now() < toldAt + TICK_MS) continue;
    yield revision === last ? "tick" : "change";
    [last, toldAt] = [revision, performance.now()];
  }
}
