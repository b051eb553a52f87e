import assert from "node:assert/strict";
import { join } from "node:path";
import { scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";

const OWN = JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: "command", command: "say done" }] }] } }, null, 2);

/** Tests a client that keeps `settings.json` in `folder`. `culprits` are settings that keep c2c from working. */
export function provesSettings(client: string, { folder, culprits }: { folder: string; culprits: object[] }) {
  scenario(`install then uninstall gives back ${client}'s linked settings byte for byte`, async (world) => {
    const user = new Peer(world), own = join(world.home, folder), target = join(world.dir, "dotfile");
    Deno.mkdirSync(own);
    Deno.symlinkSync(target, join(own, "settings.json"));
    for (const text of [OWN, `\ufeff${OWN.replaceAll("\n", "\r\n")}`, `// mine\n${OWN}\n`, ""]) {
      Deno.writeTextFileSync(target, text);

      await user.ok(["install", client]);

      assert.match(Deno.readTextFileSync(target), /exec \/bin\/sh/);
      assert.equal((await user.ok(["install", client])).stdout, "Nothing to change.\n");
      await user.ok(["uninstall", client]);
      assert.deepEqual(Deno.readFileSync(target), new TextEncoder().encode(text));
      assert.deepEqual(Array.from(Deno.readDirSync(own), ({ name }) => name), ["settings.json"]);
    }
  });

  scenario(`install keeps the settings that switch c2c off in ${client}, and doctor names them`, async (world) => {
    const user = new Peer(world);
    Deno.mkdirSync(join(world.home, folder));
    for (const settings of [{}, ...culprits]) {
      Deno.writeTextFileSync(join(world.home, folder, "settings.json"), JSON.stringify(settings));
      await user.ok(["install", client]);

      const { stdout } = await user.c2c(["doctor"]);

      assert.equal(/DISABLED[^"\n]*"(\w+)/.exec(stdout)?.[1], Object.keys(settings)[0]);
      await user.ok(["uninstall", client]);
    }
  });
}
