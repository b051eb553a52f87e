import { ensureRegistered } from "../../delivery/arrival.ts";
import type { Waker } from "../../delivery/client.ts";
import { becomeReceiver, keepWaking } from "../../delivery/receiver/receiver.ts";
import { describeProcess } from "../../identity/agent_process.ts";
import { register } from "../../identity/registration.ts";
import { type Peer, peerById, updatePeer } from "../../store/peers.ts";
import { unlessOutage } from "../../store/store_errors.ts";
import type { Launch, LaunchRequest } from "../../supervisor/launcher.ts";
import { type AppServer, isConversation } from "./app_server.ts";
import { MANAGED_QUEUE } from "./state.ts";
import { noteApproval, queueWaker } from "./waker.ts";

/**
 * Makes the supervisor the receiver of an instance, since it alone has the server's token. The server has one terminal,
 * so the conversation that it loaded last is the one on the screen.
 */
export async function attend(request: LaunchRequest, server: AppServer): Promise<Pick<Launch, "accompany" | "isBusy">> {
  const { context, peer: { id, sessionId }, env, signal } = request;
  const { store } = context;
  // The one that runs the hooks, which npm's launcher may only be the parent of.
  const { process: { id: pid } } = await server.request<{ process: { id: number } }>("server/diagnostics");
  const inInstance = (): typeof context => context.fork({ env: (name) => env[name] || undefined });

  function awaitThread(): Peer {
    const fresh = inInstance(), process = describeProcess(fresh, pid);
    store.write(() => {
      register(fresh, fresh.broker, { sessionId, process });
      updatePeer(store, id, { nativeId: null, clientState: null });
    });
    return peerById(store, id);
  }
  const started = awaitThread();
  // Before the terminal starts, so that no hook starts another.
  const lock = await becomeReceiver(store, started, MANAGED_QUEUE);
  signal.addEventListener("abort", () => lock?.[Symbol.dispose]());

  const statuses = new Map<string, string>();
  async function follow(threadId: string): Promise<void> {
    const thread = await server.thread(threadId);
    if (!isConversation(thread) || signal.aborted) return;
    ensureRegistered(inInstance(), context.client("codex")!, { nativeId: threadId, pid, isStarting: true });
  }
  server.onStatus = (threadId, status) => {
    const isNew = !statuses.has(threadId);
    if (status.type === "notLoaded") return void statuses.delete(threadId);
    statuses.set(threadId, status.type);
    unlessOutage(() => threadId === peerById(store, id).nativeId && noteApproval(store, started, status));
    if (isNew) follow(threadId).catch(() => {}); // Its first hook reports it too.
  };

  const queue = queueWaker(store, server);
  const waker: Waker = {
    route: MANAGED_QUEUE,
    hasAgentGone: () => !server.isOpen,
    hasTurnEnded: ({ nativeId }) => statuses.get(nativeId!) !== "active",
    isHoldingBack: (peer) => peer.nativeId === null || queue.isHoldingBack!(peer),
    wake: queue.wake,
  };
  return {
    async accompany(): Promise<void> {
      request.remember({ app_server_status: "online-attached" });
      // Should this fail, as it does on a store that a newer c2c has upgraded, senders must not be promised a wake.
      using onFailure = new DisposableStack();
      onFailure.use(lock);
      await keepWaking(store, started, { waker, signal });
      // A thread that unloads ends the session, but the terminal may open another.
      const hasUnloaded = ({ listed, retiredAt, pid: current }: Peer): boolean =>
        Boolean(listed) && retiredAt !== null && current === pid;
      while (!signal.aborted && server.isOpen && hasUnloaded(peerById(store, id))) {
        await keepWaking(store, awaitThread(), { waker, signal });
      }
      // A session that is still running has been left by an uninstall.
      if (signal.aborted || peerById(store, id).retiredAt !== null) onFailure.move();
      request.remember({ app_server_status: "offline" });
    },
    isBusy: () => statuses.get(peerById(store, id).nativeId!) === "active",
  };
}
