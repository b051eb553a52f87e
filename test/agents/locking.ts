// Takes about 20 s on 0.5 cores.
// Part of `deno task long`: git and `ps` are slow, and must not keep hooks from the store's lock.
import assert from "node:assert/strict";
import { star, untilMail } from "../relay/rooms_stage.ts";
import { needs, toolPath } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { storePath } from "../support/layout.ts";
import { peers } from "../support/peer.ts";
import { Relay } from "../support/relay.ts";
import type { World } from "../support/world.ts";
import { Agent } from "../todos/stage.ts";

/** From now on, `ps` and git first try the store's lock. Gives the function that lists the runs that found it taken. */
function probeLock(world: World, timeoutMs: number) {
  const bin = `${world.dir}/probes`, log = `${bin}/log`;
  Deno.mkdirSync(bin);
  Deno.writeTextFileSync(log, "");
  Deno.writeTextFileSync(
    `${bin}/lock.js`,
    `import { DatabaseSync } from "node:sqlite";
     new DatabaseSync(${
      JSON.stringify(storePath(world))
    }).exec("PRAGMA busy_timeout = ${timeoutMs}; BEGIN IMMEDIATE");`,
  );
  for (const name of ["ps", "git"]) {
    const probe = `DENO_DIR='${bin}' '${Deno.execPath()}' run -A --no-config '${bin}/lock.js' </dev/null 2>/dev/null`;
    const script = `#!/bin/sh\n${probe} || echo ${name} >>'${log}'\nexec '${toolPath(name)}' "$@"\n`;
    Deno.writeTextFileSync(`${bin}/${name}`, script, { mode: 0o755 });
  }
  world.env.PATH = `${bin}:${world.env.PATH}`;
  return () => Deno.readTextFileSync(log).split("\n").filter(Boolean);
}

scenario(
  "a session begins and is renamed after others were killed, with no program run under the lock",
  async (world) => {
    const cwd = await world.repo();
    const [ann, bob] = [await Agent.start(world, "ann", { cwd }), await Agent.start(world, "bob", { cwd })];
    await ann.ok(["claim", "--name", "database"]);
    await Promise.all([ann.kill(), bob.kill()]);
    const lockedRuns = probeLock(world, 3000), cat = await Agent.start(world, "cat", { cwd });
    await cat.ok(["rename", "bob"]);
    assert.deepEqual(lockedRuns(), []);
  },
  needs("git", "ps"),
);

scenario("a backlog for an agent that was killed does not run `ps` for each message", async (world) => {
  const [laptop, server] = await star(world, await Relay.start(world), "server");
  const [[ann], [cat]] = await Promise.all([peers(laptop.world, "ann"), peers(server.world, "cat")]);
  const bob = await Agent.start(server.world, "bob");
  await Promise.all([laptop, server].map((machine) => machine.ok(["relay", "disconnect"])));
  for (let count = 0; count < 8; count++) await ann.ok(["ask", "bob@server", `question ${count}`]);
  await ann.send("cat@server", "last");
  await bob.kill();
  const lockedRuns = probeLock(server.world, 1000);
  await Promise.all([laptop, server].map((machine) => machine.ok(["relay", "connect"])));
  await untilMail(cat, /^last/);
  assert.ok(lockedRuns().length < 4, `${lockedRuns()}`);
}, needs("git", "ps"));
