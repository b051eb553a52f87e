// Takes about 6 s on 1 cores.
import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { Project } from "./project.ts";

const GIT = needs("git");

scenario("every kind of conflict is named, by each side's own path", async (world) => {
  const files = ["gone", "moved", "split", "lost", "dir/a", "dir/b", "shape", "marked", "union", "opaque"];
  const before = `printf '\\0a' >image; ln -s a link; printf 'union merge=union\\nopaque -merge\\n' >.gitattributes
    printf '<<<<<<< a\\n=======\\n>>>>>>> b\\n' >>marked`;
  const project = await Project.start(world, { files, before });
  await project.sh(`for side in one two; do cd $side
      echo $side >added; printf '\\0%s' $side >image; ln -sfn $side link; mv split split-$side
      put moved 3 $side; put union 3 $side; put marked 22 "=======\\n$side"; cd ..; done
    cd one; put gone 1 kept; mv lost found; mv dir folder; echo file >clash; put opaque 1 one; put shape 1 one
    cd ../two; rm gone lost shape; mv moved renamed; echo new >dir/c; mkdir clash; echo below >clash/x
    put opaque 20 two; ln -s elsewhere shape`);

  assert.deepEqual((await project.conflicts()).found, {
    "one | two": [
      "added add/add 1-1",
      "clash type",
      "dir/c rename",
      "found rename",
      "gone modify/delete",
      "image binary",
      "link content",
      "marked content 23-23",
      "moved renamed content 3-3",
      "opaque binary",
      "shape type",
      "split-one split-two rename",
    ],
  });
}, GIT);

scenario("a file may have any name", async (world) => {
  const files = ["-rf", ":(top)x", "[a]*?", 'say "hi" \\n', "two\nlines", "é 日本"];
  const project = await Project.start(world, { files });
  // All three sides change one line, and two of them another, so that each name also passes through a resolution.
  await project.sh(`for side in one two app; do for file in $side/*; do put "$file" 1 $side; done; done
    for side in one two; do for file in $side/*; do put "$file" 9 $side; done; done; cd app; save`);
  // A Mac's disk refuses a name that is not UTF-8.
  const hasOddName = await project.sh(`for side in one two; do echo $side >"$side/$(printf '\\377')" || exit 0; done
    truncate -s 9M "one/big$(printf '\\376')"; echo yes`);

  const { found, notes } = await project.conflicts();

  const odd = hasOddName ? ["\ufffd add/add 1-1"] : [];
  assert.deepEqual(found["one | two"], [...files.map((file) => `${file} content 9-9`), ...odd]);
  assert.deepEqual(found["two | base main"], files.map((file) => `${file} content 1-1`));
  if (hasOddName) assert.match(notes, /Too large .* big\ufffd/);
}, GIT);

scenario("the user's line endings, ignore files and file modes count as they do for git", async (world) => {
  const project = await Project.start(world, { files: ["f", "g", "tool"], before: "git config core.autocrlf true" });
  await project.sh(`git config --global core.excludesFile '~/ignored'; echo '*.global' >home/ignored
    mkdir -p home/.config/git app/.git/info; echo 'g merge=union' >home/.config/git/attributes
    echo '*.LOCAL' >app/.git/info/exclude; git -C app config core.ignoreCase true
    git -C app config core.fileMode false; grep -q "$(printf '\\r')" one/f
    for side in one two; do for file in x.global x.local; do echo $side >$side/$file; done; put $side/g 1 $side; done
    tr -d '\\r' <app/f >two/f; put two/f 5 two; put two/f 19 two; put one/f 5 'one\\r'; chmod +x one/tool; rm two/tool`);

  const { rows, found } = await project.conflicts("one", "--hunks");

  assert.deepEqual(found, { "one | two": ["f content 5-5"] });
  assertShape(rows[0].files[0].hunks, [{ ours: { text: "one" }, theirs: { text: "two" } }]);
}, GIT);

