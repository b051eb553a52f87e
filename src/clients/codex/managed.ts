import { ensureRegistered } from "../../delivery/arrival.ts";
import type { Waker } from "../../delivery/client.ts";
import { becomeReceiver, keepWaking } from "../../delivery/receiver/receiver.ts";
import { prepareToRegister, register } from "../../delivery/registration.ts";
import { describeProcess } from "../../identity/agent_process.ts";
import { isEnded, type Peer, peerById, updatePeer } from "../../store/peers.ts";
import type { Launch, LaunchRequest } from "../../supervisor/launcher.ts";
import { type AppServer, isConversation, type Thread } from "./app_server.ts";
import { Follower } from "./follow.ts";
import { wasOpenedInTurn } from "./succession.ts";
import { eventsIn, queueWaker } from "./waker.ts";

/**
 * Makes the supervisor the receiver of an instance, since it alone has the server's token. The server has one terminal,
 * so the conversation that it loaded last between turns is the one on the screen.
 */
export async function attend(request: LaunchRequest, server: AppServer): Promise<Pick<Launch, "accompany" | "isBusy">> {
  const { context, peer: { id, sessionId }, env, signal } = request;
  const { store } = context;
  // This is the pid of the process that runs the hooks, which may be a child of npm's launcher.
  const { process: { id: pid } } = await server.request<{ process: { id: number } }>("server/diagnostics");
  const inInstance = (): typeof context => context.fork({ env: (name) => env[name] || undefined });

  function awaitThread(): Peer {
    const fresh = inInstance(), process = describeProcess(fresh, pid);
    prepareToRegister(fresh);
    store.write(() => {
      register(fresh, fresh.broker, { sessionId, process });
      updatePeer(store, id, { nativeId: null, clientState: null });
    });
    return peerById(store, id);
  }
  const started = awaitThread();
  // The lock is taken before the terminal starts, so that no hook starts a second receiver.
  const lock = await becomeReceiver(store, started, "server_queue");
  signal.addEventListener("abort", () => lock?.[Symbol.dispose]());

  const statuses = new Map<string, Thread["status"]>(), follower = new Follower();
  async function follow(threadId: string): Promise<void> {
    const thread = await server.thread(threadId);
    if (!isConversation(thread) || signal.aborted) return;
    if (wasOpenedInTurn(context.env, threadId, peerById(store, id))) return;
    ensureRegistered(inInstance(), context.client("codex")!, { nativeId: threadId, pid, isStarting: true });
  }
  server.onStatus = (threadId, status) => {
    const isNew = !statuses.has(threadId);
    if (status.type === "notLoaded") return void statuses.delete(threadId);
    statuses.set(threadId, status);
    if (isNew) follower.check(() => follow(threadId));
  };

  const queue = queueWaker(context, server);
  const waker: Waker = {
    route: "server_queue",
    hasAgentGone: () => !server.isOpen,
    observe: (peer) => eventsIn(statuses.get(peer.nativeId!), peer),
    isHoldingBack: (peer) => peer.nativeId === null || follower.isBusy || queue.isHoldingBack!(peer),
    preparedHook: queue.preparedHook,
    wake: queue.wake,
  };
  return {
    async accompany(): Promise<void> {
      request.remember({ app_server_status: "online-attached" });
      // If waking fails, as on a store that a newer c2c has upgraded, the lock is released so that senders are promised
      // no wake.
      using onFailure = new DisposableStack();
      onFailure.use(lock);
      await keepWaking(context, started, { waker, signal });
      // A thread that unloads ends the session, but the terminal may open another.
      const hasUnloaded = (peer: Peer): boolean => Boolean(peer.listed) && isEnded(peer) && peer.pid === pid;
      while (!signal.aborted && server.isOpen && hasUnloaded(peerById(store, id))) {
        await keepWaking(context, awaitThread(), { waker, signal });
      }
      // If the session is still running, an uninstall has stopped the loop, and the lock is released.
      if (signal.aborted || isEnded(peerById(store, id))) onFailure.move();
      request.remember({ app_server_status: "offline" });
    },
    isBusy: () => statuses.get(peerById(store, id).nativeId!)?.type === "active",
  };
}
