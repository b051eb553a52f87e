import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { parse } from "jsonc-parser";
import { put, snapshot } from "../attach/files.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import type { Json } from "../support/peer.ts";
import { C2C, type World } from "../support/world.ts";

const UPSTREAMS_PLUGIN = "const C2CDelivery = async () => ({});\nexport default C2CDelivery;\n";

const WAYS_OF_SAVING: Record<string, (text: string) => string> = {
  plain: (text) => text,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  BOM: (text) => `\ufeff${text}`,
  tabs: (text) => text.replaceAll("  ", "\t"),
  comments: (text) => `// mine\n${text.replace("\n}", ", /* trailing */\n}")}`,
  "no final newline": (text) => text.trimEnd(),
  empty: () => "",
  symlink: (text) => text,
};

function configAt(path: string): Json {
  return parse(Deno.readTextFileSync(path).replace("\ufeff", ""), [], { allowTrailingComma: true });
}

async function ok(world: World, args: string[], options: { cwd?: string; env?: Record<string, string> }) {
  const result = await world.c2c(args, options);
  assert.equal(result.code, 0, result.stdout + result.stderr);
  return result.stdout;
}

scenario("install opencode edits configs however they were saved, and uninstall restores them", async (world) => {
  for (const [index, [way, save]] of Object.entries(WAYS_OF_SAVING).entries()) {
    const cwd = await world.repo(`app${index}`);
    const folder = `${cwd}/.opencode`;
    const ending = way === "comments" ? "jsonc" : "json";
    const configs = { tui: { plugin: ["./mine.ts"] }, opencode: { mcp: { mine: { type: "local", command: ["x"] } } } };
    for (const [name, config] of Object.entries(configs)) {
      const path = `${folder}/${name}.${ending}`;
      put(way === "symlink" ? `${path}.real` : path, save(`${JSON.stringify(config, null, 2)}\n`));
      if (way === "symlink") Deno.symlinkSync(`${path}.real`, path);
    }
    const before = snapshot(folder);

    await ok(world, ["install", "opencode", "--with-mcp"], { cwd });
    const mine = way === "empty" ? [] : ["./mine.ts"];
    assert.deepEqual(configAt(`${folder}/tui.${ending}`).plugin, [...mine, "./c2c/opencode/screen.ts"], way);
    assertShape(configAt(`${folder}/opencode.${ending}`), {
      mcp: { c2c: { type: "local", command: [C2C, "mcp"], enabled: true } },
      permission: { c2c_set_dnd: "ask", c2c_send: undefined },
    });
    const installed = snapshot(folder);
    await ok(world, ["install", "opencode", "--with-mcp"], { cwd });
    assert.deepEqual(snapshot(folder), installed, way);

    await ok(world, ["uninstall", "opencode"], { cwd });
    assert.deepEqual(snapshot(folder), before, way);
  }
}, needs("git"));

scenario("install opencode --global follows XDG_CONFIG_HOME and OPENCODE_CONFIG_DIR", async (world) => {
  const places: [Record<string, string>, string][] = [
    [{}, `${world.home}/.config/opencode`],
    [{ XDG_CONFIG_HOME: `${world.dir}/xdg` }, `${world.dir}/xdg/opencode`],
    [{ OPENCODE_CONFIG_DIR: `${world.dir}/own` }, `${world.dir}/own`],
  ];
  for (const [env, folder] of places) {
    await ok(world, ["install", "opencode", "--global"], { env });
    assert.ok(existsSync(`${folder}/plugins/c2c.ts`) && !existsSync(`${folder}/opencode.json`));
    await ok(world, ["uninstall", "opencode", "--global"], { env });
    assert.ok(!existsSync(folder));
  }
});

