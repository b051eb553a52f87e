import { collectUpstreamMail, doorbellOf } from "../broker/doorbell.ts";
import { type Peer, peerById } from "../broker/peers.ts";
import type { Store } from "../broker/store.ts";
import { basename } from "../paths.ts";
import { type Cue, cues, type WatchOptions } from "./watch.ts";

/** {@link cues} for one peer, each with the peer as it then stands. A `tick` repeats the last one without a query. */
export async function* watchInbox(
  store: Store,
  first: Peer,
  options: Omit<WatchOptions, "isDoorbell"> = {},
): AsyncGenerator<{ cue: Cue; peer: Peer }> {
  let peer = first;
  // By name, since the system may report the folder with its links resolved.
  const isDoorbell = (path: string): boolean => basename(path) === basename(doorbellOf(peer));
  for await (const cue of cues([first.brokerRoot], { ...options, isDoorbell })) {
    if (cue !== "tick") {
      store.format();
      collectUpstreamMail(store, first.id);
      peer = peerById(store, first.id, first.brokerRoot);
    }
    yield { cue, peer };
  }
}
