import { isInTurn, type Turn, type TurnState, type WakeDelay } from "../../store/turn_states.ts";
import { backoffMs } from "../../util/backoff.ts";
import type { Effect, Facts, TurnEvent } from "./events.ts";

/** The next state, and what is to be done. */
export interface Transition {
  turn: Turn;
  effects: Effect[];
}

type EventOf<Type extends TurnEvent["type"]> = Extract<TurnEvent, { type: Type }>;

/** How long after a person stops a turn its mail is kept from starting another turn. */
export const ABORT_DELAY_SECONDS = 60;

/** A wake that has begun no turn for this long is sent again. */
export const WAKE_REPEAT_SECONDS = 60;

const RETRY_PAUSES = { firstMs: 1000, longestMs: 600_000 };

/** The whole turn machine, the same for every client. An event that does not apply gives `turn` itself back. */
export function step(turn: Turn, event: TurnEvent, facts: Facts): Transition {
  if (turn.state === "ended" && event.type !== "start") return ignore(turn);
  switch (event.type) {
    case "start": {
      if (event.isLate && turn.state !== "ended") return ignore(turn);
      const goesOn = event.midTurn && turn.state !== "ended";
      const effects: Effect[] = [{ type: "release" }, { type: "forgetHistory" }, { type: "ring" }];
      return { turn: goesOn ? turn : afresh("idle", facts), effects };
    }
    case "prompt":
      return prompt(turn, event, facts);
    case "tool":
      return tool(turn, event, facts);
    case "approval":
      return approval(turn, event, facts);
    case "settle":
      return { turn: answered(turn, facts), effects: [event] };
    case "stop":
      return stop(turn, event, facts);
    case "abort":
      return abort(turn, event, facts);
    case "fail":
      return fail(turn, event, facts);
    case "end": {
      const effects: Effect[] = [{ type: "release" }, { type: "forgetHistory" }, { type: "captureEnd" }, {
        type: "retire",
      }];
      return { turn: afresh("ended", facts), effects };
    }
    case "wakeSent":
      return wakeSent(turn, event, facts);
    case "wakeFailed": {
      if (turn.state !== "waking") return ignore({ ...turn, wakeError: event.reason });
      const effects: Effect[] = turn.isWakeCharged ? [{ type: "refundWake" }] : [];
      return { turn: { ...atRest(turn, facts), wakeError: event.reason }, effects };
    }
    case "wakeErrorCleared":
      return ignore({ ...turn, wakeError: undefined });
    case "obstacle":
      return ignore({ ...turn, obstacle: event.reason });
  }
}

/** Whether mail should wake the session now. */
export function mayWake(turn: Turn, facts: Facts): boolean {
  // The absolute difference is used, since the last wake lies in the future if the clock has gone back.
  const isFree = turn.state === "waking"
    ? Math.abs(facts.now - turn.since) > WAKE_REPEAT_SECONDS
    : turn.state === "idle" || turn.state === "failing";
  return isFree && hasUndelayedMail(turn, facts);
}

/** The delay in force at a time. A delay that has yet to begin was set before the clock went back, and is void. */
export function delayAt({ delay }: Turn, now: number): WakeDelay | undefined {
  return delay && delay.from <= now && now < delay.until ? delay : undefined;
}

function hasUndelayedMail(turn: Turn, facts: Facts): boolean {
  const delay = delayAt(turn, facts.now);
  return delay ? delay.throughCopy !== undefined && facts.hasNewerWakingMail : facts.hasWakingMail;
}