scenario("install opencode replaces upstream's plugin and server, and keeps the server switched off", async (world) => {
  const cwd = await world.repo();
  const server = { type: "local", command: ["opam", "exec", "--", "c2c-mcp-server"], enabled: false };
  put(`${cwd}/.opencode/opencode.json`, JSON.stringify({ mcp: { c2c: server }, permission: "allow" }));
  put(`${cwd}/.opencode/plugins/c2c.ts`, UPSTREAMS_PLUGIN);
  await ok(world, ["install", "opencode", "--with-mcp"], { cwd });
  assert.doesNotMatch(Deno.readTextFileSync(`${cwd}/.opencode/plugins/c2c.ts`), /C2CDelivery/);
  assertShape(configAt(`${cwd}/.opencode/opencode.json`), {
    mcp: { c2c: { command: [C2C, "mcp"], enabled: false } },
    permission: "allow",
  });
}, needs("git"));

scenario("install opencode does not write through a link to upstream's checkout", async (world) => {
  const cwd = await world.repo();
  put(`${world.dir}/checkout/c2c.ts`, UPSTREAMS_PLUGIN);
  Deno.mkdirSync(`${cwd}/.opencode/plugins`, { recursive: true });
  Deno.symlinkSync(`${world.dir}/checkout/c2c.ts`, `${cwd}/.opencode/plugins/c2c.ts`);
  const before = snapshot(`${cwd}/.opencode`);
  await ok(world, ["install", "opencode"], { cwd });
  assert.equal(Deno.readTextFileSync(`${world.dir}/checkout/c2c.ts`), UPSTREAMS_PLUGIN);
  const { default: plugin } = await import(Deno.realPathSync(`${cwd}/.opencode/plugins/c2c.ts`));
  assert.equal(plugin.id, "c2c");
  await ok(world, ["uninstall", "opencode"], { cwd });
  assert.deepEqual(snapshot(`${cwd}/.opencode`), before);
}, needs("git"));

scenario("install opencode leaves everything alone if a config does not parse", async (world) => {
  const cwd = await world.repo();
  put(`${cwd}/.opencode/tui.json`, '{"plugin": [');
  const before = snapshot(`${cwd}/.opencode`);
  assertRefused(await world.c2c(["install", "opencode"], { cwd }), /tui\.json/);
  assert.deepEqual(snapshot(`${cwd}/.opencode`), before);
}, needs("git"));

scenario("doctor opencode-plugin-drift tells MISSING, STALE, OK and DRIFT apart", async (world) => {
  const cwd = await world.repo();
  const verdict = async () => {
    const { code, stdout } = await world.c2c(["doctor", "opencode-plugin-drift"], { cwd });
    return `${stdout.match(/\b(OK|DRIFT|STALE|MISSING)\b/)?.[0]} ${code}`;
  };
  assert.equal(await verdict(), "MISSING 1");
  put(`${cwd}/.opencode/plugins/c2c.ts`, UPSTREAMS_PLUGIN);
  assert.equal(await verdict(), "STALE 1");
  assert.match((await world.c2c(["doctor"], { cwd })).stdout, /c2c\.ts is upstream's plugin[^]*c2c install opencode/);
  await ok(world, ["install", "opencode"], { cwd });
  assert.equal(await verdict(), "OK 0");
  Deno.writeTextFileSync(`${cwd}/.opencode/c2c/opencode/plugin.ts`, "// edited\n", { append: true });
  assert.equal(await verdict(), "DRIFT 1");
}, needs("git"));

scenario("doctor names a variable that keeps OpenCode from loading the plugin", async (world) => {
  const cwd = await world.repo();
  const report = async (name: string) => (await world.c2c(["doctor"], { cwd, env: { [name]: "1" } })).stdout;
  await ok(world, ["install", "opencode"], { cwd });
  assert.match(await report("OPENCODE_DISABLE_PROJECT_CONFIG"), /DISABLED.*OPENCODE_DISABLE_PROJECT_CONFIG/);
  await ok(world, ["install", "opencode", "--global"], { cwd });
  assert.doesNotMatch(await report("OPENCODE_DISABLE_PROJECT_CONFIG"), /DISABLED/);
  assert.match(await report("OPENCODE_PURE"), /DISABLED.*OPENCODE_PURE/);
}, needs("git"));
