// Takes about 15 s on 0.9 cores.
// Runs in the compiled form too.
import assert from "node:assert/strict";
import { rowsIn } from "../agents/stage.ts";
import { Project } from "../conflicts/project.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { age } from "../support/clock.ts";
import { Peer } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";
import { Agent, Queue } from "./stage.ts";

/** Without notices of conflicts, a watcher runs only for the to-dos, and no other mail comes in between. */
async function projectIn(world: World, options?: Parameters<typeof Project.start>[1]) {
  assert.equal((await world.c2c(["config", "set", "conflictNotices", "false", "--global"])).code, 0);
  return await Project.start(world, options);
}

scenario("a dependent wakes its agent once the work is merged, with no team and no command", async (world) => {
  const project = await projectIn(world), queue = await Queue.start(world, [], project.at("app"));
  const ann = await Agent.start(world, "ann", { cwd: project.at("one") });
  const bob = await Agent.start(world, "bob", { cwd: project.at("two") });
  const id = await queue.add("parser", "--for", "ann"), next = await queue.add("tests", "--for", "bob", "--after", id);
  await ann.nextTodo();
  await project.sh("cd one; put f 3 parsed; echo new >g");

  const { text } = await ann.harness.ask("tool", { name: "reply", arguments: { id, content: "built" } });

  assertShape(JSON.parse(text), {
    state: "done",
    merged: false,
    summary: /main lacks the changes to "f", "g" that ann made on one/,
  });
  assertShape(await queue.lead.poll(), ["built", /is done, but main lacks .* Once it is merged, these start/]);
  await project.sh("cd one; git add f; git commit -qm half; cd ../app; git merge -q one");
  await until("half to be seen", () => /to "g" that/.test(queue.stored(id).obstacle));
  assert.equal(queue.stored(next).state, "waiting");
  await project.sh(
    "cd one; put f 4 more; echo longer >>g; save; put f 9 later; cd ../app; git merge --squash one; save",
  );

  assertShape((await bob.wake()).mail, [{ body: "tests" }, {
    body: /^It builds on \w+, whose work is now in the base/,
  }]);
  await project.sh("cd two; git checkout -qb tests");
  await until(
    "the branch to be known",
    async () => (await bob.harness.ask("take"), queue.stored(next).branch === "tests"),
  );
  await bob.harness.close();
  age(world, "bob", 20);
  assertShape(await queue.row(next), { state: "ready", history: ["bob had it on the branch tests, and ended."] });
}, needs("git"));

scenario("work counts as merged by whatever means it came, and not before", async (world) => {
  world.env.TMPDIR = world.dir;
  const project = await projectIn(world, { files: ["f", "h"], worktrees: ["one"] });
  const queue = await Queue.start(world, [], project.at("app")), { lead } = queue;
  const ann = await Peer.register(world, "ann", { cwd: project.at("one") });
  // As in a sandbox, c2c cannot make its usual scratch folder.
  Deno.mkdirSync(`${world.home}/.c2c-protected`, { recursive: true });
  Deno.writeTextFileSync(`${world.home}/.c2c-protected/scratch`, "");
  const finish = async (work: string, who = ann) => {
    const id = await queue.add("work");
    await who.ok(["todo", "take", id]);
    await project.sh(work);
    return { id, ...await who.json(["todo", "done", id, "built"]) };
  };
  const isMergedAfter = async (id: string, script: string) => {
    await project.sh(script);
    return (await queue.row(id)).merged;
  };

  assert.equal((await finish(":")).merged, true);

  const rebased = await finish("cd one; put f 2 mine; git rm -q h; save");
  assert.equal(await isMergedAfter(rebased.id, "cd app; put f 15 theirs; save"), false);
  const pick = "cd app; git cherry-pick one; put f 2 rewritten; save; cd ../one; git reset -q --hard main";
  assert.equal(await isMergedAfter(rebased.id, pick), true);

  const resolved = await finish("cd app; put f 5 theirs; save; cd ../one; put f 5 mine");
  assert.equal(await isMergedAfter(resolved.id, "cd app; put f 18 other; save"), false);
  const merge = "cd one; save; cd ../app; git merge one || git checkout --ours f; put f 5 both; save";
  assert.equal(await isMergedAfter(resolved.id, `${merge}; git worktree remove ../one`), true);

  const inMain = await finish("cd app; put f 7 direct", lead);
  assert.equal(inMain.merged, false);
  assert.equal(await isMergedAfter(inMain.id, "cd app; save"), true);

  await project.sh("cd app; echo old >notes");
  const beside = await queue.add("work");
  await lead.ok(["todo", "take", beside]);
  rowsIn(world, `UPDATE messages SET ts = ts + 60 WHERE messageId = '${beside}'`);
  await project.sh("cd app; put f 9 direct");
  assertShape(await lead.json(["todo", "done", beside, "built"]), { summary: /lacks the changes to "f" that/ });
  assert.equal(await isMergedAfter(beside, "cd app; git commit -qam work; rm notes"), true);

  const discarded = await finish("cd app; put f 8 doomed", lead);
  assert.equal(await isMergedAfter(discarded.id, "cd app; git checkout f; put f 8 another; save"), false);
  await world.c2c(["todo", "done", discarded.id], { cwd: project.at("app") });
  assert.equal((await queue.row(discarded.id)).merged, true);
}, needs("git"));

scenario("what a keeper has left unmerged lands when the person merges it", async (world) => {
  const project = await projectIn(world, { worktrees: ["one"] });
  const queue = await Queue.start(world, [{ alias: "ann", isAutoMerged: true }], project.at("app"));
  const ann = await Agent.start(world, "ann", { cwd: project.at("one") }), keeper = await queue.keep();
  const id = await queue.add("parser");
  await queue.add("tests", "--after", id);
  await ann.nextTodo();
  await project.sh("cd one; put f 3 parsed");
  await ann.call("todo_done", { id, content: "built" });
  await ann.rest();

  keeper.unlockSync();

  assertShape(await queue.row(id), { state: "merging", reason: /keeper is not running/ });
  await project.sh("cd one; save; cd ../app; git merge -q one");
  assert.equal(await ann.nextTodo(), "tests");
  assertShape(await queue.lead.poll(), [/keeper is not running to merge it/, "built"]);
}, needs("git"));