function prompt(turn: Turn, event: EventOf<"prompt">, facts: Facts): Transition {
  const { origin, cannotInject, carries = [] } = event;
  const isByPerson = origin === "person";
  const credit: Effect[] = isByPerson ? [{ type: "creditPrompt" }] : [];
  const capture: Effect = { type: "captureStart", origin, prompt: event.prompt };
  const isSameTurn = facts.settlesById || (event.turnId !== undefined && event.turnId === turn.id && !cannotInject);
  if (isInTurn(turn) && isSameTurn) {
    // Hooks hand nothing over here: a tool may be running, and its hook would settle the mail before the model saw it.
    const mail: Effect = facts.settlesById && origin !== "pointer"
      ? { type: "handOver", moment: "turn" }
      : { type: "markPending" };
    return { turn, effects: [...credit, ...isByPerson ? [capture] : [], mail] };
  }

  // A wake that no receiver has announced comes from a plugin or a monitor, or has outlived the turn that it waited for.
  const isUnannounced = turn.state !== "waking" && (origin === "pointer" || (cannotInject && !isByPerson));
  if (origin === "pointer" && !cannotInject) {
    const hasMail = facts.holdsMail || (isUnannounced ? hasUndelayedMail(turn, facts) : facts.hasTurnMail);
    if (!hasMail) return ignore(isUnannounced && !isInTurn(turn) ? turn : atRest(turn, facts));
  }
  const isOwedMail = cannotInject && (facts.hasTurnMail || facts.holdsMail);
  const next: Turn = {
    ...afresh("working", facts),
    id: event.turnId,
    startedAt: facts.now,
    isByPerson,
    isOwedMail,
    failure: turn.failure,
    failingSince: turn.failingSince,
    retries: isByPerson ? 0 : turn.retries,
    obstacle: turn.obstacle,
  };
  const mail: Effect[] = cannotInject
    ? [{ type: "lease", ids: carries }, ...isOwedMail || carries.length > 0 ? [{ type: "markPending" } as const] : []]
    : [{ type: "handOver", moment: "turn" }];
  const spend: Effect[] = isUnannounced && !turn.failure ? [{ type: "spendWake" }] : [];
  return { turn: next, effects: [...credit, { type: "release" }, ...spend, capture, ...mail] };
}

function tool(turn: Turn, { turnId = turn.id, isNoProof }: EventOf<"tool">, facts: Facts): Transition {
  const next = { ...working(answered(turn, facts), facts), id: turnId, isOwedMail: undefined };
  const settle: Effect[] = isNoProof || facts.settlesById ? [] : [{ type: "settle" }];
  return { turn: next, effects: [...settle, { type: "handOver", moment: turn.isOwedMail ? "turn" : "tool" }] };
}

function approval(turn: Turn, { isOpen, token }: EventOf<"approval">, facts: Facts): Transition {
  if (!isOpen) {
    if (!turn.dialog) return ignore(turn);
    if (turn.dialog.interrupts === "working") return ignore(working(turn, facts));
    return { turn: atRest(turn, facts), effects: [{ type: "ring" }] };
  }
  const dialog = { interrupts: turn.dialog?.interrupts ?? (isInTurn(turn) ? "working" : "idle"), token };
  // Only a model that has answered can want a tool approved. The hook after that tool shows that the dialog has closed.
  return { turn: { ...enter(answered(turn, facts), "approval", facts), dialog }, effects: [{ type: "markPending" }] };
}

function stop(turn: Turn, event: EventOf<"stop">, facts: Facts): Transition {
  const { isNoProof, hasAdvice, answer } = event;
  if (isNoProof && isOfAnotherTurn(turn, event)) return ignore(turn);
  const captureEnd: Effect = { type: "captureEnd", answer };
  if (isNoProof || facts.settlesById) {
    if (facts.holdsMail) {
      // The turn ended in no error, so the provider works, though the mail may not have reached it.
      return {
        turn: retrying(turn.failure ? succeeded(turn, facts) : turn, facts),
        effects: [{ type: "release" }, captureEnd, { type: "ring" }],
      };
    }
    if (!isInTurn(turn)) return ignore(turn);
    return { turn: atRest(succeeded(turn, facts), facts), effects: [{ type: "remind" }, captureEnd, { type: "ring" }] };
  }

  const effects: Effect[] = [{ type: "settle" }, { type: "remind" }, captureEnd];
  const mayGoOn = turn.extensions < facts.maxExtensions;
  const hasMail = mayGoOn &&
    ((turn.isOwedMail ? facts.hasTurnMail : facts.hasWakingMail) || facts.hasReminder || facts.hasConflictNotice);
  if (!hasMail && !(mayGoOn && hasAdvice)) {
    return { turn: atRest(succeeded(turn, facts), facts), effects: [...effects, { type: "ring" }] };
  }
  if (hasMail && !turn.isOwedMail) effects.push({ type: "spendWake" });
  effects.push({ type: "captureStart", origin: "pointer" }, {
    type: "handOver",
    moment: turn.isOwedMail ? "turn" : "tool",
  });
  const extended = { isByPerson: undefined, isOwedMail: undefined, extensions: turn.extensions + 1 };
  return { turn: { ...working(succeeded(turn, facts), facts), ...extended }, effects };
}

