import type { Waker } from "../../delivery/client.ts";
import { paneWaker } from "../../delivery/pane/waker.ts";
import type { Context } from "../../identity/context.ts";
import type { Peer } from "../../store/peers.ts";
import { reader } from "./screen.ts";
import { portServedBy } from "./servers.ts";
import { mayType, stateOf } from "./state.ts";
import { logShowsTurn } from "./wire.ts";

/**
 * The waker of a Kimi session. It posts only to the server that runs the session, since any other server would fork the
 * session.
 */
export async function wakerFor(context: Context, peer: Peer): Promise<Waker | undefined> {
  const port = portServedBy(context.env, peer.pid);
  const waker = port !== undefined
    ? await (await import("./rest.ts")).restWaker(context.env, port)
    : (stateOf(peer).mayType ?? mayType(context.env))
    ? paneWaker(context, peer, reader)
    : undefined;
  if (!waker) return undefined;
  const isHoldingBack = (peer: Peer): boolean => logShowsTurn(peer) || Boolean(waker.isHoldingBack?.(peer));
  return { ...waker, isHoldingBack };
}
