// The mail that claims cause.
import { type Claim, CLAIM_NOTICE } from "../store/claims.ts";
import { notify } from "../store/notices.ts";
import { peerById } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { shellCommand } from "../util/shell.ts";
import type { Dependency } from "./claims_queue.ts";
import { describeBlockers, describePeer, describeSeconds, describeTargets } from "./claims_wording.ts";

const WHEN_DONE = "Run `c2c release` as soon as you are done.";

/** Wakes an agent, whatever `wakeOnDirect` says, with news of a request that it has queued. */
export function tellWaiter(store: Store, peerId: number, body: string): void {
  notify(store, peerId, { body, intent: "answer", key: CLAIM_NOTICE });
}

/** Wakes an agent to say that it has lost its place in the queue. */
export function tellUnqueued(store: Store, peerId: number, body: string): void {
  notify(store, peerId, { body, intent: "answer" });
}

/** Tells an agent that its request has been granted, and whether others wait for it in turn. */
export function tellGranted(store: Store, claims: readonly Claim[]): void {
  const { peerId, forSeconds } = claims[0]!;
  const term = forSeconds === null ? "" : `, for ${describeSeconds(forSeconds)}`;
  const queue = claims.some(({ isWaiterTold }) => isWaiterTold) ? " Others are queued behind you." : "";
  tellWaiter(store, peerId, `You now hold ${describeTargets(claims)}${term}.${queue} ${WHEN_DONE}`);
}

/** Wakes a holder that somebody has begun to wait for, since it may only have forgotten to release. */
export function tellOfWaiter(store: Store, held: readonly Claim[], waiterId: number): void {
  const waiter = describePeer(peerById(store, waiterId));
  notify(store, held[0]!.peerId, {
    key: CLAIM_NOTICE,
    body: `${waiter} is waiting for your claim on ${describeTargets(held)}. ${WHEN_DONE}`,
  });
}

/** Tells a holder that claims are no longer its own. Like a conflict, that joins a turn and starts none. */
export function tellLost(store: Store, claims: readonly Claim[], how: string): void {
  const body = `Your claim on ${describeTargets(claims)} ${how}. Claim it again before you go on with it.`;
  notify(store, claims[0]!.peerId, { body, intent: "conflict", addressed: false });
}

/** Tells a holder that it has been put back in the queue, behind older claims of another clone. */
export function tellDisplaced(store: Store, claim: Claim, older: readonly Claim[]): void {
  const body = `You no longer hold ${describeTargets([claim])}: the agents of another clone have joined yours, and ${
    describeBlockers(store, older)
  }. You are queued for it.`;
  notify(store, claim.peerId, { body, key: CLAIM_NOTICE });
}

/** A cycle of waiters, for the agent that it starts with. */
export function describeCycle(store: Store, cycle: readonly Dependency[]): string {
  const aliasOf = ({ peerId }: Claim): string => peerById(store, peerId).alias;
  const chain = cycle.map(({ waiting, blocker }) =>
    `${aliasOf(waiting)} waits for ${aliasOf(blocker)} over ${describeTargets([blocker])}`
  ).join(", and ");
  return `${chain}. Run \`c2c release\`, then claim all that you need in one call with --queue`;
}

/** The command that releases a claim, when it is run at the top of the repository. */
export function releaseCommand({ kind, target }: Claim): string {
  const words = kind === "name" ? ["--name", target] : [/^[-~]/.test(target) ? `./${target}` : target];
  return shellCommand(["c2c", "release", ...words]);
}
