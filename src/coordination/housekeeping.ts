// Tidies up after agents that are long gone, so that they cost nothing. Their direct mail, asks and history stay.
import { GRACE_SECONDS } from "../identity/liveness.ts";
import { clearPending, removeDoorbells } from "../store/doorbell.ts";
import { markDormant, untidiedSessions } from "../store/dormancy.ts";
import { expireRoomPosts } from "../store/inbox.ts";
import { removeFreeLocks } from "../store/locks.ts";
import { aliasOwner, registrationsOf } from "../store/peers.ts";
import { discardPreparedAnswer } from "../store/prepared_answers.ts";
import { setAway } from "../store/rooms.ts";
import { deleteAbandonedSchedules } from "../store/schedules.ts";
import { now, type Store } from "../store/store.ts";
import { removeWatchFlags } from "../store/watch_flags.ts";

// A step takes some tens of milliseconds, since a hook may be the one that does it.
const SESSIONS_PER_STEP = 40;
const POSTS_PER_STEP = 5000;
const SECONDS_TO_KEEP_A_STOPPED_SCHEDULE = 30 * 24 * 3600;

/** Does one small step of the work that is due. */
export function tidyUp(store: Store): void {
  store.write(() => {
    let posts = POSTS_PER_STEP;
    for (const id of untidiedSessions(store, { endedBy: now() - GRACE_SECONDS, limit: SESSIONS_PER_STEP })) {
      if ((posts -= expireRoomPosts(store, id, posts)) === 0) break;
      const registrations = registrationsOf(store, id), home = registrations[0]!;
      for (const member of registrations) {
        if ((aliasOwner(store, member.brokerId, member.alias)?.id ?? id) === id) setAway(store, member, true);
      }
      removeDoorbells(store, home);
      clearPending(store, home);
      removeWatchFlags(store, home);
      discardPreparedAnswer(store, home);
      removeFreeLocks(store, id);
      markDormant(store, id);
    }
    deleteAbandonedSchedules(store, now() - SECONDS_TO_KEEP_A_STOPPED_SCHEDULE);
  });
}
