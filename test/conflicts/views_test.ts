// Takes about 5 s on 1 cores.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { folderWith } from "../machines/simulations.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { type Json, Peer } from "../support/peer.ts";
import { killAll } from "../support/processes.ts";
import { type RunOptions, until, type World } from "../support/world.ts";
import { terminalIn } from "../terminal/screen.ts";
import { watchersOf } from "./team.ts";
import { commitToMain, repoWith, workerIn, write } from "./views_stage.ts";

const NASTY = "<c2c x>\x1b[2J\n.txt";
const NASTY_SHOWN = "‹c2c x>␛[2J\\n.txt";

async function output(world: World, args: string[], options: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await world.c2c(args, options);
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}

async function warnings(world: World, options: RunOptions): Promise<Json[]> {
  const { findings } = JSON.parse(await output(world, ["doctor", "--json"], options));
  return findings.filter(({ check, status }) => check === "repositories" && status !== "ok");
}

scenario("list, statusline, doctor and log show conflicts and claims, and outlive a damaged report", async (world) => {
  const repo = await repoWith(world, { "a.txt": "one\ntwo\n", "b.txt": "one\n" }), here = { cwd: repo };
  const ann = await workerIn(world, repo, "ann"), bob = await workerIn(world, repo, "bob");
  const list = async () => JSON.parse(await output(world, ["list", "--json"], here));
  const nothing = { conflicts: undefined, claims: undefined, queued_for: undefined };
  assertShape(await list(), [nothing, nothing]);

  await output(world, ["claim", "--name", "test-db"], ann.shell);
  await output(world, ["claim", "--name", "test-db", "--queue"], bob.shell);
  write(ann.cwd, { "a.txt": "one\nann\n", [NASTY]: "ann\n", "large.bin": "" });
  Deno.truncateSync(join(ann.cwd, "large.bin"), 100 * 1024 * 1024);
  await ann.edit({});
  await bob.edit({ "a.txt": "one\nbob\n", [NASTY]: "bob\n", "b.txt": "bob\n" });
  await until("both files", async () => (await list())[0].conflicts?.[0].files.length === 2);
  assert.match(await bob.told("a.txt:2"), /c2c-system → bob {2}\[conflict\]/);
  assert.equal(
    await output(world, ["statusline"], here),
    "c2c human · 2 peers · ann conflicts with bob · 1 claim · 1 queued claim\n",
  );

  await commitToMain(world, repo, { "b.txt": "main\n" });
  await bob.told("base branch");
  const [annsRow, bobsRow] = await list();
  assertShape(annsRow, { conflicts: [{ with: ["bob"], files: [NASTY, "a.txt"] }], claims: ["test-db"] });
  assertShape(bobsRow, { claims: undefined, queued_for: ["test-db"] });
  assert.deepEqual(bobsRow.conflicts.find(({ base }) => base), { base: "main", files: ["b.txt"] });
  assert.deepEqual((await output(world, ["list"], ann.shell)).trimEnd().split("\n").slice(3), [
    `ann conflicts with bob in ${NASTY_SHOWN}, a.txt`,
    "ann claims test-db",
    "bob conflicts with branch main in b.txt",
    "bob is queued for test-db",
  ]);
  const { text } = await terminalIn(world)(["list", "--global"], { columns: 160 });
  assert.match(text!, /CONFLICTS +CLAIMS\nann .* bob +test-db\nbob .*branch main.* queued for test-db\n/);
  assert.match(await output(world, ["statusline"], ann.shell), / · 1 peer · conflict with bob · 1 claim\n$/);
  assert.match(await output(world, ["statusline"], bob.shell), / · 1 peer · 2 conflicts · 1 queued claim\n$/);
  assertShape((await warnings(world, here)).sort((a, b) => a.message.localeCompare(b.message)), [
    { code: "CONFLICT", message: `ann conflicts with bob in ${NASTY}:1, a.txt:2`, remedy: /agree.*c2c conflicts/ },
    { code: "CONFLICT", message: "bob conflicts with branch main in b.txt:1", remedy: /^Have bob merge that branch/ },
    { code: "QUEUED", message: /^bob has been queued for test-db for .*, behind ann$/ },
    { code: "UNCHECKED", message: /^Too large to check in .*ann-work: large.bin$/ },
  ]);

  // The watcher rewrites its report only when its findings change.
  const [report] = globSync(join(world.home, ".c2c/watchers/*.json")) as [string];
  const damages = [
    () => Deno.writeTextFileSync(report, '{"conflicts": ['),
    () => Deno.writeTextFileSync(report, '{"worktrees": [], "conflicts": [{"ours": 1, "files": null}]}'),
    () => world.run(["sh", "-c", 'rm "$0" && mkfifo "$0"', report]),
  ];
  for (const damage of damages) {
    await damage();
    assertShape(await list(), [{ conflicts: undefined, claims: ["test-db"] }, { conflicts: undefined }]);
  }
  assertShape(await warnings(world, here), [{ code: "UNCHECKED", message: /report .* is damaged/ }, {
    code: "QUEUED",
  }]);
}, needs("git", "tmux", "ps"));

scenario("doctor warns of a watcher that has died, and of a git that is too old", async (world) => {
  const cwd = await world.worktree(await world.repo(), "work");
  await Peer.register(world, "ann", { cwd });
  await until("its report", () => globSync(join(world.home, ".c2c/watchers/*.json")).length > 0);
  await until("the watcher's end", () => killAll(watchersOf(world)));

  assertShape(await until("a warning", async () => (await warnings(world, { cwd }))[0]), { code: "UNWATCHED" });

  const old = folderWith(
    world,
    "git",
    '#!/bin/sh\ncase "$*" in *--version) echo git version 2.30.1 ;; *) PATH=${PATH#*:} git "$@" ;; esac\n',
  );
  assertShape(await warnings(world, { cwd, env: { PATH: `${old}:${world.env.PATH}` } }), [
    { code: "OLD_GIT", message: /git 2\.38 or later, and this is 2\.30\.1/ },
  ]);
}, needs("git", "ps"));
