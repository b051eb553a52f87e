import { openWorkSummary } from "../coordination/open_work.ts";
import type { Context } from "../identity/context.ts";
import { hasReceiver } from "../identity/liveness.ts";
import { DISCOVER } from "../identity/unreported.ts";
import { revokePermissions } from "../platform/sandbox.ts";
import { collectUpstreamMail } from "../store/doorbell.ts";
import { unreadCount } from "../store/inbox.ts";
import { beginHandover, isHandoverCutShort } from "../store/locks.ts";
import { unlist } from "../store/names.ts";
import { type Peer, peerById, updatePeer } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { isInTurn } from "../store/turn_states.ts";
import { escapeUntrustedLine } from "../util/escape.ts";
import { instruction, sendAction, shellFormOf, type TextForm } from "../util/text_form.ts";
import { ensureRegistered, followIntoFolder, runningPeer } from "./arrival.ts";
import type { Client, HookAdapter, HookAnswer, HookCall, HookEvent } from "./client.ts";
import { keepWatching, reportToWatcher } from "./conflict_watch.ts";
import { hasConflictNotice } from "./policy/due.ts";
import { RECEIVE, receiverCall, startReceiver } from "./receiver/detached.ts";
import { isReceiverDismissed } from "./receiver/dismissal.ts";
import { retryWhileUnavailable } from "./receiver/outage.ts";
import { keepServices } from "./status/services.ts";
import { runTimers } from "./timers.ts";
import { releaseHanded, teachingOf } from "./turn/handover.ts";
import { catchUp } from "./turn/observe.ts";
import { type Recipient, recordPreparedPrompt, reportEvent } from "./turn/runner.ts";
import { glanceAt, viewpointOf } from "./viewpoint.ts";

/** One run of a hook, and where its output goes. */
export interface HookRun extends HookCall {
  client: Client;
  adapter: HookAdapter;
  print: (text: string) => void;
}

// Clients give a hook 10 s.
const WATCHER_WAIT_MS = 5000;

