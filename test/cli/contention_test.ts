// Takes about 15 s on 2 cores.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { scenario } from "../support/checks.ts";
import { bodiesIn } from "../support/envelopes.ts";
import { lines } from "../support/lines.ts";
import { Monitor } from "../support/monitor.ts";
import { contents, type Json, Peer, peers } from "../support/peer.ts";
import { killIfRunning, until, type World } from "../support/world.ts";

/** Runs Claude Code's hook for one event of the peer's session, and gives the bodies of the mail that it hands over. */
async function hook(world: World, peer: Peer, event: Record<string, unknown>): Promise<string[]> {
  const payload = { session_id: peer.sessionId, cwd: peer.cwd, transcript_path: `${world.dir}/transcript`, ...event };
  const { code, stdout, stderr } = await world.c2c(["hook", "claude"], {
    env: { CLAUDE_PID: String(peer.pid), CLAUDE_CODE_SESSION_ID: peer.sessionId },
    stdin: JSON.stringify(payload),
  });
  assert.equal(code, 0, stderr);
  const context: string = JSON.parse(stdout || "{}").hookSpecificOutput?.additionalContext ?? "";
  return bodiesIn(context);
}

function ids(rows: Json[]): string[] {
  return rows.map((row) => row.message_id);
}

scenario("20 senders and three competing receivers: 120 handed over once, in each sender's order", async (world) => {
  const reader = new Peer(world);
  await hook(world, reader, { hook_event_name: "SessionStart", source: "startup" });
  const { alias } = await reader.json(["whoami"]);
  const senders = await peers(world, ...Array.from({ length: 20 }, (_, index) => `sender${index}`));
  const monitor = await Monitor.start(reader, "--drain");
  const hooked = await hook(world, reader, { hook_event_name: "UserPromptSubmit", prompt: "Get to work" });
  const polled: string[] = [];

  let sending = true;
  const repeat = async (take: () => Promise<unknown>) => {
    while (sending) await take();
  };
  const sendSix = async (sender: Peer) => {
    const receipts = [];
    for (let count = 0; count < 6; count++) receipts.push(await sender.send(alias, `${sender.sessionId} ${count}`));
    return contents(receipts);
  };
  const [sent] = await Promise.all([
    Promise.all(senders.map(sendSix)).finally(() => sending = false),
    repeat(async () => polled.push(...await reader.poll())),
    repeat(async () => hooked.push(...await hook(world, reader, { hook_event_name: "PostToolBatch", tool_calls: [] }))),
  ]);
  await until("the inbox to empty", async () => {
    hooked.push(...await hook(world, reader, { hook_event_name: "PostToolBatch", tool_calls: [] }));
    return (await reader.peek()).length === 0;
  });
  await monitor.stop();

  const shares = [hooked, polled, contents(monitor.events())];
  assert.equal(shares.flat().length, 120);
  assert.deepEqual(shares.flat().sort(), sent.flat().sort());
  for (const share of shares) {
    for (const fromOne of sent) {
      assert.deepEqual(share.filter((body) => fromOne.includes(body)), fromOne.filter((body) => share.includes(body)));
    }
  }
});

scenario("senders and receivers killed at random lose nothing confirmed, and every repeat is marked", async (world) => {
  const [reader, ...senders] = await peers(world, "reader", "ann", "bob", "cat");
  const percents = await fc.sample(fc.noBias(fc.integer({ min: 50, max: 150 })), { seed: 2026, numRuns: 1000 });
  let draws = 0;
  // Scaled to how long a run takes here and now, so that kills land in all of its phases on any machine.
  let usualMs = 100;
  const randomMoment = () => usualMs * percents[draws++ % percents.length]! / 100;
  const killed = { send: 0, receive: 0 };
  async function runAtRisk(child: Deno.ChildProcess, role: keyof typeof killed) {
    const timer = setTimeout(() => killIfRunning(child), randomMoment());
    const status = child.status.finally(() => clearTimeout(timer));
    const [{ signal, code }, output, stderr] = await Promise.all([
      status,
      Array.fromAsync(lines(child.stdout)),
      new Response(child.stderr).text(),
    ]);
    assert.ok(signal === "SIGKILL" || code === 0, stderr);
    if (signal) killed[role]++;
    usualMs *= signal ? 1.05 : 0.95;
    return { finished: !signal, output };
  }

  const confirmed: string[] = [];
  const received: Json[] = [];
  const send = async (sender: Peer) => {
    for (let count = 0; count < 40; count++) {
      const body = `${sender.sessionId} ${count}`;
      if ((await runAtRisk(sender.spawn(["send", "reader", body]), "send")).finished) confirmed.push(body);
    }
  };
  let sending = true;
  const receive = async () => {
    while (sending) {
      const { output } = await runAtRisk(reader.spawn(["poll-inbox", "--json"]), "receive");
      if (output.at(-1)?.endsWith("]")) received.push(...JSON.parse(output.join("\n")));
    }
  };
  const watch = async () => {
    while (sending) {
      const monitor = await Monitor.start(reader, "--drain");
      await sleep(randomMoment());
      await monitor.stop("SIGKILL");
      received.push(...monitor.events());
    }
  };
  await Promise.all([Promise.all(senders.map(send)).finally(() => sending = false), receive(), watch()]);
  received.push(...await reader.json(["poll-inbox"]));

  assert.ok(confirmed.length > 0 && killed.send > 0 && killed.receive > 0);
  assert.deepEqual(confirmed.filter((body) => !received.some((row) => row.content === body)), []);
  const unmarked = received.filter((row) => !row.repeat).map((row) => row.content);
  assert.equal(new Set(unmarked).size, unmarked.length);
  assert.deepEqual(await reader.peek(), []);
});

scenario(
  "mail held by a poll is left to it while it lives, and comes again as a repeat once it is killed",
  async (world) => {
    const [ann, bob] = await peers(world, "ann", "bob");
    const { message_id } = await ann.json(["send", "--stdin", "bob"], {
      stdin: "more than a pipe holds ".repeat(40_000),
    });
    const stuck = bob.spawn(["poll-inbox", "--json"]);
    await until(
      "the poll to take the mail",
      async () => (await ann.json(["trace", message_id])).copies[0].state === "handed",
    );
    assert.deepEqual([ids(await bob.json(["poll-inbox"])), ids(await bob.json(["peek-inbox"]))], [[], [message_id]]);
    stuck.kill("SIGKILL");
    await stuck.output();
    const rows: Json[] = await bob.json(["poll-inbox"]);
    assert.deepEqual(rows.map((row) => [row.message_id, row.repeat]), [[message_id, true]]);
  },
);
