import { pairedMachines, rosterOf } from "../store/machines.ts";
import type { Copy } from "../store/messages.ts";
import { formerOwner } from "../store/names.ts";
import { aliasOwner, HUMAN, humanPeer, isEnded, listedPeers, type Peer, peerById, peersNamed } from "../store/peers.ts";
import { hasPublicRoom } from "../store/rooms.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../util/errors.ts";
import { bareName, parseAlias, quoted, sameAlias } from "../util/names.ts";
import { nearest } from "../util/nearest.ts";
import type { Context } from "./context.ts";
import { livenessOf } from "./liveness.ts";
import { findUnreported } from "./unreported.ts";

/**
 * Looks beyond the store if nobody in it has this alias, or its holder has ended: upstream may know it, or a session
 * may be running that has not reported in. It writes, so call it before a transaction.
 */
export function importIfUnknown(context: Context, alias: string): void {
  const holders = peersNamed(context.store, alias);
  if (holders.length === 0) context.importUpstream();
  if (holders.every(isEnded)) findUnreported(context);
}

/** The peer that an alias means: the one in the first of `brokerIds` that has it, else the only one anywhere. */
export function requirePeerNamed(context: Context, alias: string, brokerIds: readonly number[]): Peer {
  const { store } = context;
  if (/.@./.test(alias)) {
    throw new UserError(
      `Cannot use ${quoted(alias)} for this: give a plain alias, on the machine where that agent runs`,
    );
  }
  if (sameAlias(parseAlias(alias), HUMAN)) return humanPeer(store);
  const matches = peersNamed(store, alias);
  const near = brokerIds.flatMap((id) => matches.filter(({ brokerId }) => brokerId === id))[0];
  if (near) return near;
  const peers = matches.filter((peer, index) => matches.findIndex(({ id }) => id === peer.id) === index);
  if (peers.length === 0) throw unknownAlias(context, alias);
  const running = peers.length === 1 ? peers : peers.filter((peer) => livenessOf(context, peer) !== "dead");
  if (running.length === 1) return running[0]!;
  const candidates = peers.map(({ id }) => peerById(store, id))
    .map((peer) => `  ${peer.sessionId}  in ${peer.cwd ?? peer.brokerRoot}`);
  throw new UserError(
    `Several sessions in other repositories are called "${alias}". Choose one with \`c2c send --session ID\`:\n` +
      candidates.join("\n"),
  );
}

/** {@link requirePeerNamed}, where a client's name may also mean the one other agent of that kind in the first broker. */
export function requirePeerMeant(
  context: Context,
  name: string,
  { brokerIds, askerId }: { brokerIds: readonly [number, ...number[]]; askerId?: number | null },
): Peer {
  const { store } = context, kind = context.client(name.toLowerCase())?.name;
  if (!kind || peersNamed(store, name).length > 0) return requirePeerNamed(context, name, brokerIds);
  const running = listedPeers(store, "unended", brokerIds[0])
    .filter((peer) => peer.client === kind && peer.id !== askerId && livenessOf(context, peer) !== "dead");
  if (running.length === 0) throw unknownAlias(context, kind);
  if (running.length === 1) return running[0]!;
  throw new UserError(
    `Several ${kind} sessions are running here. Name one of: ${running.map(({ alias }) => alias).join(", ")}`,
  );
}

/**
 * The error for an unknown alias. An upstream plugin tries its next broker only when it sees this wording, so no other
 * error may use it.
 */
export function unknownAlias({ store }: Context, alias: string): UserError {
  return new UserError(
    `alias '${alias}' is not registered. ${hintFor(store, alias)}\`c2c list --global\` shows who is`,
  );
}

function hintFor(store: Store, alias: string): string {
  const renamed = formerOwner(store, alias);
  if (renamed?.listed) return `That agent is now ${renamed.alias}. `;
  if (hasPublicRoom(store, alias)) return `\`c2c rooms send ${alias} TEXT\` posts to the room of that name. `;
  if (/^(all|everyone|everybody|here)$/i.test(alias)) return "`c2c send-all TEXT` writes to everyone. ";
  if (sameAlias(alias, "user")) return `The person is ${HUMAN}. `;
  const remote = pairedMachines(store).flatMap((machine) =>
    rosterOf(machine).filter((entry) => sameAlias(entry.alias, alias)).map(() => `${alias}@${machine.name}`)
  );
  const guesses = [...new Set(remote), ...nearest(alias, listedPeers(store, "recent").map((peer) => peer.alias))];
  return guesses.length > 0 ? `Did you mean ${guesses.join(", ")}? ` : "";
}

/**
 * The filter for mail from an alias: from the agent that has or last had it in a broker, and otherwise from anyone who
 * signs with it.
 */
export function senderFilter(store: Store, name: string | undefined, brokerId: number): (copy: Copy) => boolean {
  if (name === undefined) return () => true;
  const alias = bareName(name);
  const agent = aliasOwner(store, brokerId, alias) ?? formerOwner(store, alias, brokerId);
  return ({ senderId, fromAlias }) => agent && senderId !== null ? senderId === agent.id : sameAlias(fromAlias, alias);
}
