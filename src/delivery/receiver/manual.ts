// Receivers that are run by hand. Each gives an exit code, and exits at once if the session already has a receiver.
import { requireCaller } from "../../identity/caller.ts";
import type { Context } from "../../identity/context.ts";
import { hasReceiver } from "../../identity/liveness.ts";
import { watchProcess } from "../../platform/process_watch.ts";
import { revokePermissions } from "../../platform/sandbox.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import { now } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import type { Client, Waker, WakeResult } from "../client.ts";
import { paneWaker } from "../pane/waker.ts";
import { delayAt } from "../turn/step.ts";
import { allowReceiver } from "./dismissal.ts";
import { becomeReceiver, keepWaking, runReceiver } from "./receiver.ts";

/** What came of the last try to type. */
export interface Typing {
  typed: boolean;
  reason?: string;
}

/** Wakes the caller as its hooks' own receiver would or, failing that, by typing. */
export async function receiveHere(context: Context<Client>): Promise<number> {
  const peer = unwatchedPeer(context);
  if (!peer) return 0;
  const adapter = await context.client(peer.client)?.hooks?.();
  const native = adapter?.detachesReceiver ? await adapter.waker(context, peer) : undefined;
  return await runReceiver(context, peer, { waker: native ?? await typingWaker(context, peer) });
}

/** Wakes the caller by typing into its pane. If `once` or `tries` ends it, it gives the outcome in place of a code. */
export async function receiveByTyping(
  context: Context<Client>,
  { once, tries = Infinity }: { once: boolean; tries?: number },
): Promise<number | Typing> {
  const peer = unwatchedPeer(context);
  if (!peer) return 0;
  const typing = await typingWaker(context, peer), done = new AbortController();
  if (!once && tries === Infinity) return await runReceiver(context, peer, { waker: typing });
  revokePermissions("programs", "network");
  using lock = await becomeReceiver(context.store, peer, typing.route);
  if (!lock) return 0;
  let outcome: Typing | undefined;
  const waker: Waker = {
    ...typing,
    tick(peer): void {
      if (once) done.abort(); // The loop finishes this pass before it sees the signal.
      typing.tick?.(peer);
    },
    async wake(pointer, peer): Promise<WakeResult> {
      const result = await typing.wake(pointer, peer);
      outcome = { typed: result.type === "sent", reason: result.type === "retry" ? result.reason : undefined };
      if (--tries <= 0) done.abort();
      return result;
    },
  };
  await keepWaking(context, peer, { waker, signal: done.signal });
  if (!done.signal.aborted) return 0;
  return outcome ?? { typed: false, reason: whyNotTried(peerById(context.store, peer.id)) };
}

/** Ends once mail should wake the caller, after passing the pointer to `show`. */
export async function receiveUntilMail(context: Context<Client>, show: (pointer: string) => void): Promise<number> {
  const peer = unwatchedPeer(context);
  if (!peer) return 0;
  const waker: Waker = {
    route: "command",
    hasAgentGone: peer.pid === null ? () => false : watchProcess(peer.pid),
    wake(pointer): Promise<WakeResult> {
      show(pointer);
      return Promise.resolve({ type: "exit", code: 0 });
    },
  };
  return await runReceiver(context, peer, { waker });
}

function whyNotTried({ turn }: Peer): string {
  if (turn.state === "approval") return "a dialog is open in its pane";
  return delayAt(turn, now())
    ? "its last turn failed or was stopped just now"
    : "no mail is due, it is working, or paneNudge is off";
}

function unwatchedPeer(context: Context<Client>): Peer | undefined {
  const peer = requireCaller(context);
  allowReceiver(context.store, peer); // An explicit request overrides an earlier dismissal.
  if (!hasReceiver(context.store, peer)) return peer;
  context.note(`${peer.alias} has a receiver already`);
}

async function typingWaker(context: Context<Client>, peer: Peer): Promise<Waker> {
  const client = context.client(peer.client), reader = await client?.screen?.();
  if (!reader) throw new UserError(`Cannot wake ${peer.alias} from here: c2c cannot read its client's screen`);
  const waker = paneWaker(context, peer, reader);
  if (waker) return waker;
  throw new UserError(`Cannot wake ${peer.alias} from here: run this in its tmux server, or with its HERDR_PANE_ID`);
}
