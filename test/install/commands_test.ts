// Takes about 25 s on 0.9 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ClaudeRig } from "../rig/claude.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { C2C, type World } from "../support/world.ts";

const NO_C2C = { PATH: "/usr/bin:/bin" };

function read(...path: string[]) {
  return JSON.parse(Deno.readTextFileSync(join(...path)));
}

function haveFolders(world: World, ...folders: string[]) {
  for (const folder of folders) Deno.mkdirSync(join(world.home, folder), { recursive: true });
}

scenario("a bare install shows its plan, and without a terminal needs --yes", async (world) => {
  const user = new Peer(world);
  assert.match((await user.ok(["install"])).stdout, /Found none of .*claude/);
  haveFolders(world, ".claude", ".config/opencode");

  const asked = await user.c2c(["install"], { stdin: "y\n" });

  assertRefused(asked, /add --yes/);
  assert.match(asked.stdout, /would create .*\.claude\/settings\.json/);
  assert.deepEqual(asked.stdout.match(/(?<=\/\.config\/opencode\/).*/g)!.sort(), [
    "c2c",
    "plugins/c2c.ts",
    "skills/c2c",
    "tui.json",
  ]);
  assert.ok(!existsSync(join(world.home, ".claude/settings.json")));
  assertShape(await user.json(["install", "--yes"]), { components: [{ client: "claude" }, { client: "opencode" }] });
  assert.ok(existsSync(join(world.home, ".config/opencode/plugins")) && !existsSync(join(world.home, ".opencode")));
  assert.match((await user.ok(["install"])).stdout, /^(\w+:\n {2}Nothing to change\.\n){2}$/);
  assertShape((await user.json(["health"])).plugins, [{ status: "green" }, { status: "green" }]);

  await user.ok(["uninstall", "all"]);
  for (const folder of [".claude", ".config/opencode"]) {
    assert.deepEqual([...Deno.readDirSync(join(world.home, folder))], []);
  }
});

scenario("one client's broken config does not keep the others from being set up", async (world) => {
  haveFolders(world, ".claude", ".codex");
  Deno.writeTextFileSync(join(world.home, ".codex/config.toml"), "model = ");

  assertRefused(await new Peer(world).c2c(["install", "--yes"]), /codex: .*config\.toml/);

  assert.ok(existsSync(join(world.home, ".claude/settings.json")));
});

scenario("install self makes a copy that stands alone, and uninstall removes only such a copy", async (world) => {
  const user = new Peer(world, { env: NO_C2C });
  const bin = join(world.home, ".local/bin"), copy = join(bin, "c2c");
  haveFolders(world, ".claude", ".local/bin");
  Deno.writeTextFileSync(copy, "#!/bin/sh\necho 0.15.1\n", { mode: 0o755 });
  assert.equal((await user.ok(["uninstall", "self"])).stdout, "Nothing to change.\n");
  await user.ok(["install", "self", "--dry-run"]);
  assert.equal((await user.run([copy])).stdout, "0.15.1\n");

  assert.match((await user.ok(["install", "all"])).stdout, /not on your PATH.*No client was touched/s);

  assert.equal((await user.run([copy, "--version"])).stdout, (await user.ok(["--version"])).stdout);
  assert.match((await user.run([join(bin, "c2c-mcp-server"), "--help"])).stdout, /Usage: c2c mcp/);
  assert.ok(!existsSync(join(world.home, ".claude/settings.json")));
  for (const program of [C2C, copy]) {
    assert.equal((await user.run([program, "install", "self"])).stdout, "Nothing to change.\n");
  }

  await user.ok(["install", "--yes"]);
  const [{ command }] = read(world.home, ".claude/settings.json").hooks.SessionEnd[0].hooks;
  assert.ok(command.startsWith(`exec ${bin}/`), command);
  assert.equal((await user.run([copy, "install", "claude"])).stdout, "Nothing to change.\n");

  assert.equal((await user.run([copy, "uninstall", "all"])).code, 0);
  for (const folder of [bin, join(world.home, ".claude")]) assert.deepEqual([...Deno.readDirSync(folder)], []);
});

