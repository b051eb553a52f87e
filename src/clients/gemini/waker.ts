import type { Peer } from "../../broker/peers.ts";
import type { Waker } from "../../delivery/client.ts";
import { paneWaker } from "../../delivery/pane/waker.ts";
import type { Context } from "../../identity/context.ts";
import { reader } from "./screen.ts";
import { cutShortAt } from "./transcript.ts";

/** The waker of a Gemini CLI in a pane. Esc and a declined dialog fire no hook, so its transcript tells of those. */
export function wakerFor(context: Context, peer: Peer): Waker | undefined {
  const waker = paneWaker(context, peer, reader);
  const hasTurnEnded = ({ clientState, lastActiveAt }: Peer): boolean =>
    (cutShortAt(JSON.parse(clientState ?? "{}").transcript) ?? 0) > lastActiveAt;
  return waker && { ...waker, hasTurnEnded };
}
