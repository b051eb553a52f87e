// Takes about 25 s on 0.3 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Hooked } from "../claude/hooked.ts";
import { StandIn } from "../managed/stand_in.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { envelopesIn } from "../support/envelopes.ts";
import { BEGIN_CONVERSATION, standInForJobs } from "../support/jobs.ts";
import { Peer, peers } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import { until, type World } from "../support/world.ts";

const resultFor = async (parent: Peer) => (await parent.json(["wait-inbox"]))[0].content;
const running = (world: World, words: string) => processesOf(world).filter(({ command }) => command.includes(words));

scenario("a job's result wakes its parent outside the budget, and the job leaves the list", async (world) => {
  standInForJobs(world);
  const parent = await Hooked.start(world);
  await parent.ok(["config", "set", "wakeOnDirect", "false"]);

  const { job_id, alias } = await parent.json(["spawn", "claude", 'echo "$(c2c whoami | head -1) outer=$CLAUDE_PID"']);

  const [result] = envelopesIn(await parent.prompt(await parent.woken()));
  assertShape(result, { attributes: { from: alias, kind: "result" }, replyCommand: undefined });
  assert.match(result.body, new RegExp(`^The job ${job_id} is done.\n\nalias: +${alias} outer=$`));
  assertShape(await parent.json(["jobs"]), [{
    job_id,
    state: "done",
    result_message_id: new RegExp(`^${result.attributes.id}-`),
  }]);
  assertShape(await parent.json(["list", "--all"]), [{ alias: parent.alias }]);
});

scenario(
  "a failure, a timeout, a cancel and a killed runner each reach the parent, and leave nothing running",
  async (world) => {
    standInForJobs(world);
    const [ann, bob] = await peers(world, "ann", "bob");
    await ann.ok(["spawn", "claude", "-"], { stdin: "echo no credit >&2; exit 7\n" });
    assert.match(await resultFor(ann), /has failed \(exit 7\)[^]*no credit/);

    await ann.ok(["spawn", "claude", "--timeout", "1s", "echo so far; sleep 7001"]);
    assert.match(await resultFor(ann), /stopped at its timeout of 1 s/);

    const { job_id } = await ann.json(["spawn", "claude", "sleep 7002"]);
    await until("the job", () => running(world, "sleep 7002").length > 0);
    assertRefused(await bob.c2c(["jobs", "cancel", job_id]), /no job/);
    await ann.ok(["jobs", "cancel", job_id]);
    assert.match(await resultFor(ann), /was cancelled/);

    await until("the runners to leave", () => running(world, "jobs run").length === 0);
    await ann.ok(["spawn", "claude", "sleep 7003"]);
    await until("the job", () => running(world, "sleep 7003").length > 0);
    Deno.kill(running(world, "jobs run work")[0].pid, "SIGKILL");
    assert.match(await resultFor(ann), /the process that ran it was killed/);

    await until("the agents to end", () => running(world, "sleep 700").length === 0);
    assert.deepEqual((await ann.json(["jobs"])).map(({ state }) => state), [
      "failed",
      "timed_out",
      "cancelled",
      "failed",
    ]);
  },
);

scenario("a job writes only to its parent and its siblings, and nests only so deep", async (world) => {
  standInForJobs(world);
  const [ann, bob] = await peers(world, "ann", "bob");
  const sibling = await ann.json(["spawn", "claude", "c2c wait-inbox"]);

  await ann.ok(["spawn", "claude", `c2c send bob hi 2>&1; c2c send ann progress; c2c send ${sibling.alias} psst`]);

  await until("both results", async () => (await ann.peek()).length === 3);
  const mail = (await ann.poll()).join("\n");
  for (const part of [/^progress$/m, /only to its parent and its siblings/, /\] psst/]) assert.match(mail, part);
  assert.deepEqual(await bob.peek(), []);

  await ann.ok(["spawn", "claude", `c2c spawn claude 'c2c spawn claude true 2>&1'; c2c wait-inbox`]);
  assert.match(await resultFor(ann), /nested 2 deep, which is the limit/);
});

scenario("a client that exits 0 with only an error has failed, and its options reach it as they are", async (world) => {
  standInForJobs(world);
  const [ann] = await peers(world, "ann");
  await ann.ok(["spawn", "claude", "echo Not logged in >&2"]);
  assert.match(await resultFor(ann), /has failed: it gave no answer\.\n\nNot logged in$/);

  const options = ["--client-arg=--model", "--client-arg", "a b; $c", "--client-arg", "--bare"];
  const { job_id } = await ann.json(["spawn", "claude", ...options, "--", 'printf "[%s]" "$@"']);
  assert.match(await resultFor(ann), /\[--model\]\[a b; \$c\]\[--bare\]$/);
  assertRefused(await ann.c2c(["jobs", "continue", job_id, "more"]), /began no conversation/);
  assertRefused(await ann.c2c(["jobs", "diff", job_id]), /has no worktree/);
});

