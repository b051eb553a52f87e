// A power cut cannot be staged, so these read from the built program what it asks of the disk.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { Hooked } from "../claude/hooked.ts";
import { withPreload } from "../support/build.ts";
import { scenario } from "../support/checks.ts";
import { lines } from "../support/lines.ts";
import { peers } from "../support/peer.ts";

const PROBE = fileURLToPath(new URL("durability_probe.js", import.meta.url));
const PROBED = withPreload(PROBE);

// `synchronous`, `fullfsync` and `checkpoint_fullfsync`.
const FULL_SYNC = "2 1 1";

scenario("the store syncs through the drive's cache, and the search index does not", async (world) => {
  const [ann] = await peers(world, "ann", "bob"), claude = await Hooked.start(world);
  const sent = await ann.run([...PROBED, "send", "bob", "hello"]);
  const hooked = await claude.run([...PROBED, "hook", "claude"], claude.payload("Stop"));
  for (const { stderr } of [sent, hooked]) assert.match(stderr, new RegExp(`^database c2c.db ${FULL_SYNC}$`, "m"));
  assert.doesNotMatch(sent.stderr, /^synced/m);
  assert.match((await ann.run([...PROBED, "search", "hello"])).stderr, /^database search.db \d 0 0$/m);
});

scenario("the first ephemeral body is synced with its folder, and that folder with the store's", async (world) => {
  const [ann] = await peers(world, "ann", "bob");
  const { stderr } = await ann.run([...PROBED, "send", "--ephemeral", "bob", "hello"]);
  assert.match(stderr, /^synced .*\/\.c2c\nsynced .*\/ephemeral\/.*\.tmp\nsynced .*\/ephemeral$/m);
});

scenario("the relay's database syncs through the drive's cache", async (world) => {
  const relay = world.spawn([...PROBED, "relay", "serve", "--listen", "127.0.0.1:0"]);
  await Promise.all([relay.stdin.close(), relay.stdout.cancel()]);
  const report = await (async () => {
    for await (const line of lines(relay.stderr)) if (line.startsWith("database")) return line;
  })();
  assert.equal(report, `database relay.db ${FULL_SYNC}`);
});
