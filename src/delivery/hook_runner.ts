import type { Context } from "../identity/context.ts";
import { hasReceiver } from "../identity/liveness.ts";
import { DISCOVER } from "../identity/unreported.ts";
import { revokePermissions } from "../platform/sandbox.ts";
import { collectUpstreamMail } from "../store/doorbell.ts";
import { beginHandover, isHandoverCutShort } from "../store/locks.ts";
import { type Peer, peerById } from "../store/peers.ts";
import { settingsFor } from "../store/settings.ts";
import { shellFormOf } from "../util/text_form.ts";
import { ensureRegistered, runningPeer } from "./arrival.ts";
import type { Client, HookAdapter, HookCall, HookEvent } from "./client.ts";
import { RECEIVE, receiverCall, startReceiver } from "./receiver/detached.ts";
import { isReceiverDismissed } from "./receiver/dismissal.ts";
import { retryWhileUnavailable } from "./receiver/outage.ts";
import { keepConnected } from "./status/connector_status.ts";
import { runTimers } from "./timers.ts";
import { answerEvent } from "./turn/hook_events.ts";
import { takeBackHanded } from "./turn/turns.ts";

/** One run of a hook, and where its output goes. */
export interface HookRun extends HookCall {
  client: Client;
  adapter: HookAdapter;
  print: (text: string) => void;
}

/** Runs a hook to its end, and gives its exit code. */
export async function runHook(context: Context, run: HookRun): Promise<number> {
  const { client, adapter } = run;
  if (run.args[0] === DISCOVER) return await (await import("./receiver/discovery.ts")).discover(context, run);
  if (run.args[0] === RECEIVE) return await receive(context, run, context.peer(String(run.payload.session_id)));
  const event = eventOf(context, run);
  if (!event) return sayNothing(run);
  if (event.type === "listen") {
    // Nobody waits for this hook, and nothing else would wake the session.
    const parent = Deno.ppid;
    const listener = await retryWhileUnavailable(
      () => ensureRegistered(context, client, event.session),
      () => Deno.ppid !== parent,
    );
    return listener ? await receive(context, run, listener) : sayNothing(run);
  }
  const arrived = event.type === "end"
    ? runningPeer(context, event.session)
    : ensureRegistered(context, client, event.session);
  if (!arrived) return sayNothing(run);

  const { store } = context;
  const isWatched = adapter.detachesReceiver && hasReceiver(store, arrived);
  const needsReceiver = adapter.detachesReceiver && !isWatched && callsForReceiver(event) &&
    !isReceiverDismissed(store, arrived);
  // Started now, while programs are allowed. It sets to work after the commit, so it never wakes for this hook's mail.
  await using _receiver = needsReceiver ? startReceiver(client, arrived) : undefined;
  keepConnected(store);
  revokePermissions("programs", "network");
  collectUpstreamMail(store, arrived.id);
  await runTimers(store);
  const limits = adapter.prefersNewTurn && isWatched ? { ...adapter, maxExtensions: 0 } : adapter;
  const form = adapter.textForm?.(context, run) ?? shellFormOf(client);
  const exchange = store.write(() => {
    const peer = peerById(store, arrived.id);
    // A client drops the output of a hook that is killed, however late.
    const isCutShort = isHandoverCutShort(store, peer.id);
    if (isCutShort) takeBackHanded(store, peer);
    const refined = adapter.refine?.(context, peer, event) ?? event;
    const told = answerEvent(store, { peer, event: refined, adapter: limits, form });
    const finish = told.text || isCutShort ? beginHandover(store, peer.id) : undefined;
    return { event: refined, told, output: adapter.reply(run, told), finish };
  });
  // After the commit: if that failed, mail that had been printed would come again with no mark.
  if (exchange.output) run.print(exchange.output);
  if (exchange.finish) addEventListener("unload", exchange.finish);
  if (exchange.event.type !== "tool" && settingsFor(store, arrived.id).captureTurns) {
    (await import("./turn/capture.ts")).captureEvent(store, arrived, exchange);
  }
  return 0;
}

function eventOf(context: Context, run: HookRun): HookEvent | undefined {
  const event = run.adapter.read(run);
  if (!event || !run.adapter.identify) return event;
  const session = run.adapter.identify(context, event);
  return session && { ...event, session };
}

// Some clients want an answer from every hook.
function sayNothing(run: HookRun): number {
  const output = run.adapter.reply(run, {});
  if (output) run.print(output);
  return 0;
}

function callsForReceiver(event: HookEvent): boolean {
  // A start in the course of a turn leaves it to that turn's next hook.
  return event.type !== "end" && !event.session.isHeadless && !(event.type === "start" && event.midTurn);
}

async function receive(context: Context, { client, adapter }: HookRun, peer: Peer | undefined): Promise<number> {
  const waker = peer && await adapter.waker(context, peer);
  if (!waker) return 0;
  const again = { ...receiverCall(client, peer), detached: adapter.detachesReceiver };
  return await (await import("./receiver/receiver.ts")).runReceiver(context.store, peer, { waker, again });
}
