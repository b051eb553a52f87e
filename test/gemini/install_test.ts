import assert from "node:assert/strict";
import { join } from "node:path";
import { scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import type { World } from "../support/world.ts";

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
