import assert from "node:assert/strict";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { C2C, type World } from "../support/world.ts";

const OWN = JSON.stringify({ hooks: { AfterAgent: [{ hooks: [{ type: "command", command: "say done" }] }] } }, null, 2);

function saveSettings(world: World, text: string) {
  const path = join(world.home, ".gemini", "settings.json");
  Deno.mkdirSync(join(world.home, ".gemini"), { recursive: true });
  Deno.writeTextFileSync(path, text);
  return path;
}

scenario("install then uninstall gives back Gemini CLI's settings byte for byte", async (world) => {
  const user = new Peer(world);
  for (const text of [OWN, `\ufeff${OWN.replaceAll("\n", "\r\n")}`, `// mine\n${OWN}\n`, ""]) {
    const path = saveSettings(world, text);

    assert.match((await user.ok(["install", "gemini", "--with-mcp"])).stdout, /typing one fixed line/);

    assert.match(Deno.readTextFileSync(path), /c2c\.sh BeforeAgent/);
    assert.equal((await user.ok(["install", "gemini"])).stdout, "Nothing to change.\n");
    await user.ok(["uninstall", "gemini"]);
    assert.deepEqual(Deno.readFileSync(path), new TextEncoder().encode(text));
    assert.deepEqual(Array.from(Deno.readDirSync(join(path, "..")), ({ name }) => name), ["settings.json"]);
  }
});

scenario("doctor finds the settings that switch Gemini CLI's hooks off", async (world) => {
  const user = new Peer(world);
  for (const [hooksConfig, isOff] of [[{ enabled: false }, true], [{ disabled: ["c2c"] }, true], [{}, false]]) {
    saveSettings(world, JSON.stringify({ hooksConfig }));
    await user.ok(["install", "gemini"]);
    assert.equal(/DISABLED.*hooksConfig/.test((await user.c2c(["doctor"])).stdout), isOff);
  }
});

scenario(
  "doctor finds a system setting that switches Gemini CLI's hooks off, and a distrusted folder",
  async (world) => {
    const cwd = await world.repo(), user = new Peer(world, { cwd });
    await user.ok(["install", "gemini"]);
    const doctor = async (env = {}) => (await user.c2c(["doctor"], { env })).stdout;
    const system = join(world.dir, "system.json"), trust = join(world.home, ".gemini", "trustedFolders.json");

    Deno.writeTextFileSync(system, '{"hooksConfig": {"enabled": false}}');
    assert.match(await doctor({ GEMINI_CLI_SYSTEM_SETTINGS_PATH: system }), /DISABLED.*system\.json/);

    Deno.writeTextFileSync(trust, JSON.stringify({ [world.dir]: "DO_NOT_TRUST" }));
    assert.match(await doctor(), /UNTRUSTED/);
    Deno.writeTextFileSync(trust, JSON.stringify({ [world.dir]: "DO_NOT_TRUST", [cwd]: "TRUST_FOLDER" }));
    assert.doesNotMatch(await doctor(), /UNTRUSTED/);
  },
  needs("git"),
);

scenario("a hook whose c2c or script has gone exits with no code that makes Gemini CLI refuse", async (world) => {
  const user = new Peer(world), script = join(world.home, ".gemini", "hooks", "c2c.sh");
  await user.ok(["install", "gemini"]);
  const { hooks } = JSON.parse(Deno.readTextFileSync(join(world.home, ".gemini", "settings.json")));
  const fire = () => user.run(["bash", "-c", hooks.BeforeAgent[0].hooks[0].command], { stdin: "{}" });

  Deno.writeTextFileSync(script, Deno.readTextFileSync(script).replaceAll(C2C, join(world.dir, "gone")));
  assert.equal((await fire()).code, 1);

  Deno.removeSync(script);
  assertShape(await fire(), { code: 0, stderr: "" });
});
