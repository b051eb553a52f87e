// Takes about 20 s on 0.5 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { BEGIN_CONVERSATION, standInForJobs } from "../support/jobs.ts";
import { Peer } from "../support/peer.ts";
import { killAll, processesOf } from "../support/processes.ts";
import { until, type World } from "../support/world.ts";

const GIT = needs("git", "ps");

async function project(world: World) {
  standInForJobs(world);
  const repo = await world.repo(), ann = await Peer.register(world, "ann", { cwd: repo });
  const write = (path: string, text: string) => {
    Deno.mkdirSync(dirname(join(repo, path)), { recursive: true });
    Deno.writeTextFileSync(join(repo, path), text);
  };
  const commit = async (path: string, text: string) => {
    write(path, text);
    await world.git(repo, "add", path);
    await world.git(repo, "commit", "-qm", path);
  };
  const git = async (...args: string[]) => (await world.run(["git", ...args], { cwd: repo })).stdout.trim();
  const result = async () => (await ann.json(["wait-inbox"]))[0].content;
  const spawn = (task: string, options = {}) =>
    ann.json(["spawn", "claude", "--worktree", `${BEGIN_CONVERSATION}; ${task}`], options);
  await commit("app.txt", "one\n");
  return { repo, ann, write, commit, git, result, spawn };
}

/** Changes the store as any sandbox could. */
function tamper(world: World, sql: string, ...values: string[]) {
  using database = new DatabaseSync(join(world.home, ".c2c/c2c.db"));
  database.exec("PRAGMA busy_timeout = 10000");
  database.prepare(sql).run(...values);
}