scenario("a project's install belongs to its worktree, from whichever folder it is asked for", async (world) => {
  const [app, other] = [await world.repo("app"), await world.repo("other")];
  Deno.mkdirSync(join(app, "deep"));
  const user = new Peer(world);

  await user.ok(["install", "opencode"], { cwd: join(app, "deep") });
  await user.ok(["install", "opencode", "--target-dir", other]);

  assert.equal((await user.ok(["install", "opencode"], { cwd: app })).stdout, "Nothing to change.\n");
  assert.match((await user.ok(["uninstall", "opencode", "--target-dir", app])).stdout, /Still installed: .*other/);
  assert.deepEqual([app, other].map((repo) => existsSync(join(repo, ".opencode"))), [false, true]);
  assertRefused(await user.c2c(["install", "opencode", "--target-dir", "nowhere"]), /no such folder/);
  assertRefused(await user.c2c(["install", "all", "--alias", "ann"]), /--alias means nothing/, 2);
}, needs("git"));

scenario("each profile of a client is installed into by itself", async (world) => {
  const profile = join(world.dir, "profile");
  const [usual, moved] = [new Peer(world), new Peer(world, { env: { CLAUDE_CONFIG_DIR: profile } })];
  await usual.ok(["install", "claude"]);
  await moved.ok(["install", "claude", "--with-mcp", "--global"]);

  assert.equal((await usual.ok(["install", "claude"])).stdout, "Nothing to change.\n");
  assert.deepEqual(read(profile, ".claude.json").mcpServers.c2c.args, ["mcp"]);
  await usual.ok(["uninstall", "all"]);
  assert.ok(!existsSync(profile) && !existsSync(join(world.home, ".claude")));
});

scenario(
  "--with-mcp lasts through a plain install, keeps an entry's state, and approves only messaging",
  async (world) => {
    const [app, other] = [await world.repo("app"), await world.repo("other")];
    const user = new Peer(world, { cwd: app });
    const before = '{ "mcpServers": { "c2c": { "command": "c2c-mcp-server", "disabled": true }, "mine": {} } }';
    Deno.writeTextFileSync(join(app, ".mcp.json"), before);

    await user.ok(["install", "claude", "--with-mcp", "--alias", "lead"]);
    await user.ok(["install", "claude", "--with-mcp"], { cwd: other });

    for (const cwd of [app, world.home]) {
      assert.match((await user.ok(["install", "claude"], { cwd })).stdout, /^(keep .*\n)?Nothing to change\.\n$/);
    }
    await user.ok(["install", "--yes"]);
    assert.ok(!existsSync(join(world.home, ".claude.json")));
    const env = { C2C_MCP_AUTO_REGISTER_ALIAS: "lead", C2C_MCP_AUTO_JOIN_ROOMS: "swarm-lounge" };
    assertShape(read(app, ".mcp.json").mcpServers, { c2c: { args: ["mcp"], env, disabled: true }, mine: {} });
    assertShape(read(other, ".mcp.json").mcpServers.c2c.env, { C2C_MCP_AUTO_REGISTER_ALIAS: undefined });
    const settings = read(world.home, ".claude/settings.json");
    assert.ok(settings.permissions.allow.includes("mcp__c2c__send"));
    assert.doesNotMatch(JSON.stringify(settings), /mcp__c2c"|set_dnd|McpjsonServers/);

    await user.ok(["uninstall", "claude"]);
    assert.equal(Deno.readTextFileSync(join(app, ".mcp.json")), before);
    assert.ok(!existsSync(join(other, ".mcp.json")));
  },
  needs("git"),
);

scenario("after --with-mcp --global, Claude Code sends through the server without asking", async (world) => {
  const tester = await Peer.register(world, "tester");
  await tester.ok(["install", "claude", "--with-mcp", "--global"]);
  const call = { tool: "mcp__c2c__send", input: { to_alias: "tester", content: "by tool" } };

  const { model } = await new ClaudeRig(world).print("Write", {
    script: ({ toolResults }) => toolResults.length > 0 ? "Sent" : call,
  });

  assert.deepEqual(await tester.poll(), ["by tool"], model.requests.at(-1)?.toolResults.join());
}, needs("claude", "tmux"));
