import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { needs } from "../../../test/rig/needs.ts";
import { changesOf } from "./changes.ts";
import { commitWork } from "./commit.ts";
import { describeMerge, mergeWork } from "./merge.ts";
import { openWorktree, worktreeHome } from "./record.ts";
import { disregardChanges } from "./snapshot.ts";
import { catchUp, setAside } from "./update.ts";
import { addWorktree, removeWorktree } from "./worktree.ts";

function test(name: string, body: (stage: Awaited<ReturnType<typeof setUp>>) => Promise<void>) {
  Deno.test(name, needs("git"), async () => {
    const home = Deno.realPathSync(Deno.makeTempDirSync());
    Deno.env.set("GIT_CONFIG_GLOBAL", "/dev/null");
    try {
      await body(await setUp(home));
    } finally {
      Deno.removeSync(home, { recursive: true });
    }
  });
}

async function setUp(home: string) {
  const repo = `${home}/app`, context = { env: (name: string) => name === "HOME" ? home : undefined };
  const sh = (cwd: string, script: string) => {
    const git = `git() { command git -c user.name=t -c user.email=t@example.com -c core.hooksPath=/dev/null "$@"; }`;
    const args = ["-ec", `${git}; ${script}`], env = { PATH: Deno.env.get("PATH")!, HOME: home };
    const { success, stdout, stderr } = new Deno.Command("/bin/sh", { args, cwd, env, clearEnv: true }).outputSync();
    assert.ok(success, new TextDecoder().decode(stderr));
    return new TextDecoder().decode(stdout).trim();
  };
  sh(
    home,
    "git init -q -b main app; cd app; seq 20 >a; echo b >b; echo '*.env' >.gitignore; git add .; git commit -qm 1",
  );
  sh(
    repo,
    "for h in post-checkout post-merge reference-transaction; do printf '#!/bin/sh\\nexit 1' >.git/hooks/$h; done",
  );
  sh(
    repo,
    "chmod +x .git/hooks/*; printf '\\357\\273\\277local.env\\r\\nplain\\r\\n' >.worktreeinclude; touch local.env other.env plain",
  );
  const add = (name: string) =>
    addWorktree(repo, { path: `${worktreeHome(context)}/app/${name}`, branch: `c2c/${name}` });
  const worktree = await add("one");
  const state = () =>
    [repo, worktree.path].map((cwd) =>
      sh(
        cwd,
        "git for-each-ref; git worktree list; git status --porcelain; git diff; git diff --cached; git stash list",
      )
    );
  const merge = (check?: (folder: string) => Promise<string | undefined>) =>
    mergeWork(worktree, { into: "main", message: "Work", check });
  return { repo, context, sh, add, worktree, work: (script: string) => sh(worktree.path, script), state, merge };
}

test("a new worktree has the ignored files that are named, and one that fails leaves nothing", async (stage) => {
  const { repo, sh, add, work, worktree, context, state } = stage;
  assert.equal(work("ls"), "a\nb\nlocal.env");
  assert.deepEqual(openWorktree(context, worktree.path), worktree);
  assert.equal(openWorktree(context, repo), undefined);
  sh(repo, "git config filter.bad.smudge false; git config filter.bad.clean cat; git config filter.bad.required true");
  sh(repo, "echo 'b filter=bad' >.git/info/attributes");
  const before = state();
  await assert.rejects(add("two"), /Cannot make the worktree.*smudge filter bad failed/);
  assert.deepEqual(state(), before);
  assert.ok(!existsSync(worktree.path.replace(/one$/, "two")));
});

test("the commit takes what is on the disk, whatever is checked out, hidden or in the place of .git", async (stage) => {
  const { repo, sh, work, worktree } = stage;
  work(
    "echo left >left; git add left; git commit -qm left; git switch -qc other main; echo c >c; git add c; git commit -qm c",
  );
  work("git update-index --skip-worktree b; echo more >>b; git update-index --assume-unchanged a; echo 21 >>a");
  work(
    "echo staged >d; git add d; echo disk >d; touch \"$(printf 'n\\377')\" 2>/dev/null || :; git init -q nested; echo 'gitdir: /none' >.git",
  );
  const { uncommittable } = await commitWork(worktree, "All");
  assert.deepEqual(uncommittable, ["nested/"]);
  assert.equal(
    sh(repo, "git show c2c/one:b c2c/one:c c2c/one:d c2c/one~:d; git show c2c/one:a | tail -1"),
    "b\nmore\nc\ndisk\nstaged\n21",
  );
  assert.match(sh(repo, "git log --format=%s -1 --branches='c2c/one-*'"), /left/);
  await assert.rejects(removeWorktree(worktree), /a repository of its own in nested/);
});

