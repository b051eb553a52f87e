// Takes about 25 s on 0.9 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import * as toml from "smol-toml";
import { put, snapshot } from "../attach/files.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { type Json, Peer } from "../support/peer.ts";
import { C2C, type World } from "../support/world.ts";

const CODEX_DENY = 'prefix_rule(pattern = ["c2c", "send-all"], decision = "forbidden")\n';
const GEMINI_DENY =
  '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "rm"\ndecision = "deny"\npriority = 100\n';
const OWN_SKILL = "---\nname: c2c\ndescription: How our team ports C to C\n---\nKeep the tests green.\n";

/** The files below a world's HOME, by their relative paths. */
class Files {
  constructor(readonly home: string) {}

  has = (name: string) => existsSync(join(this.home, name));
  read = (name: string) => Deno.readTextFileSync(join(this.home, name));
  write = (name: string, text: string) => put(join(this.home, name), text);
  append = (name: string, text: string) => this.write(name, this.read(name) + text);

  replace(name: string, from: string | RegExp, to: string) {
    assert.notEqual(this.read(name).replace(from, to), this.read(name), `${name} lacks ${from}`);
    this.write(name, this.read(name).replace(from, to));
  }

  parse(name: string): Json {
    return (name.endsWith(".toml") ? toml : JSON).parse(this.read(name));
  }

  edit(name: string, change: (config: Json) => unknown) {
    const config = this.has(name) ? this.parse(name) : {};
    change(config);
    this.write(name, name.endsWith(".toml") ? toml.stringify(config) : JSON.stringify(config, null, 2));
  }
}

/** Commands of the user's own that a loose match would take for c2c's. */
function lookalikes(client: string) {
  return [
    "~/bin/c2c-stop-notify.sh",
    "c2c send lead done",
    `c2c hook ${client} Stop && notify-send done`,
    `~/bin/not-c2c hook ${client} Stop`,
    "~/bin/log ~/.gemini/hooks/c2c.sh ~/.grok/hooks/c2c-hook.sh",
  ].map((command) => ({ type: "command", command }));
}

function assertHasLookalikes(text: string, client: string) {
  for (const { command } of lookalikes(client)) assert.ok(text.includes(command), `${command} is gone`);
}

interface Client {
  /** Where its skill lies, if it gets one. */
  skills?: string;
  /** A file that c2c cannot work without. */
  code?: string;
  /** What the user has before the first install. */
  before?(files: Files): void;
  /** What they do after it. */
  edit(files: Files): void;
  /** What must hold while c2c is installed. */
  installed?(files: Files): void;
  /** What must hold then, and after an uninstall too. */
  always(files: Files): void;
}

