// Takes about 5 s on 1 cores.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { statOf } from "../../platform/files.ts";
import { dirname } from "../../util/paths.ts";
import { numbered, Playground } from "./_testing.ts";
import type { Conflict, Findings } from "./findings.ts";

const RUNS = Number(Deno.env.get("C2C_TEST_RUNS") ?? 7), SEED = Number(Deno.env.get("C2C_TEST_SEED") ?? 17);
const TRACKED = ["a", "b", "d/x", "d/y"];
const START = { ...Object.fromEntries(TRACKED.map((path) => [path, numbered(path, {}, 8)])), ".gitignore": "*.log\n" };

const tracked = fc.constantFrom(...TRACKED, "a", "a");
const anywhere = fc.constantFrom("a", "d", "d/x", "d/new", "e", "e/x", "new", "new/z", "b/under", "x.log");
const line = fc.integer({ min: 0, max: 7 });
const step = fc.oneof(
  { weight: 6, arbitrary: fc.record({ edit: tracked, line, removes: fc.nat(2), adds: fc.nat(2) }) },
  { weight: 2, arbitrary: fc.record({ create: anywhere, isBinary: fc.boolean() }) },
  { weight: 1, arbitrary: fc.record({ remove: fc.oneof(tracked, anywhere) }) },
  { weight: 2, arbitrary: fc.record({ move: fc.constantFrom("a", "b", "d", "d/x"), to: anywhere }) },
  { weight: 3, arbitrary: fc.constantFrom({ run: "git add -A" }, { run: "git add -A; git commit -qm work || :" }) },
);
const steps = fc.array(step, { minLength: 1, maxLength: 5 });
type Steps = typeof steps extends fc.Arbitrary<infer Value> ? Value : never;

let serial = 0;

function apply(ground: Playground, root: string, all: Steps) {
  const at = (path: string) => `${root}/${path}`;
  const clear = (path: string) => {
    if (statOf(at(path))) Deno.removeSync(at(path), { recursive: true });
    if (statOf(dirname(at(path)))?.isFile) Deno.removeSync(dirname(at(path)));
    Deno.mkdirSync(dirname(at(path)), { recursive: true });
  };
  for (const each of all) {
    if ("run" in each) ground.sh(root, each.run);
    else if ("remove" in each) clear(each.remove);
    else if ("create" in each) {
      clear(each.create);
      ground.write(root, { [each.create]: `${each.isBinary ? "\0" : ""}made ${serial++}\n` });
    } else if ("move" in each) {
      if (!statOf(at(each.move))) continue;
      Deno.renameSync(at(each.move), `${ground.dir}/moving`);
      clear(each.to);
      Deno.renameSync(`${ground.dir}/moving`, at(each.to));
    } else if (statOf(at(each.edit))?.isFile) {
      const lines = Deno.readTextFileSync(at(each.edit)).split(/(?<=\n)/);
      lines.splice(each.line, each.removes, ...Array.from({ length: each.adds }, () => `edit ${serial++}\n`));
      ground.write(root, { [each.edit]: lines.join("") });
    }
  }
}

/** Commits everything, merges for real, and gives what git leaves unmerged; `undefined` if it merges cleanly. */
function realMerge(ground: Playground, ours: string, theirs: string) {
  const output = ground.sh(
    ground.dir,
    `for side in ${ours} ${theirs}; do git -C $side add -A; git -C $side commit -qm all >/dev/null || :; done
     cd ${ours}; head=$(git rev-parse HEAD)
     git merge --no-ff --no-commit ${theirs} >/dev/null 2>&1 || {
       echo conflict; git diff --name-only --diff-filter=U | while read -r path; do
         echo "$path $(grep -sac '^<<<<<<<' "$path" || :)"; done; }
     git reset -q --hard $head`,
  );
  const [verdict, ...rows] = output.trim().split("\n").map((row) => row.split(" "));
  return verdict![0] ? Object.fromEntries(rows.map(([path, hunks]) => [path, Number(hunks ?? 0)])) : undefined;
}

function between({ conflicts }: Findings, ours: string, theirs?: string) {
  return conflicts.find((each) =>
    each.ours === ours && ("path" in each.theirs ? each.theirs.path : undefined) === theirs
  );
}

