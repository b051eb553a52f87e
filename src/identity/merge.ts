import { type Merge, moveBroker, namesakesIn } from "../store/broker_merge.ts";
import { changeAlias, isAliasKnown, rememberedName, rememberName } from "../store/names.ts";
import { notify } from "../store/notices.ts";
import type { Peer } from "../store/peers.ts";
import { mergeRooms, roomNamed, roomsIn, setVisibility, VISIBILITIES } from "../store/rooms.ts";
import type { Store } from "../store/store.ts";
import { sameAlias } from "../util/names.ts";
import type { Context } from "./context.ts";
import { livenessOf } from "./liveness.ts";

// Room for a dash and a number within the longest alias.
const LONGEST_STEM = 58;

/**
 * Makes two brokers one. Rooms of one name merge, and are as closed as the more closed of the two. Of two agents with
 * one alias, one gets another and keeps its mail. Call it inside a write.
 */
export function mergeBrokers(context: Context, merge: Merge): void {
  const { store } = context;
  const renamed = new Map<number, { from: string; to: string }>();
  for (const pair of namesakesIn(store, merge)) {
    if (pair.some(({ id }) => renamed.has(id))) continue;
    const loser = weakerClaim(context, pair), alias = numberedAlias(store, loser.alias);
    changeAlias(store, loser, alias);
    // Otherwise the next session in its worktree would take the old alias, and continue the other agent.
    const slot = loser.worktree && loser.client ? { worktree: loser.worktree, client: loser.client } : undefined;
    if (slot && sameAlias(rememberedName(store, slot) ?? "", loser.alias)) rememberName(store, slot, alias);
    renamed.set(loser.id, { from: loser.alias, to: alias });
  }
  for (const from of roomsIn(store, merge.from.id)) {
    const into = roomNamed(store, merge.into.id, from.name);
    if (!into) continue;
    setVisibility(store, into, VISIBILITIES.findLast((level) => [from.visibility, into.visibility].includes(level))!);
    mergeRooms(store, { from, into });
  }
  moveBroker(store, merge);
  for (const [id, { from, to }] of renamed) {
    const body = `You are now "${to}". Another clone of this repository has a "${from}" too, and the agents of the ` +
      "two can now see each other. Your mail, asks and rooms are still yours.";
    notify(store, id, { body, addressed: false });
  }
}

/** Which of two namesakes gives way: one that has ended to one that runs, and otherwise the younger. */
function weakerClaim(context: Context, [one, other]: [Peer, Peer]): Peer {
  const strength = (peer: Peer): number => peer.listed + Number(livenessOf(context, peer) !== "dead");
  return (strength(one) - strength(other) || other.registeredAt - one.registeredAt) >= 0 ? other : one;
}

function numberedAlias(store: Store, alias: string): string {
  for (let number = 2;; number++) {
    const candidate = `${alias.slice(0, LONGEST_STEM)}-${number}`;
    if (!isAliasKnown(store, candidate)) return candidate;
  }
}
