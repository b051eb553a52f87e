import type { Client, Waker, WakeResult } from "../../delivery/client.ts";
import { paneWaker } from "../../delivery/pane/waker.ts";
import { firstDue } from "../../delivery/policy/due.ts";
import type { TurnEvent } from "../../delivery/turn/events.ts";
import { approvalChange } from "../../delivery/turn/observe.ts";
import { reportEvent } from "../../delivery/turn/runner.ts";
import type { Context } from "../../identity/context.ts";
import { holdProgram } from "../../platform/held_program.ts";
import { pidExists, programPathsOf } from "../../platform/processes.ts";
import { history, newestUnreadAt } from "../../store/inbox.ts";
import type { Peer } from "../../store/peers.ts";
import { now, type Store } from "../../store/store.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { messageOf } from "../../util/errors.ts";
import { preparedHook } from "./answers.ts";
import { AppServer, AppServerError, type Thread } from "./app_server.ts";
import { daemonPid, daemonSocket, isEmbedded, loadedAt, threadLock, watchLock } from "./folder.ts";
import { Follower, followOnDaemon, watchEmbedded } from "./follow.ts";
import { reader } from "./screen.ts";
import { obstacleOf, stateOf } from "./state.ts";
import { guessTerminal } from "./terminal.ts";
import { isQueueHelp } from "./version.ts";

// The daemon unloads an idle thread 60 s after its terminal has left. A thread that stays loaded for longer still has a
// terminal.
const SECONDS_TO_UNLOAD = 70;
// Mail that comes this soon after other mail is part of a burst.
const BURST_GAP_SECONDS = 1.5;
const LONGEST_BURST_SECONDS = 15;
// A prompt's hook may run before the server calls the thread active.
const SECONDS_FOR_THE_STATUS_TO_FOLLOW = 5;
const RETRY_MS = 5000;

/** The waker of a thread that Codex's hooks or its daemon have reported. */
export async function wakerFor(context: Context<Client>, peer: Peer): Promise<Waker | undefined> {
  if (peer.pid === null || peer.nativeId === null) return undefined;
  // The daemon is recognised by its pid, since running `ps` would leave each receiver 3 MB larger.
  if (peer.pid === daemonPid(context.env)) return await daemonWaker(context, peer);
  const process = context.processes.get(peer.pid);
  const program = process && programPathsOf(process).find((path) => /^\/.*\/codex$/.test(path));
  return await commandWaker(context, { peer, program: program ?? "codex" }) ??
    paneWaker(context, peer, reader); // For a Codex that is too old to have a queue.
}

