// Takes about 4 s on 1 cores.
import assert from "node:assert/strict";
import { readText, removeFile } from "../../platform/files.ts";
import { numbered, Playground } from "./_testing.ts";
import type { Findings } from "./findings.ts";

const START = { f: numbered("f"), g: numbered("g") };

function pathsIn({ conflicts }: Findings) {
  return conflicts.flatMap(({ files }) => files.map(({ path }) => path));
}

/** Puts a git on the PATH that logs each subcommand, and first runs `once` at the first that is `at`. */
function watchGit(ground: Playground, { at = "none", once = ":" } = {}) {
  const real = ground.sh("/", "command -v git").trim(), log = `${ground.dir}/log`;
  ground.write(ground.dir, {
    "bin/git": `#!/bin/sh
for word; do case $word in -*|*[=/]*) ;; *) break ;; esac; done; echo $word >>${log}
[ $word = ${at} ] && mkdir ${ground.dir}/done 2>/dev/null &&
  { env -i PATH=\${PATH#*:} HOME="$HOME" sh -ec 'cd; ${once}' </dev/null >/dev/null 2>&1; }
exec ${real} "$@"\n`,
  });
  Deno.chmodSync(`${ground.dir}/bin/git`, 0o755);
  return () => {
    const commands = readText(log)?.trim().split("\n") ?? [];
    removeFile(log);
    return commands.sort();
  };
}

function colliding(options?: { maxGrowth: number }) {
  const ground = new Playground(START, options), worktrees = [ground.worktree("one"), ground.worktree("two")];
  for (const root of worktrees) ground.write(root, { f: numbered("f", { 5: root }) });
  return {
    ground,
    worktrees,
    one: worktrees[0]!,
    two: worktrees[1]!,
    [Symbol.dispose]: () => ground[Symbol.dispose](),
  };
}

Deno.test("a check reads only what may have changed, and merges only what may conflict", async () => {
  using ground = new Playground(START);
  const one = ground.worktree("one"), two = ground.worktree("two"), worktrees = [one, two];
  const check = (...changed: string[]) => ground.finder.check({ worktrees, changed: new Set(changed) });
  ground.write(one, { f: numbered("f", { 5: "one" }) });
  ground.write(two, { g: numbered("g", { 5: "two" }) });
  const gitsRun = watchGit(ground);

  assert.deepEqual((await check()).worktrees.map(({ changed, edited }) => [changed, edited]), [[["f"], []], [
    ["g"],
    [],
  ]]);
  assert.ok(!gitsRun().includes("merge-tree"));
  await check();
  assert.deepEqual(gitsRun(), []);
  await check(one);
  assert.deepEqual(gitsRun(), ["diff-files", "ls-files"]);

  ground.write(two, { f: numbered("f", { 5: "two" }) });
  assert.deepEqual(pathsIn(await check(one)), []);
  const found = await check(two);
  assert.deepEqual([pathsIn(found), found.worktrees[1]!.edited], [["f"], ["f"]]);
  gitsRun();
  assert.deepEqual([pathsIn(await check()), gitsRun()], [["f"], []]);

  // A moved index, HEAD or base is noticed without being named.
  ground.sh(two, "git reset -q --hard");
  assert.deepEqual(pathsIn(await check()), []);
  ground.write(ground.main, { f: numbered("f", { 5: "landed" }) });
  ground.sh(ground.main, "git commit -qam landed");
  const moved = await check();
  assert.deepEqual([moved.conflicts[0]?.theirs, moved.worktrees[1]!.incoming], [{ type: "base", branch: "main" }, [
    "f",
  ]]);
  assert.ok(moved.baseFiles.includes(`${ground.main}/.git/refs/heads/main`));
  ground.sh(ground.main, "git checkout -q -b release two");
  assert.deepEqual(pathsIn(await check()), []);
});

Deno.test("what was once read does not outlast a new ignore rule, its return or its growth", async () => {
  using ground = new Playground(START);
  const one = ground.worktree("one");
  const after = async (script: string) => {
    ground.sh(one, script);
    const { changed, skipped } = (await ground.finder.check({ worktrees: [one] })).worktrees[0]!;
    return [...changed, ...skipped.map((path) => `skipped ${path}`)];
  };

  assert.deepEqual(await after("mkdir out; echo built >out/x; mv g ../g"), ["g", "out/x"]);
  assert.deepEqual(await after("echo '*' >out/.gitignore"), ["g"]);
  assert.deepEqual(await after("mv ../g g; echo more >>f"), ["f"]);
  assert.deepEqual(await after("truncate -s 9M f"), ["skipped f"]);
  assert.deepEqual(await after("echo small >f; echo x >new"), ["f", "new"]);
  assert.deepEqual(await after("mkdir -p ../main/.git/info; echo new >../main/.git/info/exclude"), ["f"]);
});