scenario("a job's log can be followed, and its unread mail is reported to the sender", async (world) => {
  standInForJobs(world);
  const [ann, bob] = await peers(world, "ann", "bob");
  const task = `${BEGIN_CONVERSATION}; printf 'so far\\033[2J\\n'; until [ -e go ]; do sleep 0.1; done; printf end`;
  const { job_id, alias } = await ann.json(["spawn", "claude", task]);
  const following = bob.ok(["jobs", "log", alias, "--follow"]);
  await until("its output", async () => (await ann.ok(["jobs", "log", job_id])).stdout.endsWith("[2J\n(running)\n"));
  await bob.send(alias, "a hint");
  for (const words of [["continue", job_id, "more"], ["rm", job_id], ["merge", job_id]]) {
    assertRefused(await ann.c2c(["jobs", ...words]), /still running/);
  }

  Deno.writeTextFileSync(join(world.home, "go"), "");

  assert.equal((await following).stdout, `> ${task}\nso far␛[2J\nend\n(done)\n`);
  assert.match((await bob.poll()).join(), /has ended without reading your message/);
  assertRefused(await bob.c2c(["jobs", "continue", job_id, "more"]), /You have no job/);
  await ann.poll();
  assertShape(await ann.json(["jobs", "continue", job_id, "c2c poll-inbox"]), { job_id, alias, state: "running" });
  assert.match(await resultFor(ann), /is done[^]*a hint/);
});

scenario("cancelling ends the children that have left the job's session, and no other job's", async (world) => {
  standInForJobs(world);
  const [ann] = await peers(world, "ann");
  const leave = (seconds: number) => `(setsid sleep ${seconds} &); setsid env -i HOME="$HOME" sleep ${seconds} & wait`;
  const [one, other] = [
    await ann.json(["spawn", "claude", leave(7011)]),
    await ann.json(["spawn", "claude", leave(7012)]),
  ];
  const sleepers = () => processesOf(world).map(({ command }) => command).filter((line) => /^sleep 701/.test(line));
  await until("the children", () => sleepers().length === 4);

  await ann.ok(["jobs", "cancel", one.job_id]);

  assert.match(await resultFor(ann), /was cancelled/);
  assert.deepEqual(sleepers(), ["sleep 7012", "sleep 7012"]);
  await ann.ok(["jobs", "cancel", other.job_id]);
  await resultFor(ann);
}, needs("ps"));

scenario("a job outlives the restart and the stop of the managed session that started it", async (world) => {
  standInForJobs(world);
  const task = 'touch "$HOME/begun"; until [ -e "$HOME/go" ]; do sleep 0.1; done; echo finished';
  const parent = new StandIn(world, { before: `[ -e "$RUNS/pids" ] || c2c spawn claude '${task}' >/dev/null` });
  await parent.start(["-n", "lead"]);
  await until("the job", () => existsSync(join(world.home, "begun")));

  await parent.user.ok(["restart", "lead"]);
  await parent.run(2);
  await parent.user.ok(["stop", "lead"]);
  Deno.writeTextFileSync(join(world.home, "go"), "");

  const [{ job_id }] = await parent.user.json(["jobs", "--all"]);
  assert.match((await parent.user.ok(["jobs", "log", job_id, "--follow"])).stdout, /\nfinished\n\(done\)\n$/);
}, needs("ps"));

scenario(
  "a job that is started where only the state home can be written runs, and takes no follow-up",
  async (world) => {
    standInForJobs(world);
    const [ann] = await peers(world, "ann"), guarded = join(world.home, ".c2c-protected");
    Deno.mkdirSync(guarded, { recursive: true });
    const sandbox = ["unshare", "-rm", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', guarded];

    const { stdout } = await ann.run([
      ...sandbox,
      "c2c",
      "spawn",
      "claude",
      "--json",
      `${BEGIN_CONVERSATION}; echo 42`,
    ]);

    assert.match(await resultFor(ann), /is done\.\n\n42$/);
    assertRefused(await ann.c2c(["jobs", "continue", JSON.parse(stdout).job_id, "more"]), /started in a sandbox/);
  },
  needs("user namespaces"),
);

scenario("a job that cannot start is refused at once, and none is pre-approved", async (world) => {
  const [ann] = await peers(world, "ann");
  assertRefused(await ann.c2c(["spawn", "emacs", "hi"]), /choose .*claude/);
  assertRefused(await ann.c2c(["spawn", "agy", "hi"]), /Cannot run "agy" as a job/);
  assertRefused(await ann.c2c(["spawn", "claude", "hi"]), /Cannot find "claude" on the PATH/);
  standInForJobs(world);
  assertRefused(await ann.c2c(["spawn", "claude", "--worktree", "hi"]), /git repository/);
  assertRefused(await ann.c2c(["spawn", "claude"]), /prompt is missing/, 2);
  assert.deepEqual(await ann.json(["jobs"]), []);

  const { diff } = await ann.json(["install", "claude", "--with-mcp", "--global", "--dry-run"]);
  assert.match(diff, /mcp__c2c__ask/);
  assert.doesNotMatch(diff, /spawn|continue_job|auto_wake|schedule_create/);
});