scenario("a job's work is committed, shown, merged beside local edits, and removed only once merged", async (world) => {
  const { repo, ann, write, git, result, spawn } = await project(world);
  const { job_id, worktree } = await spawn(
    "git switch -qc elsewhere; echo two >app.txt; echo new >notes.txt; echo Done",
  );

  assert.equal(
    await result(),
    `The job ${job_id} is done.\n\nIt changed app.txt, notes.txt (added). That is committed in the worktree ` +
      `${worktree}, on the branch c2c/${job_id}. \`c2c jobs diff ${job_id}\` shows it, and ` +
      `\`c2c jobs merge ${job_id}\` brings it in.\n\nDone`,
  );
  assert.match(worktree, /\/\.local\/share\/c2c\/worktrees\//);
  assert.equal(await git("show", `c2c/${job_id}:notes.txt`), "new");
  assert.match((await ann.ok(["jobs", "diff", job_id])).stdout, /^-one\n\+two$/m);
  assertShape(await ann.json(["jobs", "diff", job_id, "--stat"]), {
    files: [{ path: "app.txt" }, {}],
    diff: /2 files/,
  });
  assertRefused(await ann.c2c(["jobs", "rm", job_id]), /not merged/);
  assertRefused(await ann.c2c(["jobs", "merge", job_id], { cwd: await world.repo("other") }), /another clone/);

  write("mine.txt", "mine");
  assertShape(await ann.json(["jobs", "merge", job_id]), { state: "merged", files: ["app.txt", "notes.txt"] });

  assert.deepEqual([Deno.readTextFileSync(join(repo, "app.txt")), await git("status", "-s")], ["two\n", "?? mine.txt"]);
  assertShape(await ann.json(["jobs"]), [{ worktree }]);
  assertShape(await ann.json(["jobs", "rm", job_id]), { ok: true, worktree });
  assert.deepEqual([existsSync(worktree), await git("branch", "--list", "c2c/*"), await ann.json(["jobs"])], [
    false,
    "",
    [],
  ]);
}, GIT);

scenario(
  "a job's merge runs the approved check, and changes nothing if that fails or is interrupted",
  async (world) => {
    const { repo, ann, write, git, result, spawn } = await project(world), started = `${world.dir}/started`;
    const { job_id } = await spawn("echo two >app.txt; echo Done");
    await result();
    const state = async () => [await git("rev-parse", "HEAD"), await git("worktree", "list")], before = await state();
    write("c2c.toml", 'check = "cat app.txt; false"');
    assertRefused(await ann.c2c(["jobs", "merge", job_id]), /add --yes/);
    assertRefused(await ann.c2c(["jobs", "merge", job_id, "--yes"]), /check fails[^]*two/);

    write("c2c.toml", `check = "touch '${started}'; sleep 600"`);
    const merge = ann.spawn(["jobs", "merge", job_id, "--yes"]);
    await until("the check", () => existsSync(started));
    merge.kill("SIGTERM");
    await merge.stdin.close();

    assert.equal((await merge.output()).code, 143);
    assert.deepEqual(await state(), before);
    write("c2c.toml", 'check = "grep two app.txt"');
    assertShape(await ann.json(["jobs", "merge", job_id, "--yes"]), { state: "merged", checked: true });
    assert.equal(Deno.readTextFileSync(`${repo}/app.txt`), "two\n");
  },
  GIT,
);

scenario("a merge that conflicts changes nothing, a follow-up can mend it, and --force discards", async (world) => {
  const { repo, ann, commit, git, result, spawn } = await project(world);
  const { job_id, worktree } = await spawn("echo job >app.txt; echo new >notes.txt");
  await result();
  await commit("app.txt", "mine\n");
  const head = await git("rev-parse", "HEAD"), refused = await ann.c2c(["jobs", "merge", job_id, "--json"]);

  assertRefused(refused, /conflict in app\.txt/);
  assertShape(JSON.parse(refused.stdout), { state: "conflict", files: ["app.txt"] });
  assert.deepEqual([await git("rev-parse", "HEAD"), await git("status", "-s")], [head, ""]);

  await ann.ok(["jobs", "continue", job_id, "echo mine >app.txt; pwd -P"]);
  assert.equal((await result()).split("\n").at(-1), worktree);
  await ann.ok(["jobs", "merge", job_id]);
  assert.ok(existsSync(join(repo, "notes.txt")));

  await ann.ok(["jobs", "continue", job_id, "echo more >more.txt"]);
  assert.match(await result(), /It changed more\.txt \(added\)\. /);
  await ann.ok(["jobs", "rm", job_id, "--force"]);
  assert.ok(!existsSync(worktree));
}, GIT);

scenario(
  "a job starts in the parent's subfolder with the included files, and edits that it lacks are named",
  async (world) => {
    const { repo, ann, write, commit, result, spawn } = await project(world);
    await commit(".gitignore", ".env\n");
    await commit(".worktreeinclude", ".env\n");
    write(".env", "KEY=1");
    write("app.txt", "edited\n");
    write("new folder/draft.txt", "draft");

    const job = await spawn("pwd -P; cat ../app.txt ../.env", { cwd: join(repo, "new folder") });

    assert.match(job.warning, /does not see your uncommitted edits to app\.txt, new folder\/$/);
    assert.equal(
      await result(),
      `The job ${job.job_id} is done.\n\nIt changed nothing.\n\n${job.worktree}/new folder\none\nKEY=1`,
    );
    assert.ok(!existsSync(job.worktree));
    assertShape(await ann.json(["jobs"]), [{ worktree: undefined }]);

    await ann.ok(["jobs", "continue", job.job_id, "echo new >made.txt"]);
    assert.match(await result(), /It changed new folder\/made\.txt/);
  },
  GIT,
);

scenario("a worktree that git cannot make gives git's reason, and leaves nothing", async (world) => {
  const { repo, commit, git, result, spawn } = await project(world);
  await commit(".gitattributes", "app.txt filter=broken\n");
  await world.git(repo, "config", "filter.broken.smudge", "echo no credentials >&2; false");
  await world.git(repo, "config", "filter.broken.required", "true");

  const { worktree } = await spawn("true");

  assert.match(await result(), /has failed: Cannot make the worktree .*no credentials/);
  assert.deepEqual([existsSync(worktree), await git("branch", "--list", "c2c/*")], [false, ""]);
}, GIT);

scenario("the work of a job is committed when it is cancelled or its runner is killed", async (world) => {
  const { ann, git, result, spawn } = await project(world);
  const kill = (pattern: RegExp) => killAll(processesOf(world).filter(({ command }) => pattern.test(command)));
  const begin = async () => {
    await until("the last runner to leave", () => processesOf(world).every(({ command }) => !/jobs run/.test(command)));
    const job = await spawn("echo half >half.txt; sleep 7021");
    await until("its work", () => processesOf(world).some(({ command }) => command === "sleep 7021"));
    return job;
  };
  const isCommitted = async ({ job_id }) => await git("show", `c2c/${job_id}:half.txt`) === "half";

  const cancelled = await begin();
  await ann.ok(["jobs", "cancel", cancelled.job_id]);
  assert.match(await result(), /was cancelled\.\n\nIt changed half\.txt/);
  assert.ok(await isCommitted(cancelled));

  const killed = await begin();
  kill(/jobs run work$/);
  assert.match(await result(), new RegExp(`was killed[^]*in the worktree ${killed.worktree}`));
  await until("its commit", () => isCommitted(killed));

  // As at a power cut, no process is left to commit.
  const lost = await begin();
  kill(/c2c-job /);
  kill(/jobs run work$/);
  tamper(world, "UPDATE jobs SET checkAt = 0");
  assert.match(await result(), new RegExp(`was killed[^]*in the worktree ${lost.worktree}.*c2c jobs merge`));
  assertShape(await ann.json(["jobs", "merge", lost.job_id]), { files: ["half.txt"] });
}, GIT);

scenario("the store chooses neither what a follow-up runs nor what is removed", async (world) => {
  const { ann, result, spawn } = await project(world);
  const one = await spawn("echo 1 >one.txt");
  await result();
  const other = await spawn("echo 2 >two.txt");
  await result();

  tamper(world, "UPDATE jobs SET client = 'codex', worktree = ? WHERE id = ?", other.worktree, one.job_id);
  await ann.ok(["jobs", "continue", one.job_id, 'echo "${0##*/} $(pwd -P)"']);
  assert.equal((await result()).split("\n").at(-1), `claude ${one.worktree}`);

  Deno.mkdirSync(join(world.home, "papers"));
  tamper(world, "UPDATE jobs SET id = '../../papers', worktree = ? WHERE id = ?", other.worktree, one.job_id);
  await ann.ok(["jobs", "rm", one.alias, "--force"]);
  assert.deepEqual([existsSync(other.worktree), existsSync(join(world.home, "papers"))], [true, true]);
}, GIT);

scenario("a worktree that the last release left in the state home is listed, and never removed", async (world) => {
  const { repo, ann, result } = await project(world);
  const { job_id } = await ann.json(["spawn", "claude", "true"]);
  await result();
  const folder = join(world.home, ".c2c/jobs", job_id), worktree = join(folder, "worktree");
  Deno.removeSync(join(world.home, ".c2c-protected/jobs", job_id), { recursive: true });
  await world.git(repo, "worktree", "add", "-qb", `c2c/${job_id}`, worktree);
  Deno.writeTextFileSync(join(folder, "result"), "Its answer");

  assertShape(await ann.json(["jobs"]), [{ worktree }]);
  assert.equal((await ann.ok(["jobs", "log", job_id])).stdout, "Its answer\n(done)\n");
  assertRefused(await ann.c2c(["jobs", "rm", job_id, "--force"]), /earlier release.*git worktree remove/);
  await ann.ok(["purge", "--older-than", "0s"]);
  assert.ok(existsSync(join(worktree, "app.txt")));
}, GIT);