/** Runs a hook to its end, and gives its exit code. */
export async function runHook(context: Context<Client>, run: HookRun): Promise<number> {
  const { client, adapter } = run;
  if (run.args[0] === DISCOVER) return await (await import("./receiver/discovery.ts")).discover(context, run);
  if (run.args[0] === RECEIVE) return await receive(context, run, context.peer(String(run.payload.session_id)));
  const reported = adapter.read(run);
  if (!reported) return sayNothing(run);
  const session = adapter.identify ? await adapter.identify(context, reported, run) : reported.session;
  if (!session) return sayNothing(run, { isStalePointer: reported.type === "prompt" && reported.origin === "pointer" });
  const event = { ...reported, session };
  if (event.type === "listen") {
    // This hook retries through a store outage: nobody waits for it, and nothing else would wake the session.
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
  // Until this run of the session has a route, a receiver can only be that of an earlier run, and is about to leave.
  const isWatched = adapter.detachesReceiver && arrived.wakeRoute !== null && hasReceiver(store, arrived);
  const needsReceiver = adapter.detachesReceiver && !isWatched && callsForReceiver(event) &&
    !isReceiverDismissed(store, arrived);
  // The receiver is started while programs may still be run. It begins work only after the commit, so it never wakes
  // the session for the mail that this hook hands over.
  await using _receiver = needsReceiver ? startReceiver(client, arrived) : undefined;
  keepServices(store);
  followIntoFolder(context, arrived, event.session);
  const hasWatcher = event.type !== "end" && keepWatching(context, arrived);
  revokePermissions("programs", "network");
  if (hasWatcher) {
    const parent = Deno.ppid;
    await reportToWatcher(store, arrived, { step: event.type, waitMs: WATCHER_WAIT_MS });
    if (Deno.ppid !== parent) return 0; // The client has killed the hook's shell, and would drop any mail.
  }
  collectUpstreamMail(store, arrived.id);
  await runTimers(store);
  // No wake would bring a notice of a conflict.
  const leavesMailToAWake = adapter.prefersNewTurn && isWatched && !(hasWatcher && hasConflictNotice(store, arrived));
  const recipient: Recipient = {
    maxExtensions: leavesMailToAWake ? 0 : adapter.maxExtensions,
    settlesById: false,
    limit: adapter.outputLimit,
    countsBytes: adapter.countsBytes,
    form: adapter.textForm?.(context, run) ?? shellFormOf(client),
    viewpoint: viewpointOf(context, { client, sessionId: event.session.nativeId }),
  };
  const { output, finish } = store.write(() => {
    recordPreparedPrompt(store, arrived.id);
    const known = peerById(store, arrived.id);
    // A client drops the output of a killed hook, even if the hook had finished printing.
    const isCutShort = isHandoverCutShort(store, known.id);
    if (isCutShort) releaseHanded(store, known);
    const peer = adapter.catchesUp ? catchUp(context, known) : known;
    const answer = answerEvent(store, peer, {
      event: adapter.refine?.(context, peer, event) ?? event,
      recipient,
      adapter,
    });
    const finish = answer.text || isCutShort ? beginHandover(store, peer.id) : undefined;
    return { output: adapter.reply(run, answer), finish };
  });
  // Printing follows the commit. Otherwise a failed commit would make printed mail come again, not marked as a repeat.
  if (output) run.print(output);
  if (finish) addEventListener("unload", finish);
  return 0;
}

/** Reports a hook's event, inside a write, and gives what the model is to be told. */
function answerEvent(
  store: Store,
  peer: Peer,
  options: { event: HookEvent; recipient: Recipient; adapter: HookAdapter },
): HookAnswer {
  const { event, recipient, adapter } = options, { advice, clientState, session } = event;
  if (event.type === "listen") return {};
  if (clientState !== undefined && clientState !== peer.clientState) updatePeer(store, peer.id, { clientState });
  const { turn, batch } = reportEvent(
    store,
    peer.id,
    event.type === "stop" ? { ...event, hasAdvice: Boolean(advice) } : event,
    {
      ...recipient,
      limit: recipient.limit - (advice ? advice.length + 2 : 0),
    },
  );
  if (event.type === "end" && session.isHeadless && !peer.listening && unreadCount(store, peer.id) === 0) {
    unlist(store, peer);
  }
  // A start gets no mail: its text begins no turn, and mail that is leased would no longer wake the session.
  if (event.type === "start") {
    return { text: introduction(peer, recipient.form, adapter) + openWorkSummary(store, peer, teachingOf(recipient)) };
  }
  if (batch) {
    return {
      text: [advice, batch.text].filter(Boolean).join("\n\n") || undefined,
      glance: glanceAt(batch.items) || undefined,
    };
  }
  return { isStalePointer: event.type === "prompt" && !isInTurn(turn) };
}

function introduction(peer: Peer, form: TextForm, { cannotWake }: HookAdapter): string {
  const arrival = cannotWake
    ? "Mail reaches you only while you work."
    : "Mail wakes you, so never poll or wait for it.";
  return `You are "${escapeUntrustedLine(peer.alias)}" on c2c. \`c2c list\` shows the other agents. ` +
    `To write to one, ${instruction(form, sendAction("ALIAS"))}. ${arrival}`;
}

// Some clients want an answer from every hook.
function sayNothing(run: HookRun, answer: Omit<HookAnswer, "text"> = {}): number {
  const output = run.adapter.reply(run, answer);
  if (output) run.print(output);
  return 0;
}

function callsForReceiver(event: HookEvent): boolean {
  // A start in the middle of a turn leaves starting the receiver to that turn's next hook.
  return event.type !== "end" && !event.session.isHeadless && !(event.type === "start" && event.midTurn);
}

async function receive(
  context: Context<Client>,
  { client, adapter }: HookRun,
  peer: Peer | undefined,
): Promise<number> {
  const waker = peer && await adapter.waker(context, peer);
  if (!waker) return 0;
  const again = { ...receiverCall(client, peer), detached: adapter.detachesReceiver };
  return await (await import("./receiver/receiver.ts")).runReceiver(context, peer, { waker, again });
}
