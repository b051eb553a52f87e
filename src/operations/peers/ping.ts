import { conditionsOf } from "../../delivery/policy/due.ts";
import { decide, DIRECT_MESSAGE } from "../../delivery/policy/policy.ts";
import { describeFailure, routeName } from "../../delivery/status/forecast.ts";
import { agentStatus } from "../../delivery/status/status.ts";
import { importIfUnknown, requirePeerMeant } from "../../identity/addressing.ts";
import { findCaller } from "../../identity/caller.ts";
import { post } from "../../store/mail.ts";
import { copiesOf, type Copy, type Message, SYSTEM } from "../../store/messages.ts";
import { isEnded, type Peer, peerById } from "../../store/peers.ts";
import { now } from "../../store/store.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { sleep } from "../../util/wait.ts";
import { text } from "../fields.ts";
import { type Call, operation } from "../operation.ts";

/** How far a ping came. Each step's time counts from the moment at which it was sent. */
export interface PingReport {
  ok: boolean;
  alias: string;
  message_id?: string;
  route?: string;
  steps: { step: "stored" | "woken" | "handed" | "seen"; ms: number }[];
  /** Why the ping is no proof of a wake. */
  reason?: string;
}

/** What was seen of a ping's recipient while it was under way. */
interface Observation {
  copy: Copy;
  peer: Peer;
  wokenAt?: number;
  /** A turn began that no person had asked for. */
  beganTurn: boolean;
}

const BODY = "This is `c2c ping`, a test that mail wakes you. It needs no answer: end your turn.";
const LOOK_EVERY_MS = 5;

/** Proves that mail wakes a session, by waking it. */
export const ping = operation({
  name: "ping",
  description: "Wake an idle session with a test message, and time each step until its model has seen that.",
  input: v.object({ alias: text("The session's alias"), timeout: v.optional(v.pipe(v.number(), v.minValue(0)), 60) }),
  async run(call, { alias: given, timeout }): Promise<PingReport> {
    importIfUnknown(call, given);
    const askerId = findCaller(call)?.id;
    const before = requirePeerMeant(call, given, { brokerIds: [call.broker.id], askerId }), { alias } = before;
    if (askerId === before.id) throw new UserError(`Cannot ping yourself (${alias}): you are awake`);
    const reach = before.brokerId === call.broker.id ? "repo" : "host";
    const decision = decide({ ...DIRECT_MESSAGE, reach }, conditionsOf(call.store, before));
    const outlook = agentStatus(call, before, { mail: { decision } }).wake;
    if (outlook.expected === false) return { ok: false, alias, steps: [], reason: outlook.reason };

    const sentAt = now();
    const message = post(call.store, { fromAlias: SYSTEM, kind: "direct", body: BODY, ephemeral: true }, [
      { peerId: before.id, brokerId: before.brokerId, toAlias: alias, reach, addressed: true },
    ]);
    const storedAt = now();
    const seen = await follow(call, before, { message, timeout });
    const times = { stored: storedAt, woken: seen.wokenAt, handed: seen.copy.handedAt, seen: seen.copy.seenAt };
    const steps = (Object.keys(times) as (keyof typeof times)[]).filter((step) => times[step])
      .map((step) => ({ step, ms: Math.round((times[step]! - sentAt) * 1000) }));
    const reason = shortfall(before, seen);
    return {
      ok: !reason,
      alias,
      message_id: message.messageId,
      route: seen.peer.wakeRoute ? routeName(call.client(before.client), seen.peer.wakeRoute) : undefined,
      steps,
      reason,
    };
  },
});

async function follow(
  { store, signal }: Call,
  before: Peer,
  { message, timeout }: { message: Message; timeout: number },
): Promise<Observation> {
  const deadline = performance.now() + timeout * 1000;
  let wokenAt: number | undefined, isByPerson = false, hasTurned = false;
  for (;; await sleep(LOOK_EVERY_MS, signal)) {
    const copy = copiesOf(store, message)[0]!, peer = peerById(store, copy.peerId);
    if (peer.turn.state === "waking" && peer.turn.since >= message.ts) wokenAt ??= peer.turn.since;
    // A whole turn may pass between two looks, but the wake that it spent stays counted.
    hasTurned ||= !isInTurn(before.turn) && (isInTurn(peer.turn) || peer.wakesSpent > before.wakesSpent);
    isByPerson ||= Boolean(peer.turn.isByPerson);
    if (
      copy.seenAt !== null || isEnded(peer) || (peer.turn.failure?.at ?? 0) >= message.ts || signal?.aborted ||
      performance.now() >= deadline
    ) {
      return { copy, peer, wokenAt, beganTurn: hasTurned && !isByPerson };
    }
  }
}

function shortfall({ alias, turn }: Peer, { copy, peer, wokenAt, beganTurn }: Observation): string | undefined {
  const wasBusy = isInTurn(turn);
  if (copy.seenAt !== null) {
    if (beganTurn || (wokenAt && wasBusy)) return undefined;
    const how = wasBusy ? "in a turn that was running" : "by a poll, or with a prompt that somebody typed";
    return `${alias} took it ${how}, which proves delivery but no wake: ping again when it is idle`;
  }
  if (isEnded(peer)) return `${alias} ended before it took the ping`;
  if (peer.turn.failure) return `${alias} woke, and is failing: ${describeFailure(peer.turn.failure)}`;
  const more = "It stays in the inbox; --timeout waits longer";
  if (copy.handedAt !== null) return `${alias} was handed the ping, but its model has not answered. ${more}`;
  if (wokenAt) return `${alias} was sent a wake, but began no turn: close any dialog that is open there. ${more}`;
  if (isInTurn(peer.turn)) return `${alias} is in a turn, and has not come to take it. ${more}`;
  return `nothing woke ${alias} in time: run \`c2c doctor\`. ${more}`;
}
