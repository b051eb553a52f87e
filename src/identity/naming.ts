import { isSameProcess } from "../platform/pid_space.ts";
import type { Broker } from "../store/brokers.ts";
import { ring } from "../store/doorbell.ts";
import { changeAlias, claimAlias, rememberedName, rememberName } from "../store/names.ts";
import { aliasOwner, type Peer, peerById, registrationsOf } from "../store/peers.ts";
import { roomsOf } from "../store/rooms.ts";
import { UserError } from "../util/errors.ts";
import { sameAlias } from "../util/names.ts";
import type { AgentProcess } from "./agent_process.ts";
import { checkNewAlias, generateAlias } from "./aliases.ts";
import type { Context } from "./context.ts";
import { hasMonitor, hasReceiver, hasVacated, isFromEarlierContainer, livenessOf } from "./liveness.ts";

/** A session that wants to be reachable. */
export interface Registration {
  sessionId: string;
  alias?: string;
  /** A program made `alias` up, so it may start with a client's name and is not kept for later sessions. */
  generated?: boolean;
  client?: string;
  process?: AgentProcess;
  role?: string;
  /** Do not record where it runs. */
  anonymous?: boolean;
  /** The session must not take the worktree's remembered alias or its waiting mail, as when it is headless. */
  skipsRememberedAlias?: boolean;
}

/** Gives a peer a new alias in every broker it is in, and returns the names of the rooms affected. */
export function rename(context: Context, peer: Peer, alias: string): string[] {
  const { store } = context;
  if (!sameAlias(alias, peer.alias)) checkNewAlias(context, alias);
  return store.write(() => {
    const rooms = registrationsOf(store, peer.id).filter(({ listed }) => listed).flatMap((old) => {
      const { brokerId } = old;
      requireFree(context, { brokerId, alias, peerId: peer.id });
      const rooms = roomsOf(store, old);
      changeAlias(store, old, alias);
      claimAlias(store, { peerId: peer.id, brokerId, alias });
      return rooms.map(({ name }) => name);
    });
    if (peer.worktree && peer.client) rememberName(store, { worktree: peer.worktree, client: peer.client }, alias);
    ring(store, peer.id);
    return rooms;
  });
}

/** The alias that a session is to have in a broker. It throws if the requested alias is invalid, reserved or taken. */
export function chooseAlias(context: Context, broker: Broker, request: Registration & { peer: Peer }): string {
  const { store } = context;
  const { peer, alias, client } = request;
  const own = registrationsOf(store, peer.id).filter((row) => row.listed || row.alias !== request.sessionId);
  const here = own.find(({ brokerId, listed }) => brokerId === broker.id && listed);
  if (here && alias && !sameAlias(alias, here.alias)) {
    throw new UserError(
      `Session ${peer.sessionId} is already registered as "${here.alias}": run \`c2c rename ${alias}\` to change that`,
    );
  }
  if (here) return here.alias;
  if (alias !== undefined) {
    if (!own.some((row) => sameAlias(row.alias, alias))) checkNewAlias(context, alias, request);
    requireFree(context, { brokerId: broker.id, alias, peerId: peer.id, process: request.process });
    return alias;
  }
  const slot = client && !request.skipsRememberedAlias ? { worktree: context.repository.worktree, client } : undefined;
  const isVacant = (name: string | undefined): boolean => {
    const holder = name && aliasOwner(store, broker.id, name);
    return name !== undefined && (!holder || hasVacated(context, holder));
  };
  // A resumed session goes back to its agent, under whichever alias that has by now.
  const agent = peer.successorId === null ? undefined : peerById(store, peer.successorId);
  const ownAlias = !agent ? own[0]?.alias : agent.brokerId === broker.id ? agent.alias : undefined;
  return [ownAlias, slot && rememberedName(store, slot)].find(isVacant) ?? generateAlias(context, client);
}

function requireFree(
  context: Context,
  claim: { brokerId: number; alias: string; peerId: number; process?: AgentProcess },
): void {
  const { store } = context;
  const holder = aliasOwner(store, claim.brokerId, claim.alias);
  if (!holder || holder.id === claim.peerId || livenessOf(context, holder) === "dead") return;
  // A process that starts a new session, as for a new conversation, may pass its alias on.
  const isOwnProcess = isSameProcess(holder, claim.process);
  const isUnproven = holder.pid === null ? !hasMonitor(store, holder) : isFromEarlierContainer(context, holder);
  if ((isOwnProcess || isUnproven) && !hasReceiver(store, holder)) return;
  throw new UserError(
    `The alias "${holder.alias}" is held by the live session ${holder.sessionId}: choose another, or end that ` +
      `session. If it is gone, \`c2c deregister ${holder.alias}\` frees the alias`,
  );
}
