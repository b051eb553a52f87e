import assert from "node:assert/strict";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { StandIn } from "./stand_in.ts";

scenario("--trust-folder adds one entry to Claude Code's file for each repository, and spoils none", async (world) => {
  const repos = [await world.repo("app"), await world.repo("lib")].map((path) => Deno.realPathSync(path));
  const folders = [await world.worktree(repos[0], "side"), repos[1]];
  const client = new StandIn(world, { then: "" });
  const start = (cwd: string) => world.run(client.command("-n", "ann", "--trust-folder"), { cwd });
  const file = join(world.dir, "linked.json"), link = join(world.home, ".claude.json");
  const own = { theme: "dark", projects: { [repos[0]]: { allowedTools: ["Read"] } } };
  Deno.writeTextFileSync(file, JSON.stringify(own, null, "\t"));
  Deno.symlinkSync(file, link);
  Deno.mkdirSync(`${link}.lock`);
  Deno.utimeSync(`${link}.lock`, 1, 1);
  assert.equal((await start(folders[0])).code, 0);
  assert.equal((await start(folders[1])).code, 0);

  const trusted = { hasTrustDialogAccepted: true };
  assert.deepEqual(JSON.parse(Deno.readTextFileSync(file)), {
    theme: "dark",
    projects: { [repos[0]]: { allowedTools: ["Read"], ...trusted }, [repos[1]]: trusted },
  });
  Deno.writeTextFileSync(file, '{"theme": ');
  assertRefused(await start(folders[1]), /\.claude\.json", line 1/);
  assert.equal(Deno.readTextFileSync(file), '{"theme": ');
  assert.equal(client.pids().length, 2);
}, needs("ps", "git"));

scenario(
  "the grants are kept for a resume, but not for another folder, and keep the user's policies",
  async (world) => {
    const client = new StandIn(world, { then: "" });
    const last = async (words: string[], cwd?: string) => {
      assert.equal((await world.c2c([...words, "--bin", client.bin], { cwd })).code, 0);
      return await client.run(client.pids().length);
    };
    await last(["start", "gemini", "-n", "ann", "--trust-folder", "--allow-edits"]);
    Deno.mkdirSync(join(world.home, ".gemini"));
    Deno.writeTextFileSync(join(world.home, ".gemini/settings.json"), '// Mine\n{"policyPaths": ["/rules"]}');
    const elsewhere = Deno.makeTempDirSync({ dir: world.dir });

    const resumed = await last(["resume", "gemini", "ann"]);
    assertShape(resumed, { env: { GEMINI_CLI_TRUST_WORKSPACE: "true" } });
    assertShape(resumed.args, ["--policy=/rules", /^--policy=.*edits\.toml$/]);
    Deno.mkdirSync(join(elsewhere, ".gemini"));
    Deno.writeTextFileSync(join(elsewhere, ".gemini/settings.json"), '{"policyPaths": ["own"]}');
    assertShape(await last(["start", "gemini", "-n", "bob", "--allow-edits"], elsewhere), { args: [] });
    assertShape(await last(["start", "gemini", "-n", "ann"], elsewhere), {
      args: [],
      env: { GEMINI_CLI_TRUST_WORKSPACE: undefined },
    });
  },
  needs("ps"),
);

scenario("an OpenCode that is started from inside another is lent a plugin of its own", async (world) => {
  const client = new StandIn(world, { then: "" });
  const start = (name: string, env = {}) => world.c2c(["start", "opencode", "--bin", client.bin, "-n", name], { env });
  await start("outer");

  assert.equal((await start("inner", (await client.run(1)).env)).code, 0);

  assert.match((await client.run(2)).env.OPENCODE_CONFIG, /inner\/opencode\.json$/);
  assertRefused(await start("third", { OPENCODE_CONFIG: "/mine.json" }), /install opencode --global/);
}, needs("ps"));