scenario("when the base moves, only those whom it conflicts with are named", async (world) => {
  const project = await Project.start(world, { files: ["f", "g", "h"], worktrees: ["one", "squashed"] });
  await project.sh(
    `cd one; put f 5 one; put f 15 one; put h 8 one; cd ../squashed; put g 5 first; save; put g 6 second; save
    cd ../app; git merge -q --squash squashed; save; put g 5 later; put f 5 landed; put f 1 'two\\nlines'; git mv h i; save
    git worktree add -q ../fresh; cd ../fresh; put f 6 fresh; put g 6 fresh; save
    git worktree add -q ../stacked; cd ../stacked; put f 6 stacked`,
  );
  assert.deepEqual((await project.conflicts()).found, { "one | base main": ["f content 5-5"] });

  await project.sh("put app/f 16 uncommitted; put app/i 8 uncommitted");
  assert.deepEqual((await project.conflicts()).found, {
    "one | base main": ["f content 5-5"],
    "one | app": ["f content 15-15", "h i content 8-8"],
  });
}, GIT);

scenario("c2c.toml names the base, however it is saved, or the error says what is wrong with it", async (world) => {
  const project = await Project.start(world);
  await project.sh(`put one/f 5 one; cd two; put f 5 two; save
    printf '\\357\\273\\277# Ours\\r\\nbase = "two"\\r\\n[team]\\r\\nx = 1\\r\\n' >../real.toml; ln -s ../real.toml ../app/c2c.toml`);
  const withFile = async (text: string) => {
    Deno.writeTextFileSync(project.at("real.toml"), text);
    return await project.conflicts();
  };

  assert.deepEqual((await project.conflicts()).found, { "one | base two": ["f content 5-5"] });
  assert.deepEqual((await withFile("")).found, { "one | two": ["f content 5-5"] });
  await assert.rejects(
    withFile("base = 'trunk'"),
    /exited 1: error: Could not check .* no branch "trunk": correct `base`/,
  );
  await assert.rejects(withFile("\nbase = two"), /c2c\.toml is not valid TOML: correct line 2\./);
  await assert.rejects(withFile("base = ['two']"), /is not the name of a branch/);
}, GIT);

scenario("sparse checkouts, split indexes, nested worktrees and a rebase under way are read", async (world) => {
  const project = await Project.start(world, {
    files: ["in/f", "out/f", "g"],
    worktrees: ["one", "two", "app/.claude/x"],
  });
  await project.sh(`cd one; git sparse-checkout set --sparse-index in; put in/f 5 one; test ! -e out
    cd ../two; git update-index --split-index; put g 2 two; save
    cd ../app; put g 2 landed; git commit -qam landed; put out/f 5 app; put .claude/x/out/f 5 nested
    cd ../two; ! git rebase -q main >/dev/null 2>&1; put in/f 5 two`);

  const { found, notes } = await project.conflicts();

  assert.deepEqual(found, { "one | two": ["in/f content 5-5"], "app | app/.claude/x": ["out/f content 5-5"] });
  assert.equal(notes, "");
  assert.match((await world.c2c(["conflicts", "-a"], { cwd: project.at("one") })).stdout, /\/two \(two\):/);
}, GIT);

scenario("a merge under way counts as made, in the worktrees of a bare repository with another hash", async (world) => {
  const project = await Project.start(world, {
    worktrees: [],
    before: "rm -rf .git; git init -q --object-format=sha256",
  });
  await project.sh(
    `git clone -q --bare app bare.git; cd bare.git; for name in main one two; do git worktree add -q ../$name; done
    cd ../main; put f 5 landed; save; cd ../one; put f 5 one; save; cd ../two; put f 5 two; save
    ! git merge -q main >/dev/null; cp ../main/f f; put f 5 resolved; git worktree add -q --detach ../alone
    cd ../alone; git checkout -q --orphan alone; put f 5 unrelated; save`,
  );

  const { found, notes } = await project.conflicts();

  assert.deepEqual([found, notes], [{ "one | base main": ["f content 5-5"] }, ""]);
}, GIT);

scenario("clones of one project conflict in what they have not pushed, a shallow one too", async (world) => {
  const project = await Project.start(world, { files: ["f", "g"], worktrees: [] });
  await project.sh(`git clone -q "file://$PWD/app" one; cd app; put g 1 older; save; put g 5 pushed
    GIT_COMMITTER_DATE='@3000000000 +0000' git commit -qam pushed; cd ..
    git clone -q --depth 1 "file://$PWD/app" two
    cd one; put f 5 one; put g 5 behind; save; cd ../two; put f 5 two; save`);
  await Peer.register(world, "bob", { cwd: project.at("two") });

  const { found, notes } = await project.conflicts();

  assert.deepEqual([found, notes], [{ "one | two": ["f content 5-5"] }, ""]);
}, GIT);
