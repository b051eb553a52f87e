import type { Waker, WakeResult } from "../../delivery/client.ts";
import { paneWaker } from "../../delivery/pane/waker.ts";
import type { Context } from "../../identity/context.ts";
import { holdProgram } from "../../platform/held_program.ts";
import { pidExists } from "../../platform/processes.ts";
import { type Peer, peerById, updatePeer } from "../../store/peers.ts";
import { now, type Store } from "../../store/store.ts";
import { unlessOutage } from "../../store/store_errors.ts";
import { messageOf } from "../../util/errors.ts";
import { AppServer, AppServerError, type Thread } from "./app_server.ts";
import { daemonPid, daemonSocket, threadLock, watchLock, writtenAt } from "./folder.ts";
import { reader } from "./screen.ts";
import { POLLED_QUEUE, stateOf, type ThreadState } from "./state.ts";
import { guessTerminal } from "./terminal.ts";
import { endsWithTurn } from "./transcript.ts";
import { isQueueHelp } from "./version.ts";

// Esc means stop, and the person may be writing their next prompt.
const SECONDS_OF_PEACE_AFTER_ESC = 60;
// The daemon unloads an idle thread 60 s after its terminal has left. One that outlasts this has a terminal.
const SECONDS_TO_UNLOAD = 70;
const RETRY_MS = 5000;

/** The waker of a thread that Codex's hooks or its daemon have reported. */
export async function wakerFor(context: Context, peer: Peer): Promise<Waker | undefined> {
  if (peer.pid === null || peer.nativeId === null) return undefined;
  // Not by its command line: running `ps` would leave each receiver 3 MB larger.
  if (peer.pid === daemonPid(context.env)) return await daemonWaker(context, peer);
  const program = context.processes.get(peer.pid)?.words[0] ?? "";
  return await commandWaker(context, { peer, program: /^\/.*\/codex$/.test(program) ? program : "codex" }) ??
    typingWaker(context, peer);
}

/** For a Codex that is too old to have a queue. */
function typingWaker(context: Context, peer: Peer): Waker | undefined {
  const waker = paneWaker(context, peer, reader);
  return waker && { ...waker, hasTurnEnded: (peer) => endsWithTurn(stateOf(peer).transcript) };
}

/** Wakes whichever thread a peer has, through the queue of the server that has it loaded. */
export function queueWaker(store: Store, server: AppServer): Pick<Waker, "isHoldingBack" | "wake"> {
  return {
    isHoldingBack: (peer) => now() < (stateOf(peer).pausedAt ?? 0) + SECONDS_OF_PEACE_AFTER_ESC,
    wake: (pointer, peer) =>
      reporting(store, peer, async () => {
        const threadId = peer.nativeId;
        const { data } = await server.request<{ data: { input: { text?: string }[] }[] }>("thread/queue/list", {
          threadId,
        });
        const pointers = data.filter(({ input }) => input.length === 1 && input[0]!.text === pointer);
        const isPaused = stateOf(peer).pausedAt !== undefined;
        if (isPaused && pointers.length < data.length) {
          return "Esc has paused its queue, and what else is in that is not c2c's to start: type a prompt there";
        }
        if (pointers.length === 0) {
          const input = [{ type: "text", text: pointer }];
          await server.request("thread/queue/add", { threadId, input, clientUserMessageId: crypto.randomUUID() });
        }
        if (isPaused) await server.request("thread/queue/start", { threadId });
      }),
  };
}

