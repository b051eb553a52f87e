import type { Context } from "../../identity/context.ts";
import { peerById } from "../../store/peers.ts";
import type { HookAdapter, Waker } from "../client.ts";

/** A waker that also notices, every second, the end of a turn that fired no hook. */
export function catchingUp(context: Context, waker: Waker, { catchUp }: Pick<HookAdapter, "catchUp">): Waker {
  return {
    ...waker,
    tick(peer): void {
      catchUp?.(context, peerById(context.store, peer.id));
      waker.tick?.(peer);
    },
  };
}
