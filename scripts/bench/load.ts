import { messageOf } from "../../src/util/errors.ts";
import { sleep } from "../../src/util/wait.ts";
import { Bus, type Job } from "./bus.ts";
import { Conversation } from "./conversation.ts";
import { percentile, type Row } from "./report.ts";

// The load that agent-bridge publishes, and the p95 that it reports for it on a machine of its own.
const PUBLISHED = { peers: 36, senders: 30, sendsASecond: 15, hooksASecond: 6, stored: 8000 };
const PUBLISHED_P95_MS = { send: 1127, hook: 1520 };
const SECONDS = 30;
const SESSIONS = Array.from({ length: PUBLISHED.peers }, (_, index) => `peer-${index}`);

/** An agent in the middle of a turn. */
interface Worker {
  send(to: string, body: string): Promise<unknown>;
  /** Gives what its model would be shown after a tool call. */
  hook(): Promise<string>;
}

/** A busy team through commands and hooks, and then ten times its traffic through `attach`. */
export async function load(c2c: string): Promise<Row[]> {
  return [
    ...await underLoad(c2c, { name: "published load", factor: 1, join: withHooks }),
    ...await underLoad(c2c, { name: `10 x load, ${SESSIONS.length} attach`, factor: 10, join: withAttach }),
  ];
}

async function withHooks(bus: Bus, sessionId: string): Promise<Worker> {
  const pid = `${bus.start({ command: ["sleep", "3600"] }).pid}`;
  const own = (job: Job): Job => ({ ...job, env: { CLAUDE_CODE_SESSION_ID: sessionId, CLAUDE_PID: pid } });
  for (const event of ["SessionStart", "UserPromptSubmit"]) await bus.time(own(bus.hook(sessionId, event)));
  const hook = own(bus.hook(sessionId, "PostToolBatch"));
  return {
    send: (to, body) => bus.time(own({ command: [bus.c2c, "send", to, body] })),
    async hook(): Promise<string> {
      const { success, stdout, stderr } = await bus.start(hook).output();
      if (!success) throw new Error(`A hook failed: ${new TextDecoder().decode(stderr)}`);
      // The rest of the output shows the person the start of each message.
      return JSON.parse(new TextDecoder().decode(stdout) || "{}").hookSpecificOutput?.additionalContext ?? "";
    },
  };
}

async function withAttach(bus: Bus, sessionId: string): Promise<Worker> {
  const attach = new Conversation(bus.start({ command: [bus.c2c, "attach", "bench"] }));
  await attach.ask("start", { session_id: sessionId });
  await attach.ask("turn", { origin: "person" });
  return {
    send: (to, body) => attach.ask("call", { name: "send", arguments: { to_alias: to, content: body } }),
    async hook(): Promise<string> {
      const { ids, text } = await attach.ask<{ ids: string[]; text: string }>("take");
      if (ids.length > 0) await attach.ask("settle", { ids });
      return text;
    },
  };
}

async function underLoad(
  c2c: string,
  { name, factor, join }: { name: string; factor: number; join: (bus: Bus, sessionId: string) => Promise<Worker> },
): Promise<Row[]> {
  await using bus = await Bus.open(c2c);
  bus.fill({ peers: PUBLISHED.peers * factor, messages: PUBLISHED.stored * factor });
  const workers: Worker[] = [];
  for (const sessionId of SESSIONS) workers.push(await join(bus, sessionId));

  const sent: string[] = [], shown: string[] = [];
  const send = async (count: number): Promise<void> => {
    const from = count % PUBLISHED.senders;
    const to = (from + 1 + Math.floor(count / PUBLISHED.senders) % (workers.length - 1)) % workers.length;
    await workers[from]!.send(SESSIONS[to]!, `load-${count}. ${"Please look at the failing test. ".repeat(6)}`);
    sent.push(`${to}: load-${count}.`);
  };
  const hook = async (count: number): Promise<number> => {
    const index = count % workers.length;
    const marks = (await workers[index]!.hook()).match(/load-\d+\./g) ?? [];
    shown.push(...marks.map((mark) => `${index}: ${mark}`));
    return marks.length;
  };
  const failures: string[] = [];
  const counting = (call: (count: number) => Promise<unknown>) => (count: number): Promise<unknown> =>
    call(count).catch((error) => failures.push(messageOf(error)));
  const [sends, hooks] = await Promise.all([
    atRate(PUBLISHED.sendsASecond * factor, counting(send)),
    atRate(PUBLISHED.hooksASecond * factor, counting(hook)),
  ]);
  for (const index of workers.keys()) while (await hook(index) > 0);
  if (failures.length > 0) console.error(`The first call that failed: ${failures[0]}`);

  const arrived = new Set(shown).intersection(new Set(sent)).size;
  const timing = (what: "send" | "hook", samples: number[]): Row => ({
    what: `${name}: ${what}`,
    measured: `p50 ${percentile(samples, 0.5).toFixed(1)}, p95 ${percentile(samples, 0.95).toFixed(1)} ms`,
    target: `p95 under ${PUBLISHED_P95_MS[what]} ms`,
    met: percentile(samples, 0.95) < PUBLISHED_P95_MS[what],
  });
  return [timing("send", sends), timing("hook", hooks), {
    what: `${name}: arrived`,
    measured: `${arrived} of ${sent.length}, ${shown.length - arrived} extra`,
    target: "all, each once",
    met: arrived === sent.length && shown.length === arrived,
  }, {
    what: `${name}: failed calls`,
    measured: `${failures.length}`,
    target: "none",
    met: failures.length === 0,
  }];
}

/** Starts each call on time, however slow the others are, and counts its milliseconds from when it was due. */
async function atRate(perSecond: number, call: (count: number) => Promise<unknown>): Promise<number[]> {
  const started = performance.now();
  const calls: Promise<number>[] = [];
  for (let count = 0; count < perSecond * SECONDS; count++) {
    const due = started + count / perSecond * 1000;
    while (performance.now() < due) await sleep(Math.max(1, due - performance.now()));
    calls.push(call(count).then(() => performance.now() - due));
  }
  return await Promise.all(calls);
}
