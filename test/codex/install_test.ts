// Takes about 15 s on 0.9 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "smol-toml";
import { trustHash, trustKey } from "../../src/clients/codex/trust.ts";
import { CodexRig } from "../rig/codex.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { lines } from "../support/lines.ts";
import { type Json, Peer } from "../support/peer.ts";
import { C2C, type World } from "../support/world.ts";
import { REAL } from "./stage.ts";

const EVENTS = ["Interrupt", "PostToolUse", "SessionEnd", "SessionStart", "Stop", "UserPromptSubmit"];
const USERS_HOOK = '[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "notify-send done"\n';
const USERS_CONFIG =
  `# Mine\nmodel = "o9" # the good one\n\n[sandbox_workspace_write]\nwritable_roots = ["/srv"]\n\n${USERS_HOOK}`;
const UPSTREAMS_HOOKS = `# c2c-managed:BEGIN codex-inbox-hooks
${
  ["UserPromptSubmit", "PostToolUse", "SessionStart", "SessionEnd"].map((event) =>
    `[[hooks.${event}]]\n[[hooks.${event}.hooks]]\ntype = "command"\ncommand = "c2c hook codex"\ntimeout = 10\n` +
    'statusMessage = "c2c inbox"\n'
  ).join("\n")
}# c2c-managed:END codex-inbox-hooks
`;

/** A sandbox follows no link, so `~` serves only where HOME is its own real path. */
function writableStateHome({ home }: World) {
  return `${Deno.realPathSync(home) === home ? "~" : Deno.realPathSync(home)}/.c2c`;
}

function put(path: string, text: string, options?: Deno.WriteFileOptions): string {
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.writeTextFileSync(path, text, options);
  return path;
}

function inCodex(world: World, name: string): string {
  return join(world.home, ".codex", name);
}

function parsed(path: string): Json {
  return JSON.parse(JSON.stringify(parse(Deno.readTextFileSync(path).replace(/^\uFEFF/, ""))));
}

function commandsOf(config: Json, event: string): string[] {
  return config.hooks[event].flatMap((group: Json) => group.hooks.map((hook: Json) => hook.command));
}

const SAVED_AS: Record<string, string> = {
  "as written": USERS_CONFIG,
  "with CRLF": USERS_CONFIG.replaceAll("\n", "\r\n"),
  "with a BOM": `\uFEFF${USERS_CONFIG}`,
  "with tabs": USERS_CONFIG.replace(/^(?=\w)/gm, "\t"),
  "with no final newline": USERS_CONFIG.trimEnd(),
  "with inline tables": 'hooks = { Stop = [{ hooks = [{ type = "command", command = "notify-send done" }] }] }\n',
  "empty": "",
};

for (const [how, text] of Object.entries(SAVED_AS)) {
  scenario(`a config saved ${how}, behind a symlink, is installed into once and given back whole`, async (world) => {
    const user = new Peer(world);
    const real = put(join(world.home, "dotfiles", "codex.toml"), text, { mode: 0o640 });
    const agents = put(inCodex(world, "AGENTS.md"), text && "Be brief.");
    Deno.symlinkSync(real, inCodex(world, "config.toml"));

    await user.ok(["install", "codex"]);

    const config = parsed(real);
    assert.deepEqual(Object.keys(config.hooks).filter((key) => key !== "state").sort(), EVENTS);
    assert.deepEqual(commandsOf(config, "Stop"), [...text ? ["notify-send done"] : [], `exec ${C2C} hook codex`]);
    assert.ok(config.hooks.state[`${inCodex(world, "config.toml")}:stop:${text ? 1 : 0}:0`].trusted_hash);
    assert.equal(config.sandbox_workspace_write.writable_roots.at(-1), writableStateHome(world));
    assert.equal(config.mcp_servers, undefined);
    assert.equal(Deno.readTextFileSync(agents), text && "Be brief.");
    const again = await user.json(["install", "codex"]);
    assert.deepEqual(again.changes.filter(({ action }: Json) => action !== "unchanged"), []);

    await user.ok(["uninstall", "codex"]);

    assert.deepEqual(Deno.readFileSync(real), new TextEncoder().encode(text));
    assert.equal(Deno.statSync(real).mode! & 0o777, 0o640);
    assert.equal(Deno.readTextFileSync(agents), text && "Be brief.");
    assert.deepEqual([...Deno.readDirSync(inCodex(world, ""))].map(({ name }) => name).sort(), [
      "AGENTS.md",
      "config.toml",
    ]);
  });
}

scenario("a config that does not parse is named, and nothing is written", async (world) => {
  const config = put(inCodex(world, "config.toml"), 'model = "o9\n');
  assertRefused(await world.c2c(["install", "codex"]), /config\.toml.*line 1/);
  assert.equal(Deno.readTextFileSync(config), 'model = "o9\n');
  assert.equal(existsSync(inCodex(world, "rules")), false);
});