const CLIENTS: Record<string, Client> = {
  claude: {
    skills: ".claude/skills",
    before: (files) =>
      files.edit(".claude/settings.json", (config) => {
        config.hooks = { Stop: [{ hooks: lookalikes("claude") }] };
        config.permissions = { allow: ["Bash(c2c send *)"] };
      }),
    edit(files) {
      files.edit(".claude/settings.json", ({ hooks, permissions }) => {
        hooks.SessionEnd[0].hooks.push({ type: "command", command: "say bye" });
        hooks.StopFailure[0].hooks[0].timeout = 3;
        permissions.allow = permissions.allow.filter((rule: string) => rule !== "Bash(c2c delegate *)");
      });
      files.edit(".claude.json", ({ mcpServers }) => mcpServers.c2c.env.C2C_MCP_DISABLED = "1");
    },
    installed(files) {
      assertShape(files.parse(".claude/settings.json").hooks.StopFailure, [{ hooks: [{ timeout: 3 }] }]);
      assert.equal(files.parse(".claude.json").mcpServers.c2c.env.C2C_MCP_DISABLED, "1");
    },
    always(files) {
      const text = files.read(".claude/settings.json");
      assertHasLookalikes(text, "claude");
      assert.ok(text.includes("say bye") && text.includes("Bash(c2c send *)") && !text.includes("c2c delegate"));
    },
  },
  codex: {
    skills: ".codex/skills",
    before: (files) =>
      files.edit(".codex/config.toml", (config) => {
        config.default_permissions = "mine";
        config.hooks = { Stop: [{ hooks: lookalikes("codex") }] };
      }),
    edit(files) {
      files.append(".codex/rules/c2c.rules", CODEX_DENY);
      files.replace(".codex/AGENTS.md", "<!-- c2c-managed:END", "Never mail a secret.\n<!-- c2c-managed:END");
      files.edit(".codex/config.toml", ({ mcp_servers: { c2c }, permissions }) => {
        c2c.disabled_tools = ["send_all"];
        c2c.tools.send.approval_mode = "prompt";
        permissions.mine.filesystem["~/.c2c"] = "read";
      });
    },
    installed(files) {
      assert.match(files.read(".codex/rules/c2c.rules"), /"allow"/);
      assertShape(files.parse(".codex/config.toml").mcp_servers.c2c, {
        disabled_tools: ["send_all"],
        tools: { send: { approval_mode: "prompt" }, list: { approval_mode: "approve" } },
      });
    },
    always(files) {
      assertHasLookalikes(files.read(".codex/config.toml"), "codex");
      assert.equal(files.parse(".codex/config.toml").permissions.mine.filesystem["~/.c2c"], "read");
      assert.ok(files.read(".codex/rules/c2c.rules").includes(CODEX_DENY));
      assert.equal(files.read(".codex/AGENTS.md").split("Never mail a secret.").length, 2);
    },
  },
  gemini: {
    skills: ".gemini/skills",
    code: ".gemini/hooks/c2c.sh",
    before(files) {
      files.edit(".gemini/settings.json", (config) => config.hooks = { AfterAgent: [{ hooks: lookalikes("gemini") }] });
      files.write(".gemini/policies/c2c.toml", GEMINI_DENY.replace('"rm"', '"dd"'));
    },
    edit(files) {
      files.append(".gemini/policies/c2c.toml", `\n# Mine\n${GEMINI_DENY}`);
      files.edit(".gemini/settings.json", ({ mcpServers }) => mcpServers.c2c.excludeTools = ["send_all"]);
    },
    installed(files) {
      assert.deepEqual(files.parse(".gemini/settings.json").mcpServers.c2c.excludeTools, ["send_all"]);
      assert.equal(files.parse(".gemini/policies/c2c.toml").rule.length, 4);
    },
    always(files) {
      assertHasLookalikes(files.read(".gemini/settings.json"), "gemini");
      const denials = files.parse(".gemini/policies/c2c.toml").rule.filter((rule: Json) => rule.decision === "deny");
      assertShape(denials, [{ commandPrefix: "dd" }, { commandPrefix: "rm" }]);
    },
  },
  grok: {
    skills: ".grok/skills",
    code: ".grok/hooks/c2c-hook.sh",
    before: (files) =>
      files.edit(".grok/hooks/c2c-session.json", (config) => config.hooks = { Stop: [{ hooks: lookalikes("grok") }] }),
    edit(files) {
      files.edit(".grok/hooks/c2c-session.json", ({ hooks }) => hooks.PreToolUse = [{ hooks: [{ command: "guard" }] }]);
      files.edit(".grok/config.toml", ({ permission }) => {
        permission.rules.find((rule: Json) => rule.pattern === "c2c delegate *").action = "deny";
      });
    },
    always(files) {
      assertHasLookalikes(files.read(".grok/hooks/c2c-session.json"), "grok");
      assertShape(files.parse(".grok/hooks/c2c-session.json").hooks.PreToolUse, [{ hooks: [{ command: "guard" }] }]);
      const { rules } = files.parse(".grok/config.toml").permission;
      assertShape(rules.filter((rule: Json) => rule.pattern === "c2c delegate *"), [{ action: "deny" }]);
    },
  },
  copilot: {
    skills: ".copilot/skills",
    code: ".copilot/extensions/c2c/extension.mjs",
    before: (files) =>
      files.edit(".copilot/settings.json", (config) => config.hooks = { agentStop: lookalikes("copilot") }),
    edit: (files) => files.edit(".copilot/settings.json", ({ hooks }) => hooks.permissionRequest = []),
    installed: (files) => assert.deepEqual(files.parse(".copilot/settings.json").hooks.permissionRequest, []),
    always: (files) => assertHasLookalikes(files.read(".copilot/settings.json"), "copilot"),
  },
  qwen: {
    skills: ".qwen/skills",
    code: ".qwen/hooks/c2c.sh",
    before: (files) =>
      files.edit(".qwen/settings.json", (config) => config.hooks = { Stop: [{ hooks: lookalikes("qwen") }] }),
    edit: (files) => files.edit(".qwen/settings.json", ({ hooks }) => hooks.PermissionRequest = []),
    installed: (files) => assert.deepEqual(files.parse(".qwen/settings.json").hooks.PermissionRequest, []),
    always: (files) => assertHasLookalikes(files.read(".qwen/settings.json"), "qwen"),
  },
  agy: {
    skills: ".gemini/config/skills",
    before(files) {
      const groups = lookalikes("agy").map((handler, index) => [`mine${index}`, { Stop: [handler] }]);
      files.write(".gemini/config/hooks.json", JSON.stringify(Object.fromEntries(groups)));
      files.edit(".gemini/config/mcp_config.json", (config) => config.mcpServers = { c2c: { command: "c2c-shop" } });
    },
    edit: (files) => files.edit(".gemini/config/hooks.json", ({ c2c }) => c2c.Stop.push({ command: "say done" })),
    always(files) {
      assertHasLookalikes(files.read(".gemini/config/hooks.json"), "agy");
      assert.deepEqual(files.parse(".gemini/config/hooks.json").c2c.Stop.at(-1), { command: "say done" });
      assert.deepEqual(files.parse(".gemini/config/mcp_config.json").mcpServers.c2c, { command: "c2c-shop" });
    },
  },
  kimi: {
    skills: ".kimi-code/skills",
    before: (files) =>
      files.edit(".kimi-code/config.toml", (config) => {
        config.hooks = lookalikes("kimi").map(({ command }) => ({ event: "Stop", command }));
      }),
    edit(files) {
      files.replace(".kimi-code/config.toml", /^# (?=\[\[|\w+ = )/gm, "");
      files.replace(".local/bin/c2c-kimi-approval-hook.sh", "#!/bin/sh\n", '#!/bin/sh\n[ -z "$LOCKED" ] || exit 2\n');
    },
    always(files) {
      assertHasLookalikes(files.read(".kimi-code/config.toml"), "kimi");
      const { hooks } = files.parse(".kimi-code/config.toml");
      assertShape(hooks.filter(({ event }: Json) => event === "PreToolUse"), [{ command: /approval-hook/ }]);
      assert.match(files.read(".local/bin/c2c-kimi-approval-hook.sh"), /LOCKED/);
    },
  },
  opencode: {
    skills: ".config/opencode/skills",
    code: ".config/opencode/plugins/c2c.ts",
    before: (files) =>
      files.edit(".config/opencode/opencode.json", (config) => config.permission = { "c2c_set_*": "deny" }),
    edit: (files) => files.edit(".config/opencode/opencode.json", ({ mcp }) => mcp.c2c.timeout = 9000),
    installed: (files) => assert.equal(files.parse(".config/opencode/opencode.json").mcp.c2c.timeout, 9000),
    always(files) {
      assertShape(files.parse(".config/opencode/opencode.json").permission, {
        "c2c_set_*": "deny",
        c2c_set_dnd: undefined,
      });
    },
  },
  kilo: {
    skills: ".config/kilo/skills",
    code: ".config/kilo/plugins/c2c.ts",
    edit: (files) => files.edit(".config/kilo/tui.json", ({ plugin }) => plugin.push("./mine.ts")),
    always: (files) => assert.ok(files.parse(".config/kilo/tui.json").plugin.includes("./mine.ts")),
  },
  cline: {
    code: ".cline/plugins/c2c.ts",
    edit: (files) => files.write(".cline/c2c/notes.md", "mine"),
    always: (files) => assert.equal(files.read(".cline/c2c/notes.md"), "mine"),
  },
  cursor: {
    skills: ".cursor/skills",
    code: ".cursor/hooks/c2c.sh",
    before: (files) =>
      files.edit(
        ".cursor/hooks.json",
        (config) => Object.assign(config, { version: 1, hooks: { stop: lookalikes("cursor") } }),
      ),
    edit: (files) => files.edit(".cursor/hooks.json", ({ hooks }) => hooks.beforeShellExecution = []),
    always(files) {
      assertHasLookalikes(files.read(".cursor/hooks.json"), "cursor");
      assertShape(files.parse(".cursor/hooks.json"), { version: 1 });
      assert.doesNotMatch(files.read(".cursor/hooks.json"), /c2c\.sh beforeShellExecution/);
    },
  },
  pi: {
    skills: ".pi/agent/skills",
    code: ".pi/agent/extensions/c2c/index.ts",
    edit: (files) => files.write(".pi/agent/extensions/c2c/pi/notes.md", "mine"),
    always: (files) => assert.equal(files.read(".pi/agent/extensions/c2c/pi/notes.md"), "mine"),
  },
  hermes: {
    skills: ".hermes/skills",
    code: ".hermes/plugins/c2c/tools.py",
    edit: (files) => files.append(".hermes/config.yaml", "  disabled: [c2c]\n"),
    always: (files) => assert.match(files.read(".hermes/config.yaml"), /disabled: \[c2c\]/),
  },
};

function changeOf(report: Json, name: string) {
  return report.changes.find(({ path }: Json) => path.endsWith(`/${name}`));
}

function backedUp(report: Json, name: string): string[] {
  return (changeOf(report, name).backups ?? []).map((path: string) => Deno.readTextFileSync(path));
}

async function verdictOn(user: Peer) {
  const { findings } = JSON.parse((await user.c2c(["doctor", "hooks", "--json"])).stdout);
  return findings.filter(({ check, code }: Json) => check === "install" && code !== "MISSING");
}

for (const [name, client] of Object.entries(CLIENTS)) {
  scenario(`what is the user's in ${name} outlasts a reinstall, an upgrade and an uninstall`, async (world) => {
    if (name === "codex") world.env.PATH = "/usr/bin:/bin"; // Only then does it get a block of instructions.
    const user = new Peer(world), files = new Files(world.home), skill = `${client.skills ?? "elsewhere"}/c2c/SKILL.md`;
    const install = ["install", name, "--with-mcp", "--global"], { code } = client;
    files.write(skill, OWN_SKILL);
    client.before?.(files);
    const first = await user.json(install);
    if (client.skills) assertShape(changeOf(first, skill), { action: "unchanged", kept: true, note: /Kept your file/ });
    client.edit(files);
    const edited = code && `${files.read(code)}\n`;
    if (code) files.write(code, edited!);

    const untouched = contentsOf(world), { stdout } = await user.ok([...install, "--dry-run"]);
    if (client.skills) assert.match(stdout, /would keep .*SKILL\.md +Kept your file/);
    assert.deepEqual(contentsOf(world), untouched);
    const again = await user.json(install);
    const [backup] = code ? changeOf(again, code).backups : [];
    if (code) assert.ok(backup.startsWith(join(world.home, ".c2c/backups/")) && stdout.includes(backup), stdout);
    for (const check of [client.installed, client.always]) check?.(files);
    assertShape(await verdictOn(user), [{ status: "ok", message: client.skills ? /with your changes to/ : /./ }]);

    // Another broker changes what c2c writes nearly everywhere, as an upgrade does.
    if (code) files.append(code, "\n\n");
    const upgrade = await user.json([...install, "--broker-root", join(world.dir, "broker")]);
    if (name === "claude" || name === "codex") assert.match(JSON.stringify(files.parse(SERVERS[name])), /\/broker"/);
    for (const check of [client.installed, client.always]) check?.(files);
    if (code) assert.deepEqual(backedUp(upgrade, code).map((text) => text === edited), [false]);

    if (code) files.append(code, "\n\n\n");
    const removal = await user.json(["uninstall", name, "--global"]);
    client.always(files);
    assert.equal(files.read(skill), OWN_SKILL);
    if (code) assert.deepEqual([files.has(code), backedUp(removal, code).length], [false, 1]);
    if (code) assert.equal(Deno.readTextFileSync(backup), edited);
    assert.deepEqual(traces(world), name === "kimi" ? [".local/bin/c2c-kimi-approval-hook.sh"] : []);

    // With no record, only recognition tells c2c's from the user's.
    await user.ok(["uninstall", name, "--global"]);
    client.always(files);
  });
}

const SERVERS = { claude: ".claude.json", codex: ".codex/config.toml" };

/** All that is in a HOME, but for Deno's cache. */
function contentsOf({ home }: { home: string }) {
  return Object.fromEntries(Object.entries(snapshot(home)).filter(([path]) => !path.includes("/.cache")));
}

/** The clients' files that still name the program, or allow its commands. */
function traces({ home }: World, program = C2C): string[] {
  return Object.keys(contentsOf({ home })).filter((path) => !path.includes("/.c2c") && Deno.statSync(path).isFile)
    .filter((path) => [program, "whoami", "test ! -e"].some((word) => Deno.readTextFileSync(path).includes(word)))
    .map((path) => path.slice(home.length + 1));
}

scenario(
  "a rule of c2c's that the user narrowed is not widened again, and the edit of a skill is saved",
  async (world) => {
    const user = new Peer(world), files = new Files(world.home);
    const [rules, skill] = [".codex/rules/c2c.rules", ".codex/skills/c2c/SKILL.md"];
    await user.ok(["install", "codex"]);
    files.replace(rules, '"send-all",', "");
    files.replace(rules, /\n/g, "\r\n");
    files.append(skill, "Sign with your team's name.\n");
    const [narrowed, edited] = [rules, skill].map(files.read);

    const { stderr } = await user.c2c(["doctor", "hooks", "--fix"]);

    assert.equal(files.read(rules), narrowed);
    assert.equal(Deno.readTextFileSync(/SKILL\.md: .*Backup: (.*)/.exec(stderr)![1]!), edited);
    assert.match(
      (await user.ok(["install", "codex"])).stdout,
      /^keep .*c2c\.rules +Kept your rules.*\nNothing to change/,
    );
    assertShape(await verdictOn(user), [{ status: "ok" }]);
  },
);

/** Sets a HOME up as the release that wrote the fixture left it. Its skills and plugins are cut to their first lines. */
function restoreRelease(world: World): string[] {
  const text = Deno.readTextFileSync(new URL("../fixtures/install_records_1.jsonl", import.meta.url));
  return text.replaceAll("/HOME", world.home).trim().split("\n").map((line) => {
    const { client, receipts } = JSON.parse(line);
    put(join(world.home, `.c2c/installs/${client}.json`), line);
    for (const { steps: [{ path }], written } of receipts) {
      Deno.mkdirSync(dirname(path), { recursive: true });
      Deno.writeTextFileSync(path, written.text, { mode: written.mode });
    }
    return client;
  });
}

scenario(
  "an installation of the first release is upgraded with no backup, and a rule it displaced returns",
  async (world) => {
    const user = new Peer(world), files = new Files(world.home), clients = restoreRelease(world);

    for (const client of clients) {
      const remarks = (await user.json(["install", client])).changes.filter(({ note }: Json) => note);
      assertShape(remarks, client === "gemini" ? [{ path: /c2c\.toml$/, kept: true, backups: undefined }] : []);
    }

    assertShape(await verdictOn(user), clients.map(() => ({ status: "ok" })));
    assertShape(files.parse(".gemini/policies/c2c.toml").rule, [{ toolName: "web_fetch" }, { decision: "allow" }]);
    await user.ok(["uninstall", "all"]);
    assert.deepEqual([traces(world), traces(world, "/old/c2c"), files.has(".c2c/backups")], [[], [], false]);
    assertShape(files.parse(".gemini/policies/c2c.toml").rule, [{ toolName: "web_fetch" }]);
  },
);

for (const isUpgraded of [true, false]) {
  scenario(
    `edits to the first release's files outlast an uninstall${isUpgraded ? " after an upgrade" : ""}`,
    async (world) => {
      const user = new Peer(world), files = new Files(world.home);
      restoreRelease(world);
      files.append(".codex/rules/c2c.rules", CODEX_DENY);
      files.append(".gemini/policies/c2c.toml", GEMINI_DENY);
      files.edit(".grok/hooks/c2c-session.json", ({ hooks }) => hooks.Stop[0].hooks.push({ command: "guard" }));
      files.edit(".gemini/config/hooks.json", ({ c2c }) => c2c.Stop.push({ command: "guard" }));

      if (isUpgraded) await user.c2c(["doctor", "hooks", "--fix"]);
      assert.equal(files.read(".codex/rules/c2c.rules").includes('"reply"'), isUpgraded);
      await user.ok(["uninstall", "all"]);

      assert.equal(files.read(".codex/rules/c2c.rules"), CODEX_DENY);
      assertShape(files.parse(".gemini/policies/c2c.toml").rule, [{ toolName: "web_fetch" }, { commandPrefix: "rm" }]);
      assert.deepEqual(files.parse(".grok/hooks/c2c-session.json"), {
        hooks: { Stop: [{ hooks: [{ command: "guard" }] }] },
      });
      assert.deepEqual(files.parse(".gemini/config/hooks.json"), { c2c: { Stop: [{ command: "guard" }] } });
    },
  );
}

scenario("install self saves what is in its way, and uninstall self leaves what is the user's", async (world) => {
  const user = new Peer(world), files = new Files(world.home), wrapper = '#!/bin/sh\nexec nice c2c.real "$@"\n';
  files.write(".local/bin/c2c", wrapper);

  assert.deepEqual(backedUp(await user.json(["install", "self"]), "bin/c2c"), [wrapper]);

  Deno.removeSync(join(world.home, ".local/bin/c2c"));
  files.write(".local/bin/c2c", wrapper);
  files.write(".local/bin/.c2c-runtime/lib/notes", "mine");
  assertShape(changeOf(await user.json(["uninstall", "self"]), "bin/c2c"), { action: "unchanged", kept: true });
  assert.deepEqual(
    Object.keys(snapshot(join(world.home, ".local/bin"))).map((path) => path.split("/bin/").at(-1)).sort(),
    [".c2c-runtime", ".c2c-runtime/lib", ".c2c-runtime/lib/notes", "c2c"],
  );
});
