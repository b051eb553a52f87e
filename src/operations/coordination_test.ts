import assert from "node:assert/strict";
import * as fc from "fast-check";
import { CLIENTS } from "../clients/mod.ts";
import { slotAfter } from "../coordination/slots.ts";
import { register } from "../delivery/registration.ts";
import { finishReply } from "../delivery/reply.ts";
import { runTimers } from "../delivery/timers.ts";
import { Context } from "../identity/context.ts";
import { UserError } from "../util/errors.ts";
import { ack, ask, decline, delegate, listAsks } from "./coordination/asks.ts";
import { scheduleCreate } from "./coordination/schedules.ts";
import { listWaits, waitForMessage } from "./coordination/waits.ts";
import { pollInbox } from "./mail/inbox.ts";
import { perform } from "./operation.ts";

const ALIASES = ["ann", "bob", "cat"];
// The evenings before Berlin's clocks go forward, and back.
const STARTS = ["2030-03-30T22:10:00Z", "2030-10-26T22:10:00Z"].map(Date.parse);

class Crash extends Error {}

/** Three peers on one store, whose process may die before any statement, under a clock that the test moves. */
class Trial {
  readonly folder = Deno.makeTempDirSync({ prefix: "c2c-model-" });
  readonly realNow = Date.now;
  readonly received = new Map(ALIASES.map((alias) => [alias, []]));
  root = this.open();
  serial = 0;

  constructor(public clock: number) {
    Date.now = () => this.clock;
    for (const alias of ALIASES) register(this.root, this.root.broker, { sessionId: alias, alias });
  }

  open() {
    const env = (name) => ({ HOME: this.folder })[name];
    const root = new Context({ clients: CLIENTS, note() {}, env, cwd: this.folder, root: this.folder });
    root.store.run("PRAGMA synchronous = OFF"); // Only for speed: power loss is not among the steps.
    return root;
  }

  /** Runs an operation as a peer. With `fuse`, the process dies before that many writes are done, or before it replies. */
  async as(alias, operation, input, fuse = Infinity) {
    const call = this.root.fork({ sessionId: alias });
    const { store } = call;
    const run = store.run.bind(store);
    store.run = (...args) => {
      if (fuse-- <= 0) throw new Crash();
      return run(...args);
    };
    try {
      await runTimers(store);
      const result = await perform(call, operation, input);
      if (fuse < 2) throw new Crash();
      fuse = Infinity;
      finishReply(call, { delivered: true });
      this.received.get(alias).push(...operation === pollInbox ? result : result.message ? [result.message] : []);
      return result;
    } catch (error) {
      if (!(error instanceof Crash || error instanceof UserError)) throw error;
      finishReply(call, { delivered: false });
      store[Symbol.dispose]();
      this.root = this.open();
    } finally {
      delete store.run;
    }
  }

  askIds() {
    return this.root.store.all("SELECT messageId FROM messages WHERE intent = 'ask'").map((row) => row.messageId);
  }

  [Symbol.dispose]() {
    Date.now = this.realNow;
    this.root.store[Symbol.dispose]();
    Deno.removeSync(this.folder, { recursive: true });
  }
}

const STEPS = {
  ask: (trial, { who, whom, pick, fuse }) =>
    trial.as(who, ask, { peer_name: whom, query: `ask ${trial.serial++}`, expires_sec: 1800 * (pick + 1) }, fuse),
  ack: (trial, step) => closeOne(trial, step, ack, { message: "done" }),
  decline: (trial, step) => closeOne(trial, step, decline, { reason: "no" }),
  delegate: (trial, step) => closeOne(trial, step, delegate, { peer_name: step.whom }),
  poll: (trial, { who, fuse }) => trial.as(who, pollInbox, {}, fuse),
  wait: (trial, { who, whom, fuse }) => trial.as(who, waitForMessage, { from: whom }, fuse),
  schedule: (trial, { who, whom, pick, fuse }) => {
    const when = [{ fire_at: "45m" }, { cron: "30 2 * * *", tz: "Europe/Berlin" }, {
      cron: "*/20 * * * *",
      tz: "Europe/Berlin",
    }];
    const kind = pick % 2 ? "ask" : "notify";
    return trial.as(
      who,
      scheduleCreate,
      { to_peer: whom, text: `slot ${trial.serial++}`, kind, ...when[pick % 3] },
      fuse,
    );
  },
  tick: (trial, { pick }) => trial.clock += [1, 20, 35, 60, 95, -5][pick] * 60_000,
};