function abort(turn: Turn, event: EventOf<"abort">, facts: Facts): Transition {
  if (!isInTurn(turn) || isOfAnotherTurn(turn, event)) return ignore(turn);
  const throughCopy = event.delaysAllMail ? undefined : facts.newestHeldCopyId;
  const delay: WakeDelay = { cause: "abort", from: facts.now, until: facts.now + ABORT_DELAY_SECONDS, throughCopy };
  return {
    turn: { ...atRest(turn, facts), delay },
    effects: [{ type: "release" }, { type: "captureEnd" }, { type: "ring" }],
  };
}

function fail(turn: Turn, event: EventOf<"fail">, facts: Facts): Transition {
  if (isOfAnotherTurn(turn, event)) return ignore(turn);
  const failure = {
    kind: event.kind,
    message: event.message,
    since: turn.failure?.since ?? turn.failingSince ?? facts.now,
    at: facts.now,
  };
  // A return to idle that is reported before its failure looks like Esc. A failure that names the turn corrects that.
  const wasTakenForAborted = turn.delay?.cause === "abort" && turn.id !== undefined && turn.id === event.turnId;
  // A hook and a log may both report one failure, and only the first report ends the turn.
  const hasFailed = turn.state === "failing" && !wasTakenForAborted;
  const goesOn = event.willRetry ? isInTurn(turn) : hasFailed || turn.state === "waking";
  if (goesOn) return ignore({ ...turn.dialog ? working(turn, facts) : turn, failure });
  if (event.willRetry) return ignore(turn);
  return {
    turn: retrying({ ...turn, failure, failingSince: failure.since }, facts),
    effects: [
      { type: "release", keepsText: event.keepsText },
      { type: "remind", isRetry: true },
      { type: "captureEnd" },
      { type: "ring" },
    ],
  };
}

function wakeSent(turn: Turn, { isQueued }: EventOf<"wakeSent">, facts: Facts): Transition {
  const resting = isQueued && turn.state === "working" ? atRest(turn, facts) : turn;
  if (!mayWake(resting, facts)) return ignore(turn);
  // A provider's outage must not use up the budget, or the session would stay asleep once that is over.
  const isWakeCharged = !turn.failure && !facts.isWakeFree;
  const next: Turn = { ...resting, state: "waking", since: facts.now, isWakeCharged };
  return { turn: next, effects: isWakeCharged ? [{ type: "spendWake" }] : [] };
}

// A client may report the end of a turn when the next one has begun.
function isOfAnotherTurn({ id }: Turn, { turnId }: { turnId?: string }): boolean {
  return id !== undefined && turnId !== undefined && id !== turnId;
}

function ignore(turn: Turn): Transition {
  return { turn, effects: [] };
}

function afresh(state: TurnState, { now }: Facts): Turn {
  return { state, since: now, extensions: 0, retries: 0 };
}

function enter(turn: Turn, state: TurnState, { now }: Facts): Turn {
  return turn.state === state ? turn : { ...turn, state, since: now, dialog: undefined, isWakeCharged: undefined };
}

function working(turn: Turn, facts: Facts): Turn {
  return enter(turn, "working", facts);
}

/** Moves to the state between turns: `failing` if a failure stands, and otherwise `idle`. */
function atRest(turn: Turn, facts: Facts): Turn {
  return { ...enter(turn, turn.failure ? "failing" : "idle", facts), isByPerson: undefined, isOwedMail: undefined };
}

/** The model has answered, so its provider works. The turn may still fail, so the count of retries stands. */
function answered(turn: Turn, facts: Facts): Turn {
  if (!turn.failure) return turn;
  return { ...turn.state === "failing" ? enter(turn, "idle", facts) : turn, failure: undefined, delay: undefined };
}

/** A turn has come to its end with no error, and with its mail settled. */
function succeeded(turn: Turn, facts: Facts): Turn {
  return { ...answered(turn, facts), retries: 0, failingSince: undefined };
}

/** Ends a turn that failed or left its mail unsettled, and delays the next wake for twice as long as the last time. */
function retrying(turn: Turn, facts: Facts): Turn {
  const delay: WakeDelay = {
    cause: "retry",
    from: facts.now,
    until: facts.now + backoffMs(turn.retries, RETRY_PAUSES) / 1000,
  };
  return { ...atRest(turn, facts), retries: turn.retries + 1, delay };
}