/** Wakes whichever thread a peer has, through the queue of the server that has it loaded. */
export function queueWaker(
  context: Context<Client>,
  server: AppServer,
): Pick<Waker, "preparedHook" | "isHoldingBack" | "wake"> {
  return {
    preparedHook: preparedHook(context),
    isHoldingBack: (peer) => isInBurst(context.store, peer),
    wake: (pointer, peer) =>
      attempt(async () => {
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

async function daemonWaker(context: Context<Client>, first: Peer): Promise<Waker> {
  const { store, env } = context;
  const server = await AppServer.connect({ socket: daemonSocket(env) });
  const statuses = new Map<string, Thread["status"]>(), follower = new Follower();
  const statusOf = (peer: Peer): Thread["status"] | undefined => statuses.get(peer.nativeId!);
  server.onStatus = (threadId, status) => {
    const isNew = status.type !== "notLoaded" && (statuses.get(threadId)?.type ?? "notLoaded") === "notLoaded";
    statuses.set(threadId, status);
    if (isNew) follower.check(() => followOnDaemon(context, { server, peerId: first.id, threadId }));
  };
  const read = await server.thread(first.nativeId!);
  if (!statusOf(first)) statuses.set(read.id, read.status);

  const queue = queueWaker(context, server);
  let isTerminalOpen = guessTerminal(env, loadedAt(env, read.id));
  let unattendedSince: number | undefined, lastTurnAt: number | undefined;
  const hasAgentGone = (peer: Peer): boolean => !server.isOpen || statusOf(peer)?.type === "notLoaded";
  /** A thread runs queued turns for a while after its terminal has gone, where nobody would see them. */
  function watchTerminal(peer: Peer): void {
    if (hasAgentGone(peer)) return;
    for (const [threadId, { type }] of statuses) if (type === "notLoaded") statuses.delete(threadId);
    if (isTerminalOpen?.() === false) {
      const reason = "its terminal seems to have closed; the mail waits for `codex resume`";
      reportEvent(store, peer.id, { type: "obstacle", reason });
      [isTerminalOpen, unattendedSince, lastTurnAt] = [undefined, now(), peer.turn.startedAt];
    } else if (unattendedSince !== undefined) {
      if (statusOf(peer)?.type === "active") unattendedSince = now();
      // A new turn shows that somebody is there after all.
      if (peer.turn.startedAt === lastTurnAt && now() < unattendedSince + SECONDS_TO_UNLOAD) return;
      reportEvent(store, peer.id, { type: "obstacle" });
      [isTerminalOpen, unattendedSince] = [guessTerminal(env, Date.now()), undefined];
    }
  }
  return {
    route: "daemon_queue",
    tick: watchTerminal,
    hasAgentGone,
    observe: (peer) => eventsIn(statusOf(peer), peer),
    isHoldingBack: (peer) => follower.isBusy || unattendedSince !== undefined || queue.isHoldingBack!(peer),
    preparedHook: queue.preparedHook,
    wake: queue.wake,
  };
}

/** Wakes through `codex queue`, for a Codex that serves its thread itself and has no socket. */
async function commandWaker(
  context: Context<Client>,
  { peer, program }: { peer: Peer; program: string },
): Promise<Waker | undefined> {
  const { store, env } = context;
  const queue = holdProgram([program, "queue"]);
  if (!isQueueHelp((await queue(["--help"])).output)) return undefined;
  let watched: { threadId: string; isLoaded: () => boolean } | undefined;
  function hasLock({ nativeId }: Peer): boolean {
    const threadId = nativeId!; // The id changes after /clear.
    if (watched?.threadId !== threadId) watched = { threadId, isLoaded: watchLock(threadLock(env, threadId)) };
    return watched.isLoaded();
  }
  const showsLock = hasLock(peer), process = context.processes.get(peer.pid!), follower = new Follower();
  return {
    route: "polled_queue",
    preparedHook: preparedHook(context),
    tick: showsLock && process && isEmbedded(process) ? watchEmbedded(context, peer, follower) : undefined,
    needs: { programs: !showsLock },
    hasAgentGone: (peer) => showsLock ? !hasLock(peer) : !pidExists(peer.pid!),
    // Nothing but a prompt ends an obstacle, and that prompt brings the mail.
    isHoldingBack: (peer) => follower.isBusy || obstacleOf(peer) !== undefined || isInBurst(store, peer),
    wake: (pointer, peer) =>
      attempt(async () => {
        const { code, output } = await queue(["--thread", peer.nativeId!, "--message", pointer]);
        return code === 0 ? undefined : `\`codex queue\` failed: ${output.split("\n").at(-1)}`;
      }),
  };
}

/**
 * What a thread's status on its server shows. Codex's approval hook is not used, since it also fires when no person is
 * asked.
 */
export function eventsIn(status: Thread["status"] | undefined, { turn }: Peer): TurnEvent[] {
  if (!status) return [];
  if (status.type === "active") return approvalChange(turn, status.activeFlags?.includes("waitingOnApproval") ?? false);
  if (!isInTurn(turn) || now() - turn.since < SECONDS_FOR_THE_STATUS_TO_FOLLOW) return [];
  return [status.type === "systemError" ? { type: "fail", kind: "other" } : { type: "stop", isNoProof: true }];
}

/**
 * Whether a burst of mail is still arriving. Mail does not extend a Codex turn, so a burst that has already cost one
 * turn may finish before the next wake.
 */
function isInBurst(store: Store, peer: Peer): boolean {
  const [taken] = history(store, peer.id, 1), oldest = firstDue(store, peer, "idle");
  if (!taken || !oldest || oldest.ts - taken.ts > BURST_GAP_SECONDS) return false;
  const age = (time: number): number => Math.abs(now() - time);
  return age(newestUnreadAt(store, peer.id)!) < BURST_GAP_SECONDS && age(oldest.ts) < LONGEST_BURST_SECONDS;
}

/** Tries to wake. `send` gives what was in its way, if anything. */
async function attempt(send: () => Promise<string | undefined>): Promise<WakeResult> {
  const reason = await send().catch((error) => {
    if (error instanceof AppServerError) return messageOf(error);
    throw error;
  });
  return reason === undefined ? { type: "sent" } : { type: "retry", afterMs: RETRY_MS, reason };
}
