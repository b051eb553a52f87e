// The files through which a session and its repository's conflict watcher talk. A hook's shell can use them without
// starting any program. The watcher takes a ring by renaming it, and removes it once its notices are stored.
import { openPrivate, removeFile, statOf } from "../platform/files.ts";
import { unlessMissing } from "../util/errors.ts";
import { FLAGS_FOLDER } from "./doorbell.ts";
import type { Peer } from "./peers.ts";
import type { Store } from "./store.ts";

/** Why a session rings: a tool call may have `edited` files, its turn has `stopped`, or it only wants a `look`. */
export type RingKind = "edited" | "stopped" | "look";

/** The ending of the file that is there while a session is watched. It lists the contested names, one on a line. */
export const WATCHED = "watched";

const KINDS: readonly RingKind[] = ["edited", "stopped", "look"];
const TAKEN = "taken";

type Session = Pick<Peer, "nativeId" | "sessionId">;

/** What the names of a session's flags start with. */
export function flagNameOf({ nativeId, sessionId }: Session): string {
  return nativeId ?? sessionId;
}

function pathOf({ folder }: Store, session: Session, ending: string): string {
  return `${folder}/${FLAGS_FOLDER}/${flagNameOf(session)}.${ending}`;
}

/** Whether a file in the folder of flags is a ring. */
export function isRingFile(path: string): boolean {
  return KINDS.some((kind) => path.endsWith(`.${kind}`));
}

/** Asks the watcher to read a session's worktree again. */
export function ringWatcher(store: Store, session: Session, kind: RingKind): void {
  openPrivate(pathOf(store, session, kind)).close();
}

/** Takes a session's rings, and gives the time of each. A later ring is a new one. */
export function takeRings(store: Store, session: Session): { kind: RingKind; at: number }[] {
  return KINDS.flatMap((kind) => {
    const path = pathOf(store, session, kind), file = statOf(path);
    if (!file) return [];
    unlessMissing(() => Deno.renameSync(path, pathOf(store, session, TAKEN)));
    return [{ kind, at: file.mtime!.getTime() / 1000 }];
  });
}

/** Says that the rings which {@link takeRings} gave have been answered. */
export function answerRings(store: Store, session: Session): void {
  removeFile(pathOf(store, session, TAKEN));
}

/** When the oldest of a session's unanswered rings was made, in milliseconds since the epoch. */
export function unansweredSince(store: Store, session: Session): number | undefined {
  // The files are looked at in the order in which a ring passes through them, so that none slips past.
  const times = [...KINDS, TAKEN].flatMap((ending) => statOf(pathOf(store, session, ending))?.mtime?.getTime() ?? []);
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Marks a session as watched, with the names of the files in which an edit of its own could collide. */
export function markWatched(store: Store, session: Session, contested: readonly string[]): void {
  const path = pathOf(store, session, WATCHED), draft = `${path}.${crypto.randomUUID()}.tmp`;
  Deno.writeTextFileSync(draft, contested.map((name) => `${name}\n`).join(""), { createNew: true, mode: 0o600 });
  Deno.renameSync(draft, path);
}

/** Whether a session is watched, and if so whether any file is `contested`. */
export function watchStateOf(store: Store, session: Session): "contested" | "watched" | undefined {
  const file = statOf(pathOf(store, session, WATCHED));
  return file && (file.size > 0 ? "contested" : "watched");
}

/** Removes all of a session's flags for the watcher. */
export function removeWatchFlags(store: Store, session: Session): void {
  for (const ending of [WATCHED, ...KINDS, TAKEN]) removeFile(pathOf(store, session, ending));
}
