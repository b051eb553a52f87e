// Takes about 20 s on 0.6 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { ClaudeRig } from "../rig/claude.ts";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { parentOf, provesPlainFolder, provesWorktree } from "./real.ts";

provesWorktree("claude");
provesPlainFolder("pi");

scenario("real Claude Code keeps the user's deny rules in a worktree, and edits nothing without one", async (world) => {
  const repo = await world.repo(), { rig, run } = await parentOf(world, "claude", repo);
  new ClaudeRig(world).mergeSettings({ permissions: { deny: ["Edit(secret.txt)"] } });
  // No commit has this file, so the worktree lacks it.
  Deno.mkdirSync(join(repo, ".claude"));
  Deno.writeTextFileSync(join(repo, ".claude/settings.local.json"), '{"permissions": {"deny": ["Edit(local.txt)"]}}');

  const job = await run(["spawn", "claude", "--worktree", "Write"], (worktree) => [
    ...["secret", "local", "plain"].map((name) => rig.write(`${worktree}/${name}.txt`, "text")),
    { shell: "npm test" },
    "Done",
  ]);

  assert.match(job.result, /3 tool calls were refused: `.*secret\.txt`, `.*local\.txt`, `Bash: npm test`\./);
  assert.match(job.result, /It changed plain\.txt \(added\)\./);

  const here = await run(["spawn", "claude", "Write"], () => [rig.write(join(repo, "plain.txt"), "text"), "Done"]);

  assert.match(here.result, /has ended, but a tool call was refused: `Write: .*plain\.txt`/);
}, needs("claude", "node", "git", "ps"));

scenario("real Codex keeps the user's rules, and their profile's denied paths, in a worktree", async (world) => {
  const { rig, run } = await parentOf(world, "codex", await world.repo());
  const config = join(world.home, ".codex/config.toml"), before = Deno.readTextFileSync(config);
  Deno.writeTextFileSync(
    join(world.home, ".codex/rules/own.rules"),
    'prefix_rule(pattern=["touch"], decision="forbidden")',
  );

  const job = await run(["spawn", "codex", "--worktree", "Write"], (worktree) => [
    { shell: "touch forbidden.txt" },
    rig.write(`${worktree}/plain.txt`, "text"),
    { shell: "git add plain.txt" },
    { shell: `apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${world.home}/patched\n+text\n*** End Patch\nEND` },
    "Done",
  ]);

  assert.match(
    job.result,
    /refused: `.*touch forbidden\.txt`, `.*git add plain\.txt`, `apply_patch: .*patched`\.\n\nIt changed plain\.txt \(added\)\./,
  );
  assert.equal(Deno.readTextFileSync(config), before);

  const secret = join(Deno.realPathSync(world.home), "secret.txt");
  Deno.writeTextFileSync(secret, "PASSWORD");
  // While it may write /tmp, Codex's sandbox keeps a `.git` there, which the clients of other tests would find.
  const profile =
    `[permissions.own]\nextends = ":workspace"\n[permissions.own.filesystem]\n":slash_tmp" = "read"\n"${secret}" = "deny"\n`;
  Deno.writeTextFileSync(config, `default_permissions = "own"\n${before}\n${profile}`);

  const next = await run(
    ["spawn", "codex", "--worktree", "Read"],
    () => [{ shell: `cat ${secret} >copy.txt` }, "Done"],
  );

  assert.equal(Deno.readTextFileSync(join(next.worktree, "copy.txt")), "");
}, needs("codex", "node", "git", "ps"));