Deno.test("a file that a filter has just checked out has not changed, until it is edited", async () => {
  using ground = new Playground({ ".gitattributes": "f filter=case\n", f: "stored\n" });
  ground.sh(ground.main, "git config filter.case.smudge 'tr a-z A-Z'; git config filter.case.clean 'tr A-Z a-z'");
  const one = ground.worktree("one");
  const changed = async () => (await ground.finder.check({ worktrees: [one] })).worktrees[0]!.changed;
  // Git compares the contents of a file that is no older than the index.
  ground.sh(one, "touch -r f ../main/.git/worktrees/one/index");

  assert.deepEqual(await changed(), []);
  ground.write(one, { new: "text\n" });
  assert.deepEqual([await changed(), await changed()], [["new"], ["new"]]);
  ground.write(one, { f: "EDITED AT LAST\n" });
  assert.deepEqual(await changed(), ["f", "new"]);
});

Deno.test("trouble with one worktree is its own problem, and the others are checked", async () => {
  using scene = colliding();
  const { ground, worktrees } = scene, removed = ground.worktree("removed"), damaged = ground.worktree("damaged");
  ground.sh(ground.dir, "mkdir plain; git init -q unborn; echo rubbish >main/.git/worktrees/damaged/index");
  ground.sh(ground.dir, "git init -q --object-format=sha256 other; git -C other commit -q --allow-empty -m start");
  watchGit(ground, { at: "diff-files", once: "git -C main worktree remove --force ../removed" });
  const others = [removed, damaged, ...["plain", "unborn", "other"].map((name) => `${ground.dir}/${name}`)];
  await ground.finder.check({ worktrees: [...worktrees, ...others] });

  const findings = await ground.finder.check({ worktrees: [...worktrees, ...others] });

  assert.deepEqual(pathsIn(findings), ["f"]);
  const problems = findings.worktrees.map(({ problem }) => problem ?? "none").join("\n");
  assert.match(
    problems,
    /^none\nnone\n.*removed.*\nGit failed .*index.*\n.*not a git worktree.*\n.*no commit yet.*\nnone$/,
  );
});

Deno.test("a `git gc` in mid-check, which removes an object that was borrowed, harms nothing", async () => {
  using scene = colliding();
  scene.ground.sh(scene.one, "git hash-object -w f");
  watchGit(scene.ground, { at: "merge-tree", once: "git -C main gc -q --prune=now" });

  const findings = await scene.ground.finder.check(scene);

  assert.deepEqual([pathsIn(findings), findings.worktrees.flatMap(({ problem }) => problem ?? [])], [["f"], []]);
});

Deno.test("a file that grows to 2 GB in mid-check is left out", async () => {
  using scene = colliding();
  scene.ground.write(scene.one, { dump: "small at first\n" });
  watchGit(scene.ground, { at: "update-index", once: "truncate -s 2G one/dump" });

  const [{ changed, skipped, problem }] = (await scene.ground.finder.check({ worktrees: [scene.one] })).worktrees as [
    Findings["worktrees"][0],
  ];

  assert.deepEqual([changed, skipped, problem], [["f"], ["dump"], undefined]);
});

Deno.test("a cancelled check loses no edit, and the scratch space stays bounded", async () => {
  using scene = colliding({ maxGrowth: 300_000 });
  const { ground, worktrees, one } = scene, cancel = new AbortController(), changed = new Set([one]);
  await ground.finder.check({ worktrees });
  ground.write(one, { g: "edited\n" });
  const cancelled = ground.finder.check({ worktrees, changed, signal: cancel.signal });
  cancel.abort(new Error("enough"));
  await assert.rejects(cancelled, /enough/);
  assert.deepEqual((await ground.finder.check({ worktrees, changed: new Set() })).worktrees[0]!.edited, ["g"]);

  for (let round = 0; round < 8; round++) {
    ground.sh(one, "head -c 200000 /dev/urandom >noise");
    assert.deepEqual(pathsIn(await ground.finder.check({ worktrees, changed })), ["f"]);
    const blobs = ground.sh(ground.scratch, "find . -type f -size +300").trim().split("\n");
    assert.ok(blobs.length <= 4, `${blobs.length} versions are kept`);
  }
  ground.finder[Symbol.dispose]();
  assert.equal(ground.sh(ground.dir, "find . -name scratch"), "");
});