function assertAgrees(found: Conflict | undefined, real: Record<string, number> | undefined) {
  assert.equal(found !== undefined, real !== undefined, `found ${JSON.stringify(found)}, git ${JSON.stringify(real)}`);
  // Git names a file by where the merge has put it, which is neither side's path after some renames.
  if (!found || found.files.some(({ kind, theirPath }) => kind === "rename" || kind === "type" || theirPath)) return;
  assert.deepEqual(Object.fromEntries(found.files.map(({ path, hunks }) => [path, hunks.length])), real);
}

function assertExcerptsAreOnDisk(ground: Playground, { conflicts, worktrees }: Findings) {
  assert.deepEqual(worktrees.flatMap(({ problem }) => problem ?? []), []);
  for (const { ours, theirs, files } of conflicts) {
    for (const { path, theirPath = path, hunks } of files) {
      const onDisk = {
        ours: `${ours}/${path}`,
        theirs: `${"path" in theirs ? theirs.path : ground.main}/${theirPath}`,
      };
      for (const [side, { start, count, text }] of hunks.flatMap((hunk) => Object.entries(hunk))) {
        const lines = Deno.readTextFileSync(onDisk[side as "ours"]).split("\n");
        assert.equal(text, lines.slice(start - 1, start - 1 + count).join("\n"));
      }
    }
  }
}

Deno.test("on random histories and edits, the answer is what committing both sides and merging gives", async () => {
  const verdicts = new Set<boolean>();
  await fc.assert(
    fc.asyncProperty(fc.option(steps, { freq: 2 }), steps, steps, steps, async (shared, first, second, later) => {
      using ground = new Playground(START);
      const one = ground.worktree("one");
      if (shared) apply(ground, one, [...shared, { run: "git add -A; git commit -qm shared || :" }]);
      const other = ground.worktree("other", "one"), worktrees = [one, other];
      apply(ground, one, first);
      apply(ground, other, second);
      await ground.finder.check({ worktrees });
      apply(ground, one, later);
      const findings = await ground.finder.check({ worktrees, changed: new Set([one]) });

      assertExcerptsAreOnDisk(ground, findings);
      const real = realMerge(ground, "one", "other");
      assertAgrees(between(findings, one, other), real);
      verdicts.add(real !== undefined);
    }),
    { seed: SEED, numRuns: RUNS, endOnFailure: true },
  );
  assert.equal(verdicts.size, 2);
});

Deno.test("when the base moves, each is told what git says of it, and no bystander is blamed", async () => {
  const verdicts = new Set<boolean>();
  await fc.assert(
    fc.asyncProperty(steps, steps, steps, async (old, landed, fresh) => {
      using ground = new Playground(START);
      const early = ground.worktree("early");
      apply(ground, early, old);
      apply(ground, ground.main, [...landed, { run: "git add -A; git commit -qm landed || :" }]);
      const late = ground.worktree("late"), bystander = ground.worktree("bystander");
      apply(ground, late, fresh);
      ground.write(bystander, { elsewhere: "its own file\n" });
      const findings = await ground.finder.check({ worktrees: [early, late, bystander] });

      assertExcerptsAreOnDisk(ground, findings);
      assert.deepEqual(findings.conflicts.filter((each) => JSON.stringify(each).includes(bystander)), []);
      assert.equal(between(findings, late), undefined);
      const withBase = realMerge(ground, "early", "main"), pair = between(findings, early, late);
      assertAgrees(between(findings, early), withBase);
      verdicts.add(withBase !== undefined);
      if (withBase) {
        // What the later one has not touched is none of its business.
        const { changed } = findings.worktrees[1]!;
        const plain = pair?.files.filter(({ kind }) => kind !== "rename" && kind !== "type") ?? [];
        return assert.deepEqual(plain.filter(({ path, theirPath = path }) => !changed.includes(theirPath)), []);
      }
      ground.sh(early, "git merge -q --no-edit main");
      assertAgrees(pair, realMerge(ground, "early", "late"));
    }),
    { seed: SEED, numRuns: RUNS, endOnFailure: true },
  );
  assert.equal(verdicts.size, 2);
});
