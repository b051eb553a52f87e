import { watchParent } from "../../platform/upgrade.ts";
import { watchEvents } from "../../platform/watch.ts";
import * as v from "../../util/schema.ts";
import { count, flag } from "../fields.ts";
import { operation, perform } from "../operation.ts";
import { findRoom, isRemoteRoom, type postRow, ROOM_FIELDS } from "./access.ts";
import { roomHistory } from "./posting.ts";

// A post that has no recipient rings no doorbell.
const TICK_MS = 500;
const ALL = 999_999_999;

/** A room's latest posts, then each new one. It joins nothing and marks nothing read. */
export const tailRoom = operation({
  name: "tail_room",
  description: "The latest posts of a room, and those that follow.",
  input: v.object({
    room_id: ROOM_FIELDS.room_id,
    limit: count("How many earlier posts", 10),
    follow: flag("Go on until the process that started this one ends"),
  }),
  async *run(call, { room_id, limit, follow }): AsyncGenerator<ReturnType<typeof postRow>> {
    const isOrphan = watchParent();
    if (!findRoom(call, room_id) && !isRemoteRoom(room_id)) {
      call.note(`There is no room "${room_id}" yet: \`c2c rooms\` lists them`);
    }
    const earlier = perform(call, roomHistory, { room_id, limit: Math.max(limit, 1) });
    let since = earlier.at(-1)?.ts ?? 0;
    if (limit > 0) yield* earlier;
    if (!follow) return;
    const isDoorbell = (path: string): boolean => path.endsWith(".inbox.json");
    for await (const _ of watchEvents([call.broker.root], { isDoorbell, tickMs: TICK_MS })) {
      if (isOrphan()) return;
      const posts = perform(call, roomHistory, { room_id, since, limit: ALL }).filter(({ ts }) => ts > since);
      since = posts.at(-1)?.ts ?? since;
      yield* posts;
    }
  },
});