async function daemonWaker({ store, env }: Context, first: Peer): Promise<Waker> {
  const threadId = first.nativeId!;
  const server = await AppServer.connect({ socket: daemonSocket(env) });
  let status: Thread["status"]["type"] | undefined;
  server.onStatus = (id, changed) => {
    if (id !== threadId) return;
    status = changed.type;
    noteApproval(store, first, changed);
  };
  const read = await server.thread(threadId);
  if (status === undefined) server.onStatus(threadId, read.status);

  const queue = queueWaker(store, server);
  let isTerminalOpen = guessTerminal(env, writtenAt(threadLock(env, threadId)) ?? 0);
  let unattendedSince: number | undefined;
  const hasAgentGone = (): boolean => !server.isOpen || status === "notLoaded";
  /** A thread runs queued turns for a while after its terminal has gone, where nobody would see them. */
  function watchTerminal(peer: Peer): void {
    if (hasAgentGone()) return;
    if (isTerminalOpen?.() === false) {
      noteObstacle(store, peer, "its terminal seems to have closed; the mail waits for `codex resume`");
      [isTerminalOpen, unattendedSince] = [undefined, now()];
    } else if (unattendedSince !== undefined) {
      if (status === "active") unattendedSince = now();
      // A prompt clears the note, and shows that somebody is there after all.
      if (stateOf(peerById(store, peer.id)).obstacle && now() < unattendedSince + SECONDS_TO_UNLOAD) return;
      noteObstacle(store, peer, undefined);
      [isTerminalOpen, unattendedSince] = [guessTerminal(env, Date.now()), undefined];
    }
  }
  return {
    route: "Codex's queue, through its daemon",
    tick: watchTerminal,
    hasAgentGone,
    hasTurnEnded: () => status !== "active",
    isHoldingBack: (peer) => unattendedSince !== undefined || queue.isHoldingBack!(peer),
    wake: queue.wake,
  };
}

/** For a Codex that serves its thread itself, and listens nowhere. */
async function commandWaker(
  { store, env }: Context,
  { peer, program }: { peer: Peer; program: string },
): Promise<Waker | undefined> {
  const queue = holdProgram([program, "queue"]);
  if (!isQueueHelp((await queue(["--help"])).output)) return undefined;
  let watched: { threadId: string; isLoaded: () => boolean } | undefined;
  function hasLock({ nativeId }: Peer): boolean {
    const threadId = nativeId!; // Another one after /clear.
    if (watched?.threadId !== threadId) watched = { threadId, isLoaded: watchLock(threadLock(env, threadId)) };
    return watched.isLoaded();
  }
  const showsLock = hasLock(peer);
  return {
    route: POLLED_QUEUE,
    needs: { programs: !showsLock },
    hasAgentGone: (peer) => showsLock ? !hasLock(peer) : !pidExists(peer.pid!),
    hasTurnEnded: (peer) => endsWithTurn(stateOf(peer).transcript),
    // Nothing but a prompt ends the pause, and that prompt brings the mail.
    isHoldingBack: (peer) => stateOf(peer).pausedAt !== undefined,
    wake: (pointer, peer) =>
      reporting(store, peer, async () => {
        const { code, output } = await queue(["--thread", peer.nativeId!, "--message", pointer]);
        return code === 0 ? undefined : `\`codex queue\` failed: ${output.split("\n").at(-1)}`;
      }),
  };
}

/** Makes an attempt that gives what was in its way, if anything, and lets senders know of that. */
async function reporting(store: Store, peer: Peer, attempt: () => Promise<string | undefined>): Promise<WakeResult> {
  const obstacle = await attempt().catch((error) => {
    if (error instanceof AppServerError) return messageOf(error);
    throw error;
  });
  noteObstacle(store, peer, obstacle);
  return obstacle === undefined ? { type: "sent" } : { type: "retry", afterMs: RETRY_MS };
}

/** Lets `list` know whether a thread with this status waits for approval. */
export function noteApproval(store: Store, peer: Peer, { activeFlags }: Thread["status"]): void {
  unlessOutage(() => note(store, peer, "isAsking", activeFlags?.includes("waitingOnApproval") || undefined));
}

function noteObstacle(store: Store, peer: Peer, obstacle: string | undefined): void {
  note(store, peer, "obstacle", obstacle);
}

function note<Key extends keyof ThreadState>(store: Store, { id }: Peer, key: Key, value: ThreadState[Key]): void {
  if (stateOf(peerById(store, id))[key] === value) return;
  store.write(() => {
    updatePeer(store, id, { clientState: JSON.stringify({ ...stateOf(peerById(store, id)), [key]: value }) });
  });
}