function closeOne(trial, { who, pick, fuse }, operation, input) {
  const id = trial.askIds().at(-1 - pick % 3);
  return id && trial.as(who, operation, { correlation_id: id, ...input }, fuse);
}

Deno.test("through crashes and a moving clock, no ask is lost or closed twice, and no slot fires twice", async () => {
  const alias = fc.constantFrom(...ALIASES);
  const step = fc.record({
    name: fc.constantFrom(...Object.keys(STEPS), "tick", "poll", "ack"),
    who: alias,
    whom: alias,
    pick: fc.nat(5),
    fuse: fc.oneof(fc.constant(Infinity), fc.nat(8)),
  });
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...STARTS),
      fc.array(step, { minLength: 30, maxLength: 60 }),
      async (start, steps) => {
        using trial = new Trial(start);
        for (const step of steps) await STEPS[step.name](trial, step);

        const open = new Set();
        for (const alias of ALIASES) await trial.as(alias, listAsks, {});
        for (const alias of ALIASES) {
          const waits = await trial.as(alias, listWaits, {});
          const rows = await trial.as(alias, pollInbox, {});
          const unmet = waits.filter(({ from }) => !rows.some((row) => row.from_alias === from));
          assert.deepEqual(await trial.as(alias, listWaits, {}), unmet, "a wait ends exactly when its match is taken");
        }
        for (const alias of ALIASES) for (const row of await trial.as(alias, listAsks, {})) open.add(row.message_id);
        for (const alias of ALIASES) await trial.as(alias, pollInbox, {});

        const mail = [...trial.received.values()].flat();
        for (const id of trial.askIds()) {
          const { fromAlias } = trial.root.store.get("SELECT fromAlias FROM messages WHERE messageId = ?", id);
          const closes = trial.received.get(fromAlias).filter((row) => row.in_reply_to === id);
          assert.equal(closes.length, open.has(id) ? 0 : 1, `closes of ${id}`);
          if (open.has(id)) assert.ok(mail.some((row) => row.ask_id === id), `${id} never reached its holder`);
        }
        const firings = trial.root.store.all("SELECT messageId, ts FROM messages WHERE messageId LIKE 'sched-%'");
        for (const own of Object.values(Object.groupBy(firings, ({ messageId }) => messageId.slice(0, 14)))) {
          const slots = own.map(({ messageId }) => Number(messageId.slice(15)) / 1000);
          // Each firing is for a slot that lay ahead when the one before was sent.
          own.forEach(({ ts }, at) => assert.ok(slots[at] <= ts && (at === 0 || slots[at] > own[at - 1].ts - 0.01)));
        }
        for (const rows of trial.received.values()) {
          assert.equal(
            new Set(rows.map((row) => row.message_id)).size,
            rows.length,
          );
        }
      },
    ),
    { seed: 20_300_331, numRuns: 60 },
  );
});

Deno.test("a daily slot comes once on the day that skips its hour, and once on the day that repeats it", () => {
  const daily = { cron: "30 2 * * *", timeZone: "Europe/Berlin", everySeconds: null, dueAt: null };
  for (const start of STARTS) {
    const slots = new Set();
    // Asked from every tenth minute of the night, as a receiver that wakes at any moment would ask.
    for (let time = start / 1000; time < start / 1000 + 8 * 3600; time += 600) {
      const slot = slotAfter(daily, time);
      assert.ok(slot > time);
      slots.add(slot);
    }
    assert.equal(slots.size, 2, [...slots].map((slot) => new Date(slot * 1000).toISOString()).join());
  }
});
