// Sends each notice once, and takes it back if its cause has gone before it was read.
import { recordPreparedPrompt } from "../../delivery/turn/runner.ts";
import { ring } from "../../store/doorbell.ts";
import { endUnseen, isHanded } from "../../store/inbox.ts";
import { copiesOf, messageById } from "../../store/messages.ts";
import { notify } from "../../store/notices.ts";
import { now, type Store } from "../../store/store.ts";
import { forgetTold, saveTold, type ToldConflict, toldIn } from "../../store/told_conflicts.ts";

/** Something that one agent should know of, for as long as it lasts. */
export interface Concern extends Pick<ToldConflict, "peerId" | "subject"> {
  files: Pick<ToldConflict, "path" | "hunks" | "digest">[];
  /** The text of a notice about some of the files. */
  describe(paths: ReadonlySet<string>): string;
}

// A stash or a rebase makes a conflict go and come back unchanged, which is no news.
const SECONDS_TO_REMEMBER_WHAT_HAS_GONE = 600;

/** Brings the notices of a broker's agents in line with all their present concerns. */
export function reconcile(store: Store, brokerId: number, concerns: readonly Concern[]): void {
  store.write(() => {
    const before = toldIn(store, brokerId), unmatched = new Map(before.map((told) => [keyOf(told), told]));
    const standing = new Set(concerns.flatMap((concern) => tell(store, concern, { brokerId, unmatched })));
    const outdated = new Set(before.filter(({ goneAt }) => goneAt === null).map(({ messageId }) => messageId));
    const withdrawn = new Set([...outdated.difference(standing)].filter((id) => withdrawIfUnread(store, id)));
    for (const told of unmatched.values()) {
      const isOld = told.goneAt !== null && Math.abs(now() - told.goneAt) > SECONDS_TO_REMEMBER_WHAT_HAS_GONE;
      if (isOld || withdrawn.has(told.messageId)) forgetTold(store, told);
      else if (told.goneAt === null) saveTold(store, { ...told, goneAt: now() });
    }
  });
}

/** Sends what is new in a concern, removes its records from `unmatched`, and gives the ids of the notices that hold. */
function tell(
  store: Store,
  concern: Concern,
  { brokerId, unmatched }: { brokerId: number; unmatched: Map<string, ToldConflict> },
): string[] {
  const { peerId, subject } = concern, ids: string[] = [];
  const fresh = concern.files.filter((file) => {
    const key = keyOf({ peerId, subject, path: file.path }), told = unmatched.get(key);
    unmatched.delete(key);
    if (!told || file.hunks > told.hunks || (told.goneAt !== null && file.digest !== told.digest)) return true;
    if (told.goneAt !== null || told.digest !== file.digest) {
      saveTold(store, { ...told, digest: file.digest, goneAt: null });
    }
    ids.push(told.messageId);
    return false;
  });
  if (fresh.length === 0) return ids;
  const body = concern.describe(new Set(fresh.map(({ path }) => path)));
  const { messageId } = notify(store, peerId, { body, intent: "conflict" });
  for (const file of fresh) saveTold(store, { brokerId, peerId, subject, ...file, messageId, goneAt: null });
  return [...ids, messageId];
}

function withdrawIfUnread(store: Store, messageId: string): boolean {
  const message = messageById(store, messageId);
  if (!message) return false;
  for (const { peerId } of copiesOf(store, message)) recordPreparedPrompt(store, peerId);
  const unread = copiesOf(store, message).filter((copy) => copy.ending === null && !isHanded(copy));
  endUnseen(store, unread, "withdrawn");
  for (const { peerId } of unread) ring(store, peerId);
  return unread.length > 0;
}

function keyOf({ peerId, subject, path }: Pick<ToldConflict, "peerId" | "subject" | "path">): string {
  return `${peerId}\0${subject}\0${path}`;
}
