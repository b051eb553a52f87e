// Takes about 3 s on 1 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { snapshotOf } from "../../src/repository/folder_snapshot.ts";
import { needs } from "../rig/needs.ts";
import { withPreload } from "../support/build.ts";
import { scenario } from "../support/checks.ts";
import { Project } from "./project.ts";

const GIT = needs("git");

/** A config in which every setting that names a program names one that only notes that it ran. */
function tattlingConfig(project: Project) {
  const program = project.at("tattle"), hooks = project.at("hooks");
  Deno.writeTextFileSync(program, `#!/bin/sh\necho "$0 $*" >>${project.at("ran")}\nexit 1\n`, { mode: 0o755 });
  Deno.mkdirSync(hooks);
  for (const hook of ["post-index-change", "reference-transaction"]) Deno.symlinkSync(program, `${hooks}/${hook}`);
  const sections = {
    core: ["fsmonitor", "pager", "editor", "sshCommand", "alternateRefsCommand"],
    'filter "own"': ["clean", "smudge", "process"],
    'merge "own"': ["driver"],
    'diff "own"': ["textconv", "command"],
    diff: ["external"],
    gpg: ["program"],
    pager: ["config", "rev-parse", "worktree", "log"],
    'remote "origin"': ["uploadpack"],
  };
  const named = Object.entries(sections).map(([name, keys]) =>
    `[${name}]\n${keys.map((key) => `${key} = ${program}\n`).join("")}`
  );
  const rest = `[core]\nhooksPath = ${hooks}\n[alias]\nmerge-tree = !${program}\n[commit]\ngpgSign = true\n`;
  Deno.writeTextFileSync(project.at("tattling"), named.join("") + rest);
  return project.at("tattling");
}

scenario("no program of any config runs, and the user's git folders stay byte for byte as they were", async (world) => {
  const before = `git init -q ../library; (cd ../library; echo text >file; save)
    git -c protocol.file.allow=always submodule -q add ../library module`;
  const project = await Project.start(world, { before }), config = tattlingConfig(project);
  await project.sh(`git -C app config extensions.worktreeConfig true
    for side in one two; do
      git -C $side -c protocol.file.allow=always submodule -q update --init
      (cd $side/module; echo $side >file; save; echo dirty >file; git config include.path ${config})
      put $side/f 5 $side; put $side/f 15 $side
      echo '* filter=own merge=own diff=own' | tee $side/.gitattributes >$side/module/.gitattributes; done
    cd app; put f 15 landed; save
    git config include.path ${config}; git -C ../one config --worktree include.path ${config}
    git config --global include.path ${config}`);
  const folders = ["app", "one", "two"].map((name) => project.at(name)), untouched = folders.map(snapshotOf);
  Object.assign(world.env, { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "include.path", GIT_CONFIG_VALUE_0: config });

  const { found } = await project.conflicts("one", "--hunks");

  assert.deepEqual(found["one | two"], ["f content 5-5", "module submodule"]);
  assert.deepEqual(found["one | base main"], ["f content 15-15"]);
  assert.equal(existsSync(project.at("ran")), false);
  assert.deepEqual(folders.map(snapshotOf), untouched);
  await project.sh("git -C one status >/dev/null 2>&1 || :; test -s ran");
}, GIT);

scenario("a partial clone fetches nothing: it is checked as far as it can be, and the rest is told", async (world) => {
  const project = await Project.start(world, {
    files: ["f", "g"],
    worktrees: [],
    before: "git config uploadpack.allowFilter true",
  });
  await project.sh(`git clone -q --filter=blob:none "file://$PWD/app" clone; cd clone
    for name in one two three; do git worktree add -q ../$name; done; echo 'base = "origin/main"' >c2c.toml
    cd ../app; put g 5 landed; save; cd ../clone; git fetch -q; git config include.path ${tattlingConfig(project)}
    cd ..; put one/f 5 one; put two/f 5 two; put three/g 5 three`);

  const { found, notes } = await project.conflicts();

  assert.deepEqual(found, { "one | two": ["f content 5-5"] });
  assert.match(notes, /^note: Could not check \S+three \(three\)\. .* partial clone .*\n$/);
  assert.equal(existsSync(project.at("ran")), false);
}, GIT);

scenario("huge files, pipes and a crowd of untracked files are left out, and named", async (world) => {
  const project = await Project.start(world, { files: ["src/f", "data", "pipe"] });
  await project.sh(`for side in one two; do put $side/src/f 5 $side; echo $side >$side/src/new; done
    cd one; truncate -s 2G data dump; rm pipe; mkfifo pipe; mkdir -p src/node_modules/a videos
    (cd src/node_modules/a; seq 2001 | xargs touch); (cd videos; truncate -s 8M $(seq 9))`);

  const { found, notes } = await project.conflicts();

  assert.deepEqual(found, { "one | two": ["src/f content 5-5", "src/new add/add 1-1"] });
  assert.equal(
    notes,
    "note: Too large to check in this worktree (one): data, dump, pipe, src/node_modules/, videos/.\n",
  );
}, GIT);

scenario("a worktree of another user is checked all the same", async (world) => {
  const project = await Project.start(world);
  await project.sh("put one/f 5 one; put two/f 5 two; chown -R 65534 app one two");

  assert.deepEqual((await project.conflicts()).found, { "one | two": ["f content 5-5"] });
}, needs("git", "another user"));

scenario("conflicts has no network", async (world) => {
  const probe = fileURLToPath(new URL("../permissions/probe.js", import.meta.url));
  const { stdout } = await world.run([...withPreload(probe), "conflicts"], { env: { PROBE_FOLDER: world.home } });

  assert.match(stdout, /^allowed: program,writeOutside,writeSettings,readOutside,regain,writeOwn$/m);
}, GIT);
