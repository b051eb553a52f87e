import assert from "node:assert/strict";
import { join } from "node:path";
import { needs, toolPath } from "../rig/needs.ts";
import { aliases, assertRefused, assertShape, scenario } from "../support/checks.ts";
import { standInForJobs } from "../support/jobs.ts";
import { fingerprint, repoRoot } from "../support/layout.ts";
import { Peer } from "../support/peer.ts";
import { C2C, type World } from "../support/world.ts";
import { folderWith, pathWithout } from "./simulations.ts";

const GIT = needs("git");

async function rootAt(world: World, cwd: string, env = {}): Promise<string> {
  return (await new Peer(world, { cwd, env }).json(["health"])).broker_root;
}

scenario("git 2.30, which prints an option that it does not know, finds the same repository", async (world) => {
  const repo = await world.repo("my répo"), second = await world.worktree(repo, "second");
  Deno.mkdirSync(join(repo, "src"));
  const old = `#!/bin/sh
for word; do shift; case $word in --path-format=*) echo "$word" ;; *) set -- "$@" "$word" ;; esac; done
exec ${toolPath("git")} "$@"\n`;
  const env = { PATH: `${folderWith(world, "git", old)}:${world.env.PATH}` };
  for (const cwd of [repo, join(repo, "src"), second]) {
    assert.equal(await rootAt(world, cwd, env), repoRoot(world, fingerprint(Deno.realPathSync(repo))));
  }
}, GIT);

scenario("a checkout whose owner git distrusts is still its repository", async (world) => {
  const cwd = await world.repo("app", "https://example.org/app.git");
  assert.equal((await world.run(["chown", "-R", "65534", cwd])).code, 0);
  assert.match((await world.run(["git", "status"], { cwd })).stderr, /safe\.directory/);

  assert.equal(await rootAt(world, cwd), repoRoot(world, fingerprint("https://example.org/app.git")));
  standInForJobs(world);
  assertRefused(await new Peer(world, { cwd }).c2c(["spawn", "claude", "--worktree", "true"]), /distrusts its owner/);
}, needs("git", "another user"));

scenario("doctor says so where git is missing, or cannot be told to trust a checkout", async (world) => {
  const findingWith = async (PATH: string) =>
    JSON.parse((await world.c2c(["doctor", "--json"], { env: { PATH } })).stdout).findings.find(({ code }) =>
      code === "NO_GIT"
    );
  const distrustful = '#!/bin/sh\ncase $* in *--version) exit ;; esac; echo "add safe.directory" >&2; exit 128\n';

  assertShape(await findingWith(pathWithout(world, "git")), { message: /not installed/ });
  assertShape(await findingWith(folderWith(world, "git", distrustful)), { message: /distrusts/ });
  assert.equal(await findingWith(world.env.PATH), undefined);
}, GIT);

scenario("every layout of worktrees is one repository, and apart from every other", async (world) => {
  const at = (path: string) => join(world.dir, path);
  const [plain, outer] = [await world.repo("plain"), await world.repo("outer")];
  await world.git(world.dir, "clone", "-q", "--bare", plain, "bare.git");
  await world.git(world.dir, "clone", "-q", "--bare", plain, "nested/.bare");
  Deno.writeTextFileSync(at("nested/.git"), "gitdir: ./.bare\n");
  await world.git(world.dir, "clone", "-q", "--separate-git-dir", at("apart.git"), plain, "apart");
  await world.git(outer, "-c", "protocol.file.allow=always", "submodule", "-q", "add", plain, "module");
  const layouts = {
    "plain": ["plain/.git", "plain/.git/worktrees"],
    "bare.git": [],
    "nested": ["nested/.bare"],
    "apart": ["apart.git"],
    "outer/module": [],
  };
  const roots = [await rootAt(world, outer), await rootAt(world, world.home)];

  for (const [main, others] of Object.entries(layouts)) {
    if (main !== "plain") await world.git(at(main), "remote", "remove", "origin");
    const added = await world.worktree(at(main), `added-${roots.length}`);
    roots.push(await rootAt(world, added));
    for (const folder of [main, ...others]) assert.equal(await rootAt(world, at(folder)), roots.at(-1), folder);
  }

  assert.equal(new Set(roots).size, roots.length);
}, GIT);

scenario("agents stay together when their repository's folder is renamed", async (world) => {
  const [before, after] = [await world.repo("draft"), join(world.dir, "final")];
  const ann = await Peer.register(world, "ann", { cwd: before });

  const moved = await ann.run(["sh", "-c", `mv ${before} ${after} && exec "$0" list`, C2C]);
  const bob = await Peer.register(world, "bob", { cwd: after });

  assertShape(moved, { code: 0, stdout: /ann/ });
  assert.deepEqual(aliases(await bob.json(["list"])), ["ann", "bob"]);
}, GIT);

scenario("in a folder that has been removed, mail works, and what needs the folder is refused", async (world) => {
  const cwd = await world.repo();
  const [ann, bob] = [await Peer.register(world, "ann", { cwd }), await Peer.register(world, "bob", { cwd })];
  const inRemoved = (peer: Peer, words: string) =>
    peer.run(["sh", "-c", `mkdir gone && cd gone && rmdir ../gone && exec "$0" ${words}`, C2C]);
  await bob.send("ann", "your worktree is gone");

  assertShape(await inRemoved(ann, "poll-inbox"), { code: 0, stdout: /your worktree is gone/ });
  for (const words of ["send bob so-it-is", "ask bob why", "list", "whoami", "asks", "task done", "rooms join dev"]) {
    assertShape({ words, ...await inRemoved(ann, words) }, { words, code: 0, stderr: /^(?![^]*error:)/ });
  }
  assertRefused(await inRemoved(ann, "backup mail.db"), /folder has been removed/);
  assertRefused(await inRemoved(new Peer(world, { cwd }), "register"), /folder has been removed/);
  assert.deepEqual(await bob.poll(), ["so-it-is", "why"]);
}, GIT);
