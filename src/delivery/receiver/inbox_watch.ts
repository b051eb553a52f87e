import { watchForRemoval } from "../../platform/upgrade.ts";
import { type WatchEvent, watchEvents, type WatchOptions } from "../../platform/watch.ts";
import { collectUpstreamMail, doorbellOf } from "../../store/doorbell.ts";
import { forgetSettledEphemerals } from "../../store/ephemeral.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import { now, type Store } from "../../store/store.ts";
import { unlessOutage } from "../../store/store_errors.ts";
import { sameAlias } from "../../util/names.ts";
import { basename } from "../../util/paths.ts";
import { runTimers } from "../timers.ts";
import { isReceiverDismissed } from "./dismissal.ts";

/** {@link watchInbox} for whatever wakes a session. It ends when c2c is uninstalled from that session, or deleted. */
export async function* watchAsReceiver(
  store: Store,
  first: Peer,
  options: Pick<WatchOptions, "signal">,
): AsyncGenerator<{ trigger: WatchEvent; peer: Peer }> {
  const isRemoved = watchForRemoval();
  for await (const look of watchInbox(store, first, options)) {
    if (isRemoved() || (look.trigger !== "tick" && isReceiverDismissed(store, look.peer))) return;
    yield look;
  }
}

/** {@link watchEvents} for one peer, each event with the peer's current record. A `tick` reuses the previous record. */
export async function* watchInbox(
  store: Store,
  first: Peer,
  options: Omit<WatchOptions, "isDoorbell" | "only"> = {},
): AsyncGenerator<{ trigger: WatchEvent; peer: Peer }> {
  let peer = first;
  // Only file names are compared, since the system may report the folder with its links resolved. A Mac reports
  // the name in the case that the file was made with.
  const isDoorbell = (path: string): boolean => sameAlias(basename(path), basename(doorbellOf(peer)));
  let dueAt = Infinity;
  const sweep = (): void => unlessOutage(() => forgetSettledEphemerals(store));
  sweep();
  for await (const given of watchEvents([first.brokerRoot], { ...options, isDoorbell, only: doorbellOf(first) })) {
    const trigger = given === "tick" && now() >= dueAt ? "slow" : given;
    if (trigger !== "tick") {
      store.format();
      collectUpstreamMail(store, first.id);
      if (given === "slow") sweep();
      dueAt = await runTimers(store);
      peer = peerById(store, first.id, first.brokerRoot);
    }
    yield { trigger, peer };
  }
}
