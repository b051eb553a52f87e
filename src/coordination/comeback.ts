import { isLongGone } from "../identity/liveness.ts";
import { forgetAbsence } from "../store/asks.ts";
import { ring } from "../store/doorbell.ts";
import { notify } from "../store/notices.ts";
import { peerById, registrationsOf } from "../store/peers.ts";
import { setAway } from "../store/rooms.ts";
import { saveSchedule, schedulesOf } from "../store/schedules.ts";
import type { Store } from "../store/store.ts";

/** Undoes what an agent's absence has set aside, such as its rooms and repeating schedules. Call it inside a write. */
export function welcomeBack(store: Store, peerId: number): void {
  forgetAbsence(store, peerId);
  const rooms = registrationsOf(store, peerId).filter(({ listed }) => listed)
    .flatMap((member) => setAway(store, member, false));
  if (rooms.length > 0) {
    const body = `Posts in ${rooms.join(", ")} were not kept for you while you were away. ` +
      "`c2c rooms history ROOM` shows them.";
    notify(store, peerId, { body, addressed: false, deferred: true });
  }
  for (const schedule of schedulesOf(store, peerId).filter(({ isSuspended }) => isSuspended)) {
    if ([schedule.ownerId, schedule.targetId].some((id) => isLongGone(peerById(store, id)))) continue;
    saveSchedule(store, { ...schedule, enabled: 1, isSuspended: 0 });
    ring(store, schedule.targetId);
  }
}