test("a merge that conflicts, fails its check or meets local edits changes nothing", async (stage) => {
  const { repo, sh, work, state, merge } = stage;
  work("echo mine >b; echo new >new");
  for (
    const [before, expected, after] of [
      ["echo theirs >b; git commit -qam theirs", "conflict", "git reset -q --hard HEAD~"],
      ["git config merge.autoStash true; echo local >b", "blocked", "git checkout -q b"],
      ["echo untracked >new", "blocked", "rm new"],
    ]
  ) {
    sh(repo, before);
    const earlier = state();
    assert.equal((await merge()).state, expected);
    assert.equal((await merge(() => Promise.resolve(undefined))).state, expected);
    assert.deepEqual(state(), earlier);
    sh(repo, after);
  }
  const earlier = state();
  const outcome = await merge((folder) => Promise.resolve(sh(folder, "cat b; ls")));
  assert.match(describeMerge(outcome), /check fails[^]*mine\na\nb\nlocal.env\nnew$/);
  assert.deepEqual(state(), earlier);
});

test("a merge keeps unrelated local edits, and checks again when the branch moves meanwhile", async (stage) => {
  const { repo, sh, work, merge, worktree } = stage;
  work("echo new >new");
  sh(repo, "echo local >>a; echo staged >s; git add s");
  const seen: string[] = [];
  const outcome = await merge((folder) => {
    if (seen.push(sh(folder, "cat b")) === 1) sh(repo, "echo moved >b; git commit -qm moved b");
    return Promise.resolve(undefined);
  });
  assert.equal(describeMerge(outcome), "Merged c2c/one into main, and the check passed: new");
  assert.deepEqual(seen, ["b", "moved"]);
  assert.equal(sh(repo, "cat new; git status --porcelain -uno"), "new\n M a\nA  s");
  assert.equal((await merge()).state, "nothing");
  assert.ok(await catchUp(worktree, sh(repo, "git rev-parse main")));
  assert.equal(work("cat b; git status --porcelain"), "moved");
});

test("conflict markers are never merged, and a conflict that was resolved by editing alone is", async (stage) => {
  const { repo, sh, work, merge } = stage;
  sh(repo, "echo theirs >b; git commit -qam theirs");
  work("echo mine >b; git commit -qam mine; git merge main || :");
  assert.match(describeMerge(await merge()), /unresolved conflicts in b/);
  work("echo both >b");
  assert.equal((await merge()).state, "merged");
  assert.equal(sh(repo, "cat b") + work("git status --porcelain; git rev-parse -q --verify MERGE_HEAD || :"), "both");
});

test("unmerged work is removed only by force, and squashed work counts as merged", async (stage) => {
  const { repo, sh, work, worktree, add } = stage;
  work("echo 1 >b; git commit -qam one; echo 2 >c");
  await assert.rejects(removeWorktree(worktree), /not merged.*--force/);
  await commitWork(worktree, "Two");
  sh(repo, "git merge -q --squash c2c/one; git commit -qm squashed; echo later >b; git commit -qam later");
  assert.deepEqual((await changesOf(worktree, { target: "main" })).files, []);
  await removeWorktree(worktree);
  const other = await add("two");
  sh(other.path, "echo x >x; git add x; git commit -qm x");
  Deno.removeSync(other.path, { recursive: true });
  await assert.rejects(removeWorktree(other), /not merged/);
  await removeWorktree(other, { force: true });
  assert.equal(
    sh(repo, "git branch --format='%(refname:short)'; git worktree list | wc -l").replace(/\s+/g, " "),
    "main 1",
  );
});

test("work that is set aside stays on its branch, and unmerged work is not caught up over", async (stage) => {
  const { repo, sh, work, worktree } = stage;
  const target = sh(repo, "echo moved >b; git commit -qam moved; git rev-parse HEAD");
  work("echo half >half");
  assert.equal(await catchUp(worktree, target), false);
  assert.equal(await setAside(worktree, { target, stem: "c2c/one", message: "Half" }), "c2c/one");
  assert.equal(
    work("git branch --show-current; cat b; ls; git show c2c/one:half"),
    "c2c/one.2\nmoved\na\nb\nlocal.env\nhalf",
  );
});

test("what setup has changed is no work until somebody changes it again", async (stage) => {
  const { repo, sh, work, worktree, merge } = stage;
  work("echo built >out; echo locked >>b; echo built >other");
  await disregardChanges(worktree);
  assert.equal((await merge()).state, "nothing");
  assert.ok(await catchUp(worktree, sh(repo, "echo 21 >>a; git commit -qam moved; git rev-parse HEAD")));
  work("echo edited >other");
  assert.match(describeMerge(await merge()), /: other$/);
  assert.equal(work("tail -1 a; cat out; git status --porcelain"), "21\nbuilt\n M b\n?? out");
});
