import { mayRead, openPrivate, removeFile } from "../platform/files.ts";
import { messageOf, unlessMissing } from "../util/errors.ts";
import { otherRootsOf } from "./brokers.ts";
import { importInbox, isEmptyInbox } from "./compat/inbox_file.ts";
import { type Peer, peerById, registrationsOf } from "./peers.ts";
import { outdatePreparedAnswer } from "./prepared_answers.ts";
import type { Store } from "./store.ts";

/** The folder, beside a store, of the flags that tell a shell whether a session's tool hook has work to do. */
export const FLAGS_FOLDER = "flags";

// A doorbell is `[]` and blanks. The number of blanks cycles, since one of upstream's plugins compares sizes as well as
// times.
const LONGEST_DOORBELL = 18;

/** The file that changes whenever mail arrives for a peer. The agents of another machine share one. */
export function doorbellOf({ brokerRoot, sessionId, machineId }: Peer): string {
  return `${brokerRoot}/${machineId === null ? sessionId : `@${machineId}`}.inbox.json`;
}

/** Once the current write is committed, tells whatever watches for a peer's mail to look. */
export function ring(store: Store, peerId: number): void {
  // This comes before the commit, so that it cannot outdate an answer which already has the new mail.
  outdatePreparedAnswer(store, peerById(store, peerId));
  store.afterCommit(() => {
    try {
      const places = inEveryRoot(store, peerId);
      for (const peer of places) ringOne(store, peer);
      markPending(store, places[0]!);
    } catch (error) {
      store.warn(`The mail is stored, but its doorbell did not ring, so it may arrive late: ${messageOf(error)}`);
    }
  });
}

/** Removes a session's doorbells, but for one that upstream has written mail over. */
export function removeDoorbells(store: Store, peer: Peer): void {
  for (const { brokerRoot } of inEveryRoot(store, peer.id).filter(isReadable)) {
    const there = { ...peer, brokerRoot };
    if (!holdsUpstreamMail(there)) removeFile(doorbellOf(there));
  }
}

/** A peer once for each root of each of its brokers. Upstream's plugins work out for themselves which root to watch. */
function inEveryRoot(store: Store, peerId: number): Peer[] {
  return registrationsOf(store, peerId)
    .flatMap((peer) => [peer, ...otherRootsOf(store, peer.brokerId).map((brokerRoot) => ({ ...peer, brokerRoot }))]);
}

function holdsUpstreamMail(peer: Peer): boolean {
  return (unlessMissing(() => Deno.statSync(doorbellOf(peer)).size) ?? 0) > LONGEST_DOORBELL;
}

// A root outside the usual ones is unreadable from a process that was not told of it.
function isReadable(peer: Peer): boolean {
  return peer.brokerKind !== "sessions" || mayRead(peer.brokerRoot);
}

function ringOne(store: Store, peer: Peer): void {
  // The file is written in place, so that an inbox which upstream renames over it meanwhile is not touched.
  using file = openPrivate(doorbellOf(peer));
  const content = new Uint8Array(LONGEST_DOORBELL + 1);
  const size = file.readSync(content) ?? 0;
  if (size > LONGEST_DOORBELL || !isEmptyInbox(content.subarray(0, size))) {
    importInbox(store, peer, doorbellOf(peer));
    return ringOne(store, peer);
  }
  const nextSize = size < 2 || size === LONGEST_DOORBELL ? 2 : size + 1;
  file.seekSync(0, Deno.SeekMode.Start);
  file.writeSync(new TextEncoder().encode("[]".padEnd(Math.max(size, nextSize))));
  if (nextSize < size) file.truncateSync(nextSize);
}

/** Imports what an upstream c2c has written over a peer's doorbells. Otherwise it touches nothing. */
export function collectUpstreamMail(store: Store, peerId: number): void {
  if (inEveryRoot(store, peerId).filter(isReadable).some(holdsUpstreamMail)) ring(store, peerId);
}

/** Lets the session's per-tool hook start c2c. */
export function markPending(store: Store, peer: Peer): void {
  if (peer.nativeId) openPrivate(`${store.folder}/${FLAGS_FOLDER}/${peer.nativeId}`).close();
}

/** Stops the per-tool hook from starting c2c. Call it inside the write that found nothing to do. */
export function clearPending(store: Store, peer: Peer): void {
  if (peer.nativeId) removeFile(`${store.folder}/${FLAGS_FOLDER}/${peer.nativeId}`);
}
