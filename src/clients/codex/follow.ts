// How a receiver learns that its terminal has opened another thread, which fires no hook until its first prompt.
import { followTerminal } from "../../delivery/arrival.ts";
import type { Context } from "../../identity/context.ts";
import { holdProgram } from "../../platform/held_program.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import { sleep } from "../../util/wait.ts";
import { type AppServer, isConversation } from "./app_server.ts";
import { loadedAt, locksFolder, writtenAt } from "./folder.ts";
import type { ThreadState } from "./state.ts";
import { agentsIn, predecessorAmong, sharingTerminal } from "./succession.ts";
import { originatorOf } from "./transcript.ts";

// Linux may lack lsof, and macOS has no /proc.
const LIST_OPEN_FILES = 'if [ -d "/proc/$0/fd" ]; then readlink "/proc/$0/fd/"*; else lsof -nPw -Fn -p "$0"; fi';
// A thread's transcript, which tells a side chat from a conversation, is opened just after its lock.
const TRANSCRIPT_DELAY_MS = 300;

/** Runs checks of where a terminal has gone, one at a time. No wake is to be sent while one is under way. */
export class Follower {
  #pending = 0;
  #last: Promise<unknown> = Promise.resolve();

  get isBusy(): boolean {
    return this.#pending > 0;
  }

  /** Queues a check. If it fails, the thread's first hook still reports the change. */
  check(action: () => Promise<void>): void {
    this.#pending++;
    this.#last = this.#last.then(action).catch(() => {}).finally(() => this.#pending--);
  }
}

/** Moves a peer to a thread that the daemon has just loaded, if the peer's own terminal has opened it. */
export async function followOnDaemon(
  context: Context,
  { server, peerId, threadId }: { server: AppServer; peerId: number; threadId: string },
): Promise<void> {
  const { store, env } = context, peer = peerById(store, peerId);
  if (loadedAt(env, threadId) <= loadedAt(env, peer.nativeId!)) return;
  if (!isConversation(await server.thread(threadId))) return;
  const neighbours = await sharingTerminal(server, threadId, agentsIn(store, peer));
  if (predecessorAmong(context, neighbours, { threadId })?.id === peerId) {
    followTerminal(store, peer, { nativeId: threadId });
  }
}

/**
 * Follows a terminal that serves its own threads, by the thread locks that its process has open. Call it while programs
 * may be run, and call what it gives every second.
 */
export function watchEmbedded(context: Context, { id, pid }: Peer, follower: Follower): () => void {
  const { store, env } = context;
  const listOpenFiles = holdProgram(["/bin/sh", "-c", LIST_OPEN_FILES, `${pid}`]);
  async function follow(): Promise<void> {
    await sleep(TRANSCRIPT_DELAY_MS);
    const paths = (await listOpenFiles([])).output.split("\n").map((line) => line.replace(/^n/, ""));
    const peer = peerById(store, id);
    const threads = paths.flatMap((path) => /\/thread-writer-locks\/([\w-]+)\.lock$/.exec(path)?.[1] ?? [])
      .filter((threadId) => loadedAt(env, threadId) > loadedAt(env, peer.nativeId!))
      .sort((a, b) => loadedAt(env, b) - loadedAt(env, a))
      .map((threadId) => ({ threadId, transcript: paths.find((path) => path.endsWith(`-${threadId}.jsonl`)) }));
    const next = threads.find(({ threadId, transcript }) =>
      !originatorOf(transcript) && predecessorAmong(context, agentsIn(store, peer), { threadId })?.id === id
    );
    if (!next) return;
    const state: ThreadState = { isBlank: !next.transcript };
    followTerminal(store, peer, { nativeId: next.threadId, clientState: JSON.stringify(state) });
  }
  let seenChangeAt: number | undefined;
  return () => {
    const changedAt = writtenAt(locksFolder(env));
    if (changedAt !== seenChangeAt) follower.check(follow);
    seenChangeAt = changedAt;
  };
}
