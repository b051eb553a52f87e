import type { Copy, Reach } from "../../store/messages.ts";
import type { Settings } from "../../store/settings.ts";

/** When a message may reach its recipient's model, from soonest to only on request. */
export type WakeVerdict = "wake" | "along" | "later" | "hold";

/** A chance to hand mail over. `idle` also stands for the end of a turn, which mail may extend. */
export type Moment = "idle" | "tool" | "turn" | "poll";

/** What the policy needs to know of a message. */
export interface MessageFacts extends Pick<Copy, "topic" | "deferred" | "hop" | "reach" | "addressed" | "previewed"> {
  /** Waking for it spends no budget. */
  free: boolean;
  /** The recipient has said that it is waiting for this. */
  awaited?: boolean;
}

/** What the policy needs to know of a recipient. */
export interface Conditions extends Settings {
  doNotDisturb: boolean;
  paused: boolean;
  wakesSpent: number;
}

/** A verdict, and why. */
export interface Decision {
  verdict: WakeVerdict;
  reason: string;
  /** A guard against loops is what holds the message back. */
  guarded?: true;
}

const NEAREST_FIRST: readonly Reach[] = ["repo", "host", "paired", "unpaired"];

const VERDICTS_AT: Record<Moment, readonly WakeVerdict[]> = {
  idle: ["wake"],
  tool: ["wake", "along"],
  turn: ["wake", "along", "later"],
  poll: ["wake", "along", "later", "hold"],
};

/** The whole wake policy, the same for every client. The first rule that fits decides. */
export function decide(message: MessageFacts, recipient: Conditions): Decision {
  const hold = (reason: string): Decision => ({ verdict: "hold", reason: `${reason}, so it waits for a poll` });
  const later = (reason: string): Decision => ({
    verdict: "later",
    reason: `${reason}, so it waits for the next turn`,
  });
  const { maxHops, wakeBudget, wakeFrom } = recipient;

  if (message.topic !== null) return hold("it is a status notice");
  if (message.previewed) return hold("its start has been shown");
  if (recipient.doNotDisturb) return hold("do-not-disturb is on (`c2c dnd off` ends it)");
  if (recipient.paused) return hold("the broker is paused (`c2c pause off` ends that)");

  if (message.deferred) return later("it was sent as a note or as deferrable");
  if (message.reach === "unpaired") return later("it is from a key that this machine is not paired with");
  if (NEAREST_FIRST.indexOf(message.reach) > NEAREST_FIRST.indexOf(wakeFrom)) {
    return later(`the sender is outside wakeFrom (${wakeFrom})`);
  }
  if (message.hop >= maxHops) {
    return { ...later(`the chain of replies has reached maxHops (${maxHops})`), guarded: true };
  }
  if (!message.free && wakeBudget > 0 && recipient.wakesSpent >= wakeBudget) {
    return { ...later(`the wake budget (${wakeBudget}) is spent until a person types a prompt`), guarded: true };
  }

  if (message.awaited) return { verdict: "wake", reason: "the recipient is waiting for it" };
  if (recipient.autoWake) return { verdict: "wake", reason: "autoWake is on" };
  if (message.addressed && recipient.wakeOnDirect) {
    return { verdict: "wake", reason: "it is addressed to the recipient" };
  }
  const why = message.addressed ? "wakeOnDirect is off" : "it does not name the recipient";
  return { verdict: "along", reason: `${why}, so it arrives once the recipient is working` };
}

/** Whether mail with this verdict is handed over at this moment. */
export function isDue(verdict: WakeVerdict, moment: Moment): boolean {
  return VERDICTS_AT[moment].includes(verdict);
}
