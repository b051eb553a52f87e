import { openWorkSummary, remindOfAsks } from "../../coordination/open_work.ts";
import { retire } from "../../identity/liveness.ts";
import { clearPending, markPending, ring } from "../../store/doorbell.ts";
import { available, lease, unreadCount } from "../../store/inbox.ts";
import { unlist } from "../../store/names.ts";
import { type Peer, peerById, updatePeer } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import { instruction, sendAction, type TextForm } from "../../util/text_form.ts";
import type { HookAdapter, HookAnswer, HookEvent } from "../client.ts";
import { firstDue, spendWake } from "../policy/due.ts";
import type { Moment } from "../policy/policy.ts";
import { beginTurn, confirmHanded, creditPrompt, endTurn, handOver, takeBackHanded, textOf } from "./turns.ts";

// Put before the id of a turn that is still owed the mail that its prompt's hook could not carry.
const OWED = "owed:";

/** An event, with the session it is about and the limits of its client. */
export interface HookContext {
  peer: Peer;
  event: HookEvent;
  adapter: Pick<HookAdapter, "outputLimit" | "countsBytes" | "maxExtensions">;
  form: TextForm;
}

/** Applies a hook's event to the store, inside a write, and gives what the model is to be told. */
export function answerEvent(store: Store, { peer, event, adapter, form }: HookContext): HookAnswer {
  const { countsBytes } = adapter, { advice } = event;
  const limit = adapter.outputLimit - (advice ? advice.length + 2 : 0);
  const mailAt = (moment: Moment): string | undefined => {
    const mail = textOf(handOver(store, peerById(store, peer.id), { moment, limit, countsBytes, form }));
    return advice && mail ? `${advice}\n\n${mail}` : advice ?? mail;
  };
  const isOwed = peer.turnId?.startsWith(OWED) === true;
  const turnId = isOwed ? peer.turnId!.slice(OWED.length) : peer.turnId;
  updatePeer(store, peer.id, { clientState: event.clientState });

  switch (event.type) {
    case "start":
      // No mail here: text given at a start begins no turn, and holding it would keep it from waking the session.
      takeBackHanded(store, peer);
      if (!event.midTurn) updatePeer(store, peer.id, { busy: false, wakePendingAt: null });
      ring(store, peer.id);
      return { text: introduction(peer, form) + openWorkSummary(store, peer, form) };

    case "prompt": {
      if (event.origin === "person") creditPrompt(store, peer);
      if (event.cannotInject) return beginMuteTurn(store, peer, event);
      if (peer.busy && event.turnId !== undefined && event.turnId === peer.turnId) {
        // It joins a running turn, perhaps while a tool runs, whose hook would then pass for proof of delivery.
        updatePeer(store, peer.id, { wakePendingAt: null });
        markPending(store, peer);
        return {};
      }
      beginTurn(store, peer, event);
      const text = mailAt("turn");
      if (text || event.origin !== "pointer") return { text };
      endTurn(store, peer);
      return { isStalePointer: true };
    }

    case "tool":
      if (!event.isNoProof) confirmHanded(store, peer);
      if (!peer.busy || (event.turnId ?? turnId) !== peer.turnId) {
        updatePeer(store, peer.id, { busy: true, turnId: event.turnId ?? turnId });
      }
      return { text: mailAt(isOwed ? "turn" : "tool") };

    case "stop": {
      confirmHanded(store, peer);
      remindOfAsks(store, peer, form);
      if (isOwed) updatePeer(store, peer.id, { turnId });
      const mayGoOn = peer.extensions < adapter.maxExtensions;
      const cause = mayGoOn ? firstDue(store, peer, isOwed ? "turn" : "idle") : undefined;
      if (!cause && !(mayGoOn && advice)) {
        clearPending(store, peer);
        endTurn(store, peer);
        return {};
      }
      const text = mailAt(isOwed ? "turn" : "tool");
      if (cause && !isOwed) spendWake(store, peer, cause);
      updatePeer(store, peer.id, { busy: true, personTurn: false, extensions: peer.extensions + 1 });
      return { text };
    }

    case "abort":
      // A client may report it off the turn, when the next one has begun.
      if (!event.turnId || !turnId || event.turnId === turnId) endTurn(store, peer);
      return {};

    case "end":
      retire(store, peer);
      if (event.session.isHeadless && !peer.listening && unreadCount(store, peer.id) === 0) unlist(store, peer);
      ring(store, peer.id); // So that its receiver leaves.
      store.afterCommit(() => clearPending(store, peer));
      return {};

    case "aside":
      ring(store, peer.id);
      return {};

    case "listen":
      return {};
  }
}

/** Begins a turn whose hook can tell the model nothing. What is due waits for the first hook that can. */
function beginMuteTurn(store: Store, peer: Peer, event: HookEvent & { type: "prompt" }): HookAnswer {
  beginTurn(store, peer, event);
  const carried = new Set(event.carries);
  if (carried.size > 0) {
    // No prompt carries an ephemeral body, whatever ids it names.
    const copies = available(store, peer.id).filter(({ messageId, ephemeral }) => carried.has(messageId) && !ephemeral);
    lease(store, copies.toArray(), "agent");
  }
  // No receiver has counted a wake that came from a monitor.
  const cause = event.origin === "notification" ? firstDue(store, peer, "idle") : undefined;
  if (cause) spendWake(store, peer, cause);
  const isOwed = firstDue(store, peerById(store, peer.id), "turn") !== undefined;
  if (isOwed) updatePeer(store, peer.id, { turnId: OWED + (event.turnId ?? "") });
  if (isOwed || carried.size > 0) markPending(store, peer);
  return {};
}

function introduction(peer: Peer, form: TextForm): string {
  return `You are "${peer.alias}" on c2c, the message bus between the coding agents on this machine. ` +
    `\`c2c list\` shows the others. To write to one, ${instruction(form, sendAction({ to_alias: "ALIAS" }))}. ` +
    "Mail for you arrives by itself, also while you are idle, so never poll or wait for it: end your turn.";
}
