import type { Context } from "../identity/context.ts";

/** Does `run` once the call's result has reached its caller, and never if it does not. */
export function afterDelivery(context: Context, run: () => void): void {
  context.afterReply.push({ run, [Symbol.dispose](): void {} });
}

/** Ends a call. Mail in its result is settled if that reached the caller, and is offered again if not. */
export function finishReply(context: Context, { delivered }: { delivered: boolean }): void {
  for (const step of context.afterReply.splice(0)) {
    using _ = step;
    if (delivered) step.run();
  }
}
