import { workersOf } from "../../coordination/workers.ts";
import { needsWatcher, startWatcher } from "../../delivery/conflict_watch.ts";
import type { Context } from "../../identity/context.ts";
import { makePrivateFolder, removeFile } from "../../platform/files.ts";
import { watchForRemoval, watchForUpgrade } from "../../platform/upgrade.ts";
import { watchEvents } from "../../platform/watch.ts";
import { FLAGS_FOLDER } from "../../store/doorbell.ts";
import { StoreError, unlessOutage } from "../../store/store_errors.ts";
import { isRingFile } from "../../store/watch_flags.ts";
import { isWatcherAskedToLeave, takeWatcherLock, watcherReportFile } from "../../store/watchers.ts";
import { sha256Hex } from "../../util/hash.ts";
import { ConflictFinder } from "../conflicts/finder.ts";
import { scratchFolder } from "../conflicts/scratch.ts";
import { TodoWatch } from "./_todos.ts";
import { type Check, Watcher } from "./_watcher.ts";

/** Why a watcher stops. */
type Ending = "unneeded" | "dismissed" | "replaced";

/** Tells a broker's agents of their conflicts, for as long as they need that. A second watcher leaves at once. */
export async function runWatcher(context: Context): Promise<void> {
  const { store, broker } = context, isReplaced = watchForUpgrade();
  // The need is looked at with the lock free, since an agent that arrived while it was held has started no watcher.
  while (needsWatcher(store, broker.id, workersOf(store, broker.id))) {
    const ending = await watchWithLock(context, { brokerId: broker.id, isReplaced });
    if (ending === "replaced") startWatcher(broker.root);
    if (ending !== "unneeded") return;
  }
}

async function watchWithLock(
  context: Context,
  { brokerId, isReplaced }: { brokerId: number; isReplaced(): boolean },
): Promise<Ending | undefined> {
  const { store } = context, flags = `${store.folder}/${FLAGS_FOLDER}`, isRemoved = watchForRemoval();
  using lock = await takeWatcherLock(store, brokerId);
  if (!lock) return undefined;
  removeFile(watcherReportFile(store, brokerId));
  makePrivateFolder(flags);
  using cleanups = new DisposableStack();
  // The finder is made by the first check, so that whatever keeps it from working ends up in the report.
  let finder: ConflictFinder | undefined;
  const name = `watcher-${sha256Hex(store.folder).slice(0, 8)}-${brokerId}`;
  const check: Check = (request) =>
    (finder ??= cleanups.use(new ConflictFinder(scratchFolder(context, name)))).check(request);
  const watcher = cleanups.use(new Watcher(store, { brokerId, check }));
  const todos = new TodoWatch(context, brokerId);

  for await (const trigger of watchEvents([flags], { isDoorbell: isRingFile })) {
    if (isReplaced()) return "replaced";
    if (isRemoved() || isWatcherAskedToLeave(store, brokerId)) return "dismissed";
    try {
      if (await watcher.round(trigger)) {
        await todos.round(trigger);
        continue;
      }
      unlessOutage(() => watcher.withdrawNotices());
      return "unneeded";
    } catch (error) {
      if (!(error instanceof StoreError)) throw error; // A store that is locked or full may not be so in the next round.
    }
  }
}
