// Takes about 20 s on 1 cores.
import assert from "node:assert/strict";
import { put, snapshot } from "../attach/files.ts";
import { Conversation, step, WAKING } from "../attach/waking.ts";
import { KiloRig } from "../rig/kilo.ts";
import { needs } from "../rig/needs.ts";
import { aliases, assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { World } from "../support/world.ts";

Deno.test("Kilo, started plainly where OpenCode has its plugin too", needs("kilo", "tmux", "git", "ps"), async (t) => {
  await using world = new World();
  const cwd = await world.repo(), ann = await Peer.register(world, "ann", { cwd });
  await ann.ok(["install", "kilo", "--global"]);
  await ann.ok(["install", "opencode"]);
  const kilo = await new KiloRig(world).start({ cwd });
  const talk = await Conversation.with(world, ann, kilo);

  const [name, body] = Object.entries(WAKING)[0]!;
  await step(t, name, () => body(talk));

  await step(t, "is one agent, and Kilo's", async () => {
    assertShape(await talk.row(), { client_type: "kilo" });
    assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann", talk.alias]);
  });
});

scenario(
  "install kilo keeps its configs as they were saved, and doctor names a variable that stops it",
  async (world) => {
    const user = new Peer(world), folder = `${world.home}/.config/kilo`;
    put(`${folder}/kilo.jsonc`, '\ufeff{\r\n\t// mine\r\n\t"model": "a/b",\r\n}');
    put(`${folder}/mine.json`, '{"plugin": ["./mine.ts"]}');
    Deno.symlinkSync("mine.json", `${folder}/tui.json`);
    const before = snapshot(folder);
    await user.ok(["install", "kilo", "--global", "--with-mcp"]);
    assert.match(Deno.readTextFileSync(`${folder}/kilo.jsonc`), /\/\/ mine\r\n[^]*"C2C_MCP_CLIENT_TYPE": "kilo"/);
    assert.match(Deno.readTextFileSync(`${folder}/mine.json`), /mine\.ts[^]*c2c\/kilo\/screen\.ts/);
    assert.match((await user.c2c(["doctor"], { env: { KILO_PURE: "1" } })).stdout, /DISABLED.*KILO_PURE/);
    await user.ok(["uninstall", "kilo", "--global"]);
    assert.deepEqual(snapshot(folder), before);
  },
);