scenario("upstream's hooks and instructions are replaced where they stand", async (world) => {
  const config = put(inCodex(world, "config.toml"), UPSTREAMS_HOOKS + USERS_HOOK.replaceAll("Stop", "SessionStart"));
  const block = "<!-- c2c-managed:BEGIN codex-agents-md -->\nold advice\n<!-- c2c-managed:END codex-agents-md -->\n";
  const agents = put(inCodex(world, "AGENTS.md"), `${block}\nBe brief.\n`);

  await new Peer(world).ok(["install", "codex"]);

  assert.deepEqual(commandsOf(parsed(config), "SessionStart"), [`exec ${C2C} hook codex`, "notify-send done"]);
  assert.doesNotMatch(Deno.readTextFileSync(config), /"c2c hook codex"/);
  assert.match(Deno.readTextFileSync(agents), /^<!-- c2c-managed:BEGIN.*\n## c2c\n[^]*-->\n\nBe brief\.\n$/);
  assert.doesNotMatch(Deno.readTextFileSync(agents), /old advice/);
});

scenario("a permission profile gets the writable folder, and an overriding file c2c's path", async (world) => {
  const config = put(
    inCodex(world, "config.toml"),
    'default_permissions = "dev"\n[permissions.dev]\nextends = ":workspace"\n',
  );
  const override = put(inCodex(world, "AGENTS.override.md"), "Only this.\n");

  await new Peer(world).ok(["install", "codex"], { env: { PATH: "/usr/bin:/bin" } });

  assert.deepEqual(parsed(config).permissions.dev, {
    extends: ":workspace",
    filesystem: { [writableStateHome(world)]: "write" },
  });
  assert.match(Deno.readTextFileSync(override), /^Only this\.\n[^]*cannot find `c2c`/);
  assert.ok(Deno.readTextFileSync(inCodex(world, "rules/c2c.rules")).includes(C2C));
});

scenario("--with-mcp replaces upstream's server, keeps it switched off, and approves messaging only", async (world) => {
  const user = new Peer(world);
  const text =
    '[mcp_servers.c2c]\ncommand = "c2c-mcp-server"\nenabled = false\n[mcp_servers.c2c.env]\nC2C_AUTO_JOIN_ROLE_ROOM = "1"\n';
  const config = put(inCodex(world, "config.toml"), text);

  await user.ok(["install", "codex", "--with-mcp", "--alias", "bob"]);

  const { tools, ...server } = parsed(config).mcp_servers.c2c;
  assertShape(server, {
    command: C2C,
    args: ["mcp"],
    enabled: false,
    env: {
      C2C_MCP_AUTO_REGISTER_ALIAS: "bob",
      C2C_MCP_AUTO_JOIN_ROOMS: "swarm-lounge",
      C2C_AUTO_JOIN_ROLE_ROOM: undefined,
    },
  });
  assertShape(tools, { send: { approval_mode: "approve" }, set_dnd: undefined });
  await user.ok(["uninstall", "codex"]);
  assert.equal(Deno.readTextFileSync(config), text);
});

scenario("doctor mends a server whose program is gone, and a hook whose trust has drifted", async (world) => {
  const user = new Peer(world);
  await user.ok(["install", "codex"]);
  const config = inCodex(world, "config.toml");
  put(config, `${USERS_HOOK}${Deno.readTextFileSync(config)}\n[mcp_servers.c2c]\ncommand = "/gone/c2c-mcp-server"\n`);
  const sick = await user.c2c(["doctor", "hooks"]);
  assert.equal(sick.code, 1);
  assert.match(sick.stdout, /DRIFT.*config\.toml/);

  await user.ok(["doctor", "hooks", "--fix"]);

  const { hooks, mcp_servers } = parsed(config);
  assert.deepEqual(Object.keys(hooks.state).filter((key) => key.includes(":stop:")), [`${config}:stop:1:0`]);
  assert.equal(mcp_servers?.c2c, undefined);
});

scenario("doctor names a Codex that is too old to be woken", async (world) => {
  const old = put(join(world.dir, "bin", "codex"), "#!/bin/sh\necho codex-cli 0.144.1\n", { mode: 0o755 });
  const user = new Peer(world, { env: { PATH: `${dirname(old)}:${world.env.PATH}` } });
  await user.ok(["install", "codex"]);
  const { code, stdout } = await user.c2c(["doctor", "hooks"]);
  assert.equal(code, 1);
  assert.match(stdout, /app-server-unavailable.*0\.144\.1[^]*Upgrade Codex/);
});

/** The hooks that the real Codex finds, and its warnings about them. */
async function hooksSeenByCodex(world: World, rig: CodexRig, env: Record<string, string> = {}, word = "hook codex") {
  const server = world.spawn(["codex", "app-server"], { env: { ...rig.env, ...env } });
  const requests = [
    { id: 1, method: "initialize", params: { clientInfo: { name: "test", version: "1" } } },
    { id: 2, method: "hooks/list", params: { cwds: [world.home] } },
  ];
  const input = server.stdin.getWriter();
  world.defer(() => Promise.all([input.close(), server.stderr.cancel()]));
  await input.write(new TextEncoder().encode(requests.map((request) => `${JSON.stringify(request)}\n`).join("")));
  for await (const line of lines(server.stdout)) {
    const { id, result } = JSON.parse(line);
    if (id !== 2) continue;
    const { hooks, warnings } = result.data[0];
    const ours = hooks.filter(({ command }: Json) => command.includes(word));
    return { ours: ours.map(({ trustStatus }: Json) => trustStatus), warnings };
  }
}

const ALL_TRUSTED = { ours: EVENTS.map(() => "trusted"), warnings: [] };
const LAYOUTS: Record<string, (world: World) => Record<string, string> | void> = {
  "after the user's own and in place of upstream's": (world) => {
    put(inCodex(world, "config.toml"), `\n${USERS_HOOK}${UPSTREAMS_HOOKS}`, { append: true });
  },
  "in a hooks.json that the user keeps": (world) => {
    const hooks = { Stop: [{ hooks: [{ type: "command", command: "notify-send done" }] }] };
    put(inCodex(world, "hooks.json"), JSON.stringify({ hooks }));
  },
  "when ~/.codex and its config are symlinks": (world) => {
    Deno.renameSync(inCodex(world, "config.toml"), join(world.home, "codex.toml"));
    Deno.symlinkSync(join(world.home, "codex.toml"), inCodex(world, "config.toml"));
    Deno.renameSync(join(world.home, ".codex"), join(world.home, "dotfiles"));
    Deno.symlinkSync("dotfiles", join(world.home, ".codex"));
  },
  "in a CODEX_HOME that is a symlink": (world) => {
    Deno.renameSync(join(world.home, ".codex"), join(world.home, "my codex"));
    Deno.symlinkSync("my codex", join(world.home, "link"));
    return { CODEX_HOME: join(world.home, "link") };
  },
};

for (const [where, arrange] of Object.entries(LAYOUTS)) {
  scenario(`Codex trusts the hooks ${where}`, async (world) => {
    const rig = new CodexRig(world, { project: world.home });
    const env = arrange(world) ?? {};
    await new Peer(world, { env }).ok(["install", "codex"]);
    assert.deepEqual(await hooksSeenByCodex(world, rig, env), ALL_TRUSTED);
  }, REAL);
}

scenario("a hook that the user trusted below c2c's is still trusted after an uninstall", async (world) => {
  const rig = new CodexRig(world, { project: world.home }),
    user = new Peer(world),
    file = inCodex(world, "config.toml");
  await user.ok(["install", "codex"]);
  const key = trustKey({ file, event: "Stop", group: 1, handler: 0 });
  const hash = trustHash("Stop", { type: "command", command: "guard", timeout: 5 });
  const hook = '[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "guard"\ntimeout = 5\n';
  put(file, `\n${hook}[hooks.state."${key}"]\ntrusted_hash = "${hash}"\n`, { append: true });

  await user.ok(["uninstall", "codex"]);

  assert.deepEqual(await hooksSeenByCodex(world, rig, {}, "guard"), { ours: ["trusted"], warnings: [] });
}, REAL);

scenario("Codex's rules allow messaging, and nothing else of c2c's", async (world) => {
  const rig = new CodexRig(world, { project: world.home });
  await new Peer(world).ok(["install", "codex"]);
  const decisionOn = async (command: string) => {
    const args = ["execpolicy", "check", "--rules", inCodex(world, "rules/c2c.rules"), ...command.split(" ")];
    return JSON.parse((await rig.run(args)).stdout).decision;
  };
  for (const command of ["c2c send bob hi", "c2c rooms send lounge hi"]) {
    assert.equal(await decisionOn(command), "allow");
  }
  for (const command of ["c2c install codex", "c2c config set wakeBudget 0", "c2c rooms delete lounge"]) {
    assert.equal(await decisionOn(command), undefined);
  }
  const denial = 'prefix_rule(pattern = ["c2c", "send-all"], decision = "forbidden")\n';
  put(inCodex(world, "rules/c2c.rules"), denial, { append: true });
  for (const verb of ["install", "uninstall"]) {
    await new Peer(world).ok([verb, "codex"]);
    assert.equal(await decisionOn("c2c send-all hi"), "forbidden");
  }
}, REAL);

scenario("doctor finds that Codex's hooks are switched off, with no daemon to ask", async (world) => {
  const user = new Peer(world);
  for (const [setting, isOff] of [["hooks = false", true], ["codex_hooks = false", true], ["hooks = true", false]]) {
    put(inCodex(world, "config.toml"), `[features]\n${setting}\n`);
    await user.ok(["install", "codex"]);
    assert.equal(/DISABLED.*features\./.test((await user.c2c(["doctor"])).stdout), isOff);
  }
});
