import { StoreOutage } from "../../store/store_errors.ts";
import { sleep } from "../../util/wait.ts";

const RETRY_MS = 1000;

/** Tries `action` for as long as the store is locked or its disk is full, unless it has become pointless. */
export async function retryWhileUnavailable<Result>(
  action: () => Result | Promise<Result>,
  isPointless: () => boolean,
): Promise<Result> {
  for (;;) {
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof StoreOutage)) throw error;
      await sleep(RETRY_MS);
      if (isPointless()) throw error;
    }
  }
}
