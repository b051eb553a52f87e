// What a client's own files and servers show of its turns, where no hook reports it.
import type { Context } from "../../identity/context.ts";
import { isEnded, type Peer, peerById } from "../../store/peers.ts";
import type { Turn } from "../../store/turn_states.ts";
import { shellFormOf } from "../../util/text_form.ts";
import { pendingApprovals } from "../approvals.ts";
import type { Client } from "../client.ts";
import { viewpointOf } from "../viewpoint.ts";
import type { TurnEvent } from "./events.ts";
import { factsOf } from "./facts.ts";
import { preparedPromptOf } from "./prepared.ts";
import { recordPreparedPrompt, reportEvent } from "./runner.ts";
import { step } from "./step.ts";

/** Gives the events that have happened to a session and are not yet in its state. It changes nothing. */
export type Observer = (peer: Peer) => TurnEvent[];

/** The event that brings a state into line with whether a dialog is open, if it is not. */
export function approvalChange({ state }: Turn, isOpen: boolean): TurnEvent[] {
  return isOpen === (state === "approval") ? [] : [{ type: "approval", isOpen }];
}

/**
 * The events that a session's client shows. While a request of `c2c approval-request` is open, only that request's file
 * is consulted.
 */
export function observe(context: Context<Client>, peer: Peer): TurnEvent[] {
  if (isEnded(peer)) return [];
  const prompt = preparedPromptOf(context.store, peer), token = peer.turn.dialog?.token;
  if (prompt) return [prompt];
  if (token) return approvalChange(peer.turn, pendingApprovals(context.store).some((row) => row.token === token));
  return peer.nativeId === null ? [] : context.client(peer.client)?.observe?.(peer, context) ?? [];
}

/** A session's state with what its client shows applied to it. Nothing is stored. */
export function currentTurn(context: Context<Client>, peer: Peer): Turn {
  const apply = (turn: Turn, event: TurnEvent): Turn => step(turn, event, factsOf(context.store, peer)).turn;
  return observe(context, peer).reduce(apply, peer.turn);
}

/** Stores what a session's client, or else `fallback`, shows. Gives the peer as it then stands. */
export function catchUp(context: Context<Client>, known: Peer, fallback?: Observer): Peer {
  const eventsOf = (peer: Peer): TurnEvent[] => {
    const events = observe(context, peer);
    return events.length > 0 || peer.turn.dialog?.token ? events : fallback?.(peer) ?? [];
  };
  if (eventsOf(known).length === 0) return known;
  const { store } = context, client = context.client(known.client);
  const recipient = {
    maxExtensions: 0,
    settlesById: false,
    limit: 0,
    form: shellFormOf(client),
    viewpoint: viewpointOf(context, { client }),
  };
  return store.write(() => {
    recordPreparedPrompt(store, known.id);
    // The events are read again inside the write, since a hook may have reported meanwhile.
    for (const event of eventsOf(peerById(store, known.id))) reportEvent(store, known.id, event, recipient);
    return peerById(store, known.id, known.brokerRoot);
  });
}
