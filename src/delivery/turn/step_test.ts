import assert from "node:assert/strict";
import * as fc from "fast-check";
import { blockedSince, isInTurn, type Turn } from "../../store/turn_states.ts";
import type { Facts, TurnEvent } from "./events.ts";
import { mayWake, step } from "./step.ts";

const IDLE: Turn = { state: "idle", since: 0, extensions: 0, retries: 0 };
const MAIL: Facts = {
  now: 1000,
  maxExtensions: 2,
  settlesById: false,
  holdsMail: false,
  hasWakingMail: true,
  hasNewerWakingMail: false,
  hasTurnMail: true,
  isWakeFree: false,
  hasReminder: false,
  newestHeldCopyId: 7,
};

const flag = fc.boolean(), turnId = fc.constantFrom(undefined, "a", "b");
const of = (type: string, fields = {}) => fc.record({ type: fc.constant(type), ...fields });
const events = fc.oneof(
  of("start", { midTurn: flag, isLate: flag }),
  of("prompt", { origin: fc.constantFrom("person", "pointer", "notification"), turnId, cannotInject: flag }),
  of("tool", { turnId, isNoProof: flag }),
  of("approval", { isOpen: flag }),
  of("settle", { ids: fc.constant(["m"]) }),
  of("stop", { turnId, isNoProof: flag, hasAdvice: flag }),
  of("abort", { turnId, delaysAllMail: flag }),
  of("fail", { turnId, kind: fc.constantFrom("quota", "other"), willRetry: flag, keepsText: flag }),
  of("end"),
  of("wakeSent", { isQueued: flag }),
  of("wakeFailed", { reason: fc.constant("a draft") }),
  of("wakeErrorCleared"),
  of("obstacle", { reason: fc.constantFrom(undefined, "no screen") }),
) as fc.Arbitrary<TurnEvent>;
const moments = fc.record({
  seconds: fc.constantFrom(0, 0.5, 5, 61, 700),
  holdsMail: flag,
  hasWakingMail: flag,
  hasNewerWakingMail: flag,
  hasTurnMail: flag,
  isWakeFree: flag,
  hasReminder: flag,
});

/** Checks a rule at each step of many histories. */
function always(rule: (it: { before: Turn; event: TurnEvent; facts: Facts; turn: Turn; effects: string[] }) => void) {
  const histories = fc.array(fc.tuple(events, moments), { maxLength: 40, size: "max" });
  const property = fc.property(flag, histories, (settlesById, history) => {
    let before = IDLE, now = MAIL.now;
    for (const [event, { seconds, ...mail }] of history) {
      const facts = Object.freeze({ ...MAIL, ...mail, settlesById, now: now += seconds });
      const { turn, effects } = step(Object.freeze(before), event, facts);
      rule({ before, event, facts, turn, effects: effects.map(({ type }) => type) });
      before = JSON.parse(JSON.stringify(turn));
    }
  });
  fc.assert(property, { seed: 13, numRuns: 400 });
}

function play(turn: Turn, ...events: TurnEvent[]) {
  return events.reduce((state, event) => step(state, event, MAIL).turn, turn);
}

Deno.test("a state carries what belongs to it, and nothing else", () => {
  always(({ turn }) => {
    assert.equal(turn.dialog !== undefined, turn.state === "approval");
    if (turn.state === "failing") assert.ok(turn.failure);
    if (turn.state === "idle" || turn.state === "ended") assert.equal(blockedSince(turn), undefined);
    if (!isInTurn(turn)) assert.ok(!turn.isByPerson && !turn.isOwedMail);
    assert.ok(turn.extensions <= MAIL.maxExtensions);
  });
});

Deno.test("mail is settled only on evidence", () => {
  always(({ event, facts, effects }) => {
    const isProof = (event.type === "tool" || event.type === "stop") && !event.isNoProof && !facts.settlesById;
    if (effects.includes("settle")) assert.ok(event.type === "settle" || isProof);
  });
});

Deno.test("mail is handed only to a turn that runs, and no turn's end leaves any in its hands", () => {
  always(({ before, event, facts, turn, effects }) => {
    if (effects.includes("handOver")) assert.ok(isInTurn(turn));
    const hasEnded = before.state === "working" && !isInTurn(turn) && event.type !== "wakeSent";
    if (hasEnded && facts.holdsMail) assert.ok(effects.includes("release") || effects.includes("settle"));
  });
});

Deno.test("only a start brings an ended session back", () => {
  always(({ before, event, turn, effects }) => {
    if (before.state === "ended" && event.type !== "start") assert.deepEqual([turn, effects], [before, []]);
  });
});

Deno.test("no session is left asleep: outside a turn, mail wakes it within ten minutes", () => {
  always(({ facts, turn }) => {
    if (!isInTurn(turn) && turn.state !== "ended") assert.ok(mayWake(turn, { ...MAIL, now: facts.now + 600 }));
  });
});

Deno.test("no dialog is woken, and no wake for a failing provider spends the budget", () => {
  always(({ before, event, turn, effects }) => {
    if (before.state === "approval") assert.notEqual(turn.state, "waking");
    if (before.failure && event.type !== "stop") assert.ok(!effects.includes("spendWake"));
    if (effects.includes("refundWake")) assert.ok(before.isWakeCharged);
  });
});

Deno.test("the pause after a failure doubles up to ten minutes, and ends with a turn that succeeds", () => {
  let turn = IDLE;
  const pauses = Array.from({ length: 12 }, () => {
    turn = play(turn, { type: "prompt", origin: "notification" }, { type: "fail", kind: "quota" });
    return turn.delay!.until - MAIL.now;
  });
  assert.deepEqual(pauses, [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 600, 600]);
  assert.equal(play(turn, { type: "fail", kind: "other" }).retries, 12, "one failure that is reported twice");
  assert.ok(mayWake(turn, { ...MAIL, now: MAIL.now - 1 }), "the clock has gone back");
  const answering = play(turn, { type: "prompt", origin: "notification" }, { type: "tool" });
  assert.equal(answering.failure, undefined);
  const later = step(answering, { type: "fail", kind: "quota" }, { ...MAIL, now: 5000 }).turn;
  assert.deepEqual([later.delay!.until, later.failure!.since], [5600, MAIL.now], "each turn fails after a tool");
  assert.equal(play(answering, { type: "stop" }).retries, 0);
});

Deno.test("after an abort the same mail waits for a minute, and newer mail does not", () => {
  const turn = play(IDLE, { type: "prompt", origin: "person" }, { type: "abort" });
  assert.equal(mayWake(turn, { ...MAIL, now: MAIL.now + 59 }), false);
  assert.equal(play(turn, { type: "prompt", origin: "pointer" }).state, "idle", "a wake that was queued");
  assert.ok(mayWake(turn, { ...MAIL, now: MAIL.now + 60 }));
  assert.ok(mayWake(turn, { ...MAIL, hasNewerWakingMail: true }));
});

Deno.test("a failure that is reported after its turn was taken for aborted is retried like any other", () => {
  const failed = play(IDLE, { type: "prompt", origin: "person", turnId: "a" }, { type: "fail", kind: "other" });
  const failure: TurnEvent = { type: "fail", kind: "other", turnId: "b" };
  for (const before of [IDLE, failed]) {
    const aborted = play(before, { type: "prompt", origin: "notification", turnId: "b" }, { type: "abort" });
    const turn = play(aborted, failure, failure);
    assert.deepEqual([turn.delay!.cause, turn.retries], ["retry", before.retries + 1]);
    assert.equal(play(aborted, { ...failure, turnId: "a" }).delay!.cause, "abort", "an earlier turn's failure");
  }
});
