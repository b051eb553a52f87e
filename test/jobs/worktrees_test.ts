import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { standInForJobs } from "../support/jobs.ts";
import { Peer } from "../support/peer.ts";
import type { World } from "../support/world.ts";

const GIT = needs("git");

/** Each is a way to do work that `git status` does not show, under the settings before it. */
const HIDDEN_WORK: [name: string, settings: Record<string, string>, work: string][] = [
  ["a new file", { "status.showUntrackedFiles": "no" }, "echo new >notes.txt"],
  ["an ignored file", { "status.showUntrackedFiles": "no" }, "echo new >build.log"],
  ["an edit that git is told not to look for", { "core.ignoreStat": "true" }, "echo two >app.txt"],
  ["an edit that the index is told to skip", {}, "git update-index --skip-worktree app.txt; echo two >app.txt"],
  ["an edit that a filter hides", { "filter.hide.clean": "head -n 1" }, "echo more >>filtered.txt"],
  ["a change of mode", { "core.fileMode": "false" }, "chmod +x app.txt"],
  ["a file in the folder of a submodule", {}, "echo new >vendor/patch.txt"],
  ["an edit that is only staged", {}, "echo two >app.txt; git add app.txt; echo one >app.txt"],
  [
    "a commit that was left behind",
    { "core.logAllRefUpdates": "false" },
    "b=$(git branch --show-current); git switch -q --detach; git commit -q --allow-empty -m Work; git switch -q $b",
  ],
];

async function project(world: World) {
  standInForJobs(world);
  const repo = await world.repo();
  const files = {
    "app.txt": "one\n",
    "filtered.txt": "one\n",
    ".gitignore": "*.log\n",
    ".gitattributes": "filtered.txt filter=hide\n",
  };
  for (const [name, text] of Object.entries(files)) Deno.writeTextFileSync(join(repo, name), text);
  await world.git(repo, "add", ".");
  await world.git(repo, "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},vendor`);
  await world.git(repo, "commit", "-q", "-m", "Add files");
  Deno.writeTextFileSync(join(world.home, ".gitconfig"), "[user]\nname = test\nemail = test@example.com\n");
  const git = async (cwd: string, ...args: string[]) => (await world.run(["git", ...args], { cwd })).stdout.trim();
  return { repo, git, ann: await Peer.register(world, "ann", { cwd: repo }) };
}

/** Runs a job in a worktree under some settings of the repository, and gives its result and its folder. */
async function jobUnder(world: World, ann: Peer, { settings, work }: { settings: object; work: string }) {
  for (const [key, value] of Object.entries(settings)) await world.git(ann.cwd, "config", key, value);
  await ann.ok(["spawn", "claude", "--worktree", `set -e; ${work}; pwd`]);
  const [{ content }] = await ann.json(["wait-inbox"]);
  for (const key of Object.keys(settings)) await world.git(ann.cwd, "config", "--unset", key);
  assert.match(content, /is done/);
  return { result: content, folder: content.split("\n").at(-1) };
}

scenario("no git setting makes a job's work pass for none", async (world) => {
  const { ann } = await project(world);
  const lost = [];
  for (const [name, settings, work] of HIDDEN_WORK) {
    const { result, folder } = await jobUnder(world, ann, { settings, work });
    if (!existsSync(folder) || !result.includes("in the worktree")) lost.push(name);
  }
  assert.deepEqual(lost, []);
}, GIT);

scenario("no git setting or hook keeps the worktree of a job that changed nothing", async (world) => {
  const { repo, git, ann } = await project(world);
  const hook = `#!/bin/sh\ntouch '${world.dir}/ran'; exit 1\n`;
  Deno.writeTextFileSync(join(world.dir, "post-checkout"), hook, { mode: 0o755 });
  const work = "git status >/dev/null; touch app.txt";

  for (const settings of [{}, { "filter.hide.clean": "echo other" }, { "core.hooksPath": world.dir }]) {
    const { result, folder } = await jobUnder(world, ann, { settings, work });
    assert.deepEqual([existsSync(folder), /the worktree/.test(result)], [false, false], JSON.stringify(settings));
  }

  assert.deepEqual([await git(repo, "branch", "--list", "c2c/*"), existsSync(join(world.dir, "ran"))], ["", false]);
}, GIT);

scenario("a job that a git hook of a linked worktree spawns commits on its own branch", async (world) => {
  const { repo, git, ann } = await project(world);
  const linked = await world.worktree(repo, "feature");
  const work =
    "echo new >notes.txt; git add notes.txt; git commit -qm Job; env | grep -e ^GIT_DIR -e ^GIT_INDEX_FILE -e ^GIT_AUTHOR_DATE; true";
  const hook = `#!/bin/sh\nrm "$0"; exec c2c spawn claude --worktree '${work}'\n`;
  Deno.mkdirSync(join(repo, ".git/hooks"), { recursive: true });
  Deno.writeTextFileSync(join(repo, ".git/hooks/post-commit"), hook, { mode: 0o755 });

  await ann.run(["git", "commit", "--allow-empty", "-m", "Mine"], { cwd: linked });

  const [{ content }] = await ann.json(["wait-inbox"]);
  assert.equal(await git(linked, "log", "-1", "--format=%s", "feature"), "Mine");
  assert.equal(await git(linked, "status", "--porcelain"), "");
  const [, branch] = /on the branch (\S+)\. /.exec(content)!;
  assert.equal(await git(repo, "log", "-2", "--format=%s", branch), "Job\nMine");
}, GIT);

scenario("git's variables move no peer to another repository or branch", async (world) => {
  const { repo, git, ann } = await project(world);
  const other = await world.repo("other");
  await world.git(other, "switch", "-q", "-c", "elsewhere");
  const env = { GIT_DIR: join(other, ".git"), GIT_WORK_TREE: other };

  await Peer.register(world, "bob", { cwd: repo, env });

  const branch = await git(repo, "branch", "--show-current");
  const rows = await ann.json(["list"], { env });
  assert.deepEqual(rows.map((row) => [row.alias, row.branch]).sort(), [["ann", branch], ["bob", branch]]);
}, GIT);
