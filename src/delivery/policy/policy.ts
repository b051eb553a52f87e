import type { Pause } from "../../store/brokers.ts";
import type { Copy, Reach } from "../../store/messages.ts";
import type { Settings } from "../../store/settings.ts";

/** When a message may reach its recipient's model, from soonest to only on request. */
export type WakeVerdict = "wake" | "along" | "later" | "hold";

/** A chance to hand mail over. `idle` also stands for the end of a turn, which mail may extend. */
export type Moment = "idle" | "tool" | "turn" | "poll";

/** What the policy needs to know of a message. */
export interface MessageFacts extends Pick<Copy, "topic" | "deferred" | "hop" | "reach" | "addressed" | "previewed"> {
  intent?: Copy["intent"];
  /** Waking for it spends no budget. */
  free: boolean;
  /** The recipient has said that it is waiting for this. */
  awaited?: boolean;
}

/** What the policy needs to know of a recipient. */
export interface Conditions extends Settings {
  alias: string;
  doNotDisturb: boolean;
  paused?: Pause;
  wakesSpent: number;
}

/** The rule that decided, for programs. */
export type DecisionCode =
  | "status_notice"
  | "previewed"
  | "do_not_disturb"
  | "paused"
  | "conflict_notice"
  | "note"
  | "unpaired"
  | "too_far"
  | "max_hops"
  | "budget_spent"
  | "awaited"
  | "auto_wake"
  | "addressed"
  | "not_addressed";

/** A verdict, and why. */
export interface Decision {
  verdict: WakeVerdict;
  code: DecisionCode;
  reason: string;
}

/** An ordinary message from a peer's own repository. */
export const DIRECT_MESSAGE: MessageFacts = {
  topic: null,
  deferred: 0,
  hop: 0,
  reach: "repo",
  addressed: 1,
  previewed: 0,
  free: false,
};

const NEAREST_FIRST: readonly Reach[] = ["repo", "host", "paired", "unpaired"];

const VERDICTS_AT: Record<Moment, readonly WakeVerdict[]> = {
  idle: ["wake"],
  tool: ["wake", "along"],
  turn: ["wake", "along", "later"],
  poll: ["wake", "along", "later", "hold"],
};

/** The whole wake policy, the same for every client. The first rule that fits decides. */
export function decide(message: MessageFacts, recipient: Conditions): Decision {
  const decision = (verdict: WakeVerdict, outcome: string) => (code: DecisionCode, reason: string): Decision => (
    { verdict, code, reason: reason + outcome }
  );
  const hold = decision("hold", ", so it waits for a poll"),
    later = decision("later", ", so it waits for the next turn");
  const along = decision("along", ", so it arrives once the recipient is working"), wake = decision("wake", "");
  const { maxHops, wakeBudget, wakeFrom } = recipient;

  if (message.topic !== null) return hold("status_notice", "it is a status notice");
  if (message.previewed) return hold("previewed", "its start has been shown");
  if (recipient.doNotDisturb) {
    return hold("do_not_disturb", `do-not-disturb is on (\`c2c dnd off --agent ${recipient.alias}\` ends it)`);
  }
  if (recipient.paused === "machine") return hold("paused", "this machine is paused (`c2c pause off --all` ends that)");
  if (recipient.paused) return hold("paused", "its repository is paused (`c2c pause off` there ends that)");
  if (message.intent === "conflict") return along("conflict_notice", "it is a notice of a conflict");
  if (message.deferred) return later("note", "it was sent as a note or as deferrable");
  if (message.reach === "unpaired") return later("unpaired", "it is from a key that this machine is not paired with");
  if (NEAREST_FIRST.indexOf(message.reach) > NEAREST_FIRST.indexOf(wakeFrom)) {
    return later("too_far", `the sender is outside wakeFrom (${wakeFrom})`);
  }
  if (message.hop >= maxHops) return later("max_hops", `the chain of replies has reached maxHops (${maxHops})`);
  if (!message.free && isBudgetSpent(recipient)) {
    return later("budget_spent", `the wake budget (${wakeBudget}) is spent until a person types a prompt`);
  }
  if (message.awaited) return wake("awaited", "the recipient is waiting for it");
  if (recipient.autoWake) return wake("auto_wake", "autoWake is on");
  if (message.addressed && recipient.wakeOnDirect) return wake("addressed", "it is addressed to the recipient");
  return along("not_addressed", message.addressed ? "wakeOnDirect is off" : "it does not name the recipient");
}

/** Whether a recipient has used up its wakes. */
export function isBudgetSpent({ wakeBudget, wakesSpent }: Conditions): boolean {
  return wakeBudget > 0 && wakesSpent >= wakeBudget;
}

/** Whether a guard against loops is what holds a message back. */
export function isGuarded({ code }: Decision): boolean {
  return code === "max_hops" || code === "budget_spent";
}

/** Whether mail with this verdict is handed over at this moment. */
export function isDue(verdict: WakeVerdict, moment: Moment): boolean {
  return VERDICTS_AT[moment].includes(verdict);
}
