// Takes about 25 s on 0.3 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { envelopesIn } from "../support/envelopes.ts";
import { standInForJobs } from "../support/jobs.ts";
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
    Deno.kill(running(world, "jobs run")[0].pid, "SIGKILL");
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

scenario("a job's worktree is kept if it holds work, and removed if not", async (world) => {
  standInForJobs(world);
  const repo = await world.repo();
  const ann = await Peer.register(world, "ann", { cwd: repo });

  await ann.ok(["spawn", "claude", "--worktree", "echo new >notes.txt"]);
  const [, path] = /in the worktree (\S+), on the branch c2c\/job-/.exec(await resultFor(ann))!;
  assert.deepEqual([existsSync(join(path, "notes.txt")), existsSync(join(repo, "notes.txt"))], [true, false]);

  await ann.ok(["spawn", "claude", "--worktree", "pwd"]);
  assert.ok(!existsSync((await resultFor(ann)).split("\n").at(-1)));
}, needs("git"));

scenario("a job that cannot start is refused at once, and none is pre-approved", async (world) => {
  const [ann] = await peers(world, "ann");
  assertRefused(await ann.c2c(["spawn", "emacs", "hi"]), /choose .*claude/);
  assertRefused(await ann.c2c(["spawn", "claude", "hi"]), /Cannot find "claude" on the PATH/);
  standInForJobs(world);
  assertRefused(await ann.c2c(["spawn", "claude", "--worktree", "hi"]), /git repository/);
  assertRefused(await ann.c2c(["spawn", "claude"]), /prompt is missing/, 2);
  assert.deepEqual(await ann.json(["jobs"]), []);

  const { diff } = await ann.json(["install", "claude", "--with-mcp", "--global", "--dry-run"]);
  assert.match(diff, /mcp__c2c__ask/);
  assert.doesNotMatch(diff, /spawn|auto_wake|schedule_create/);
});
