import assert from "node:assert/strict";
import * as fc from "fast-check";
import { namesIn } from "../platform/files.ts";
import { bodyOf } from "./bodies.ts";
import { ensureBroker } from "./brokers.ts";
import { available, heldByAgent, history, lease, release, releaseAbandoned, settle, unread } from "./inbox.ts";
import { joinReaders } from "./locks.ts";
import { post } from "./mail.ts";
import { claimAlias } from "./names.ts";
import { aliasOwner, ensureInbox } from "./peers.ts";
import { Store } from "./store.ts";

const ALIASES = ["ann", "bob"];

/** The store, and beside it what a list per alias says it should hold. */
class Trial {
  readonly folder = Deno.makeTempDirSync({ prefix: "c2c-model-" });
  store = this.open();
  readonly brokerId = ensureBroker(this.store, { root: this.folder, kind: "island" }).id;
  readonly inboxes = new Map(ALIASES.map((alias) => [alias, { unread: [], settled: [], polls: [] }]));
  serial = 0;

  constructor() {
    for (const alias of ALIASES) this.takeOver(alias);
  }

  open() {
    const store = new Store(this.folder, { warn: assert.fail });
    store.run("PRAGMA synchronous = OFF"); // Only for speed: power loss is not among the steps.
    return store;
  }

  peerId(alias) {
    return aliasOwner(this.store, this.brokerId, alias).id;
  }

  send(alias, { text, ephemeral, topic, fails }) {
    const body = `${this.serial++} ${text}`;
    const to = { peerId: this.peerId(alias), brokerId: this.brokerId, toAlias: alias, reach: "repo", addressed: true };
    const attempt = () =>
      this.store.write(() => {
        post(this.store, { fromAlias: "x", kind: "direct", body, ephemeral: ephemeral && !topic && !fails, topic }, [
          to,
        ]);
        if (fails) throw new Error("Crashed before the commit");
      });
    if (fails) return assert.throws(attempt, /Crashed/);
    attempt();
    const inbox = this.inboxes.get(alias);
    inbox.unread = inbox.unread.filter((mail) => !topic || mail.topic !== topic || mail.holder);
    inbox.unread.push({ body, ephemeral: ephemeral && !topic, topic, attempts: 0 });
  }

  lease(alias, count, holder) {
    const { store } = this;
    const inbox = this.inboxes.get(alias);
    const peerId = this.peerId(alias);
    // What dead polls held comes free once no poll is running.
    const isFree = (mail) => !mail.holder || (mail.holder === "command" && inbox.polls.length === 0);
    const expected = inbox.unread.filter(isFree).slice(0, count);
    if (holder === "command") { for (const mail of inbox.unread.filter(isFree)) mail.holder = undefined; }
    store.write(() => {
      if (holder === "command") releaseAbandoned(store, peerId);
      const copies = available(store, peerId).take(count).toArray();
      assert.deepEqual(copies.map((copy) => bodyOf(store, copy.messageRow)), expected.map(({ body }) => body));
      if (holder === "command") inbox.polls.push({ lock: joinReaders(store, peerId), copies, expected });
      lease(store, copies, holder);
    });
    for (const mail of expected) Object.assign(mail, { holder, attempts: mail.attempts + 1 });
  }

  endPoll(alias, survives) {
    const poll = this.inboxes.get(alias).polls.shift();
    if (poll && survives) this.settle(alias, poll.copies, poll.expected);
    poll?.lock.close();
  }

  endTurn(alias, hasEvidence) {
    const copies = heldByAgent(this.store, this.peerId(alias));
    const held = this.inboxes.get(alias).unread.filter(({ holder }) => holder === "agent");
    if (hasEvidence) return this.settle(alias, copies, held);
    release(this.store, copies);
    for (const mail of held) mail.holder = undefined;
  }

  settle(alias, copies, expected) {
    settle(this.store, copies);
    const inbox = this.inboxes.get(alias);
    inbox.unread = inbox.unread.filter((mail) => !expected.includes(mail));
    inbox.settled.push(...expected.filter(({ ephemeral }) => !ephemeral));
  }

  takeOver(alias) {
    const inbox = this.inboxes.get(alias);
    while (inbox.polls.length > 0) this.endPoll(alias, false);
    const peerId = ensureInbox(this.store, `session-${this.serial++}`, this.brokerId).id;
    claimAlias(this.store, { peerId, brokerId: this.brokerId, alias });
    for (const mail of inbox.unread) mail.holder = undefined;
  }

  reopen() {
    this.store[Symbol.dispose]();
    this.store = this.open();
  }

  check() {
    const { store } = this;
    const bodies = (copies) => copies.map((copy) => bodyOf(store, copy.messageRow));
    for (const [alias, inbox] of this.inboxes) {
      const copies = [...unread(store, this.peerId(alias))];
      assert.deepEqual(bodies(copies), inbox.unread.map(({ body }) => body));
      assert.deepEqual(copies.map((copy) => copy.attempts), inbox.unread.map((mail) => mail.attempts));
      assert.deepEqual(
        bodies(history(store, this.peerId(alias), 999)).sort(),
        inbox.settled.map(({ body }) => body).sort(),
      );
    }
    const ephemerals = [...this.inboxes.values()].flatMap((inbox) => inbox.unread).filter((mail) => mail.ephemeral);
    assert.equal(namesIn(`${this.folder}/ephemeral`).length, ephemerals.length);
  }

  [Symbol.dispose]() {
    for (const { polls } of this.inboxes.values()) for (const { lock } of polls) lock.close();
    this.store[Symbol.dispose]();
    Deno.removeSync(this.folder, { recursive: true });
  }
}

Deno.test("under any order of sends, leases, crashes and takeovers, the store holds what a list would", async () => {
  const alias = fc.constantFrom(...ALIASES);
  const rarely = fc.integer({ min: 0, max: 5 }).map((roll) => roll === 5);
  const letter = fc.record({
    text: fc.oneof(fc.string({ unit: "grapheme" }), fc.constantFrom("\0", "\ufeff", "\r\n")),
    ephemeral: rarely,
    fails: rarely,
    topic: fc.constantFrom(undefined, undefined, undefined, "status"),
  });
  const step = fc.oneof(
    { weight: 6, arbitrary: fc.tuple(fc.constant("send"), alias, letter) },
    { weight: 4, arbitrary: fc.tuple(fc.constant("lease"), alias, fc.nat(3), fc.constantFrom("agent", "command")) },
    { weight: 4, arbitrary: fc.tuple(fc.constantFrom("endPoll", "endTurn"), alias, fc.boolean()) },
    { weight: 1, arbitrary: fc.tuple(fc.constantFrom("takeOver", "reopen"), alias) },
  );
  await fc.assert(
    fc.property(fc.array(step, { minLength: 20, maxLength: 60 }), (steps) => {
      using trial = new Trial();
      for (const [name, ...args] of steps) {
        trial[name](...args);
        trial.check();
      }
    }),
    { seed: 20_260_101, numRuns: 100 },
  );
});
