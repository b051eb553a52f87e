// `deno task upgrade`: builds the last release from git, and upgrades it to this build under running sessions.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Harness } from "../attach/harness.ts";
import { succeed, useInstalled, User } from "../distribution/installed.ts";
import { ClaudeRig } from "../rig/claude.ts";
import { CodexRig } from "../rig/codex.ts";
import { needs } from "../rig/needs.ts";
import { PiRig } from "../rig/pi.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { bodiesIn } from "../support/envelopes.ts";
import { standInForJobs } from "../support/jobs.ts";
import { Monitor } from "../support/monitor.ts";
import { Machine, Relay } from "../support/relay.ts";
import { C2C, until, type World } from "../support/world.ts";
import { RELEASED } from "./released.ts";

async function installRelease(world: World) {
  const program = useInstalled(world);
  await succeed(world, [RELEASED, "install", "self"]);
  return program;
}

async function upgrade(world: World) {
  await succeed(world, [C2C, "install", "self"]);
  await succeed(world, ["env", "c2c", "health"]);
}

scenario("real Claude Code, Codex and pi go on through the upgrade, idle or in a turn", async (world) => {
  await installRelease(world);
  const cwd = await world.repo(), ann = new User(world, { cwd }), codexRig = new CodexRig(world, { project: cwd });
  for (const client of ["claude", "codex", "pi"]) await ann.ok(["install", client]);
  const [claude, pi] = [await new ClaudeRig(world).start({ cwd }), await new PiRig(world).start({ cwd })];
  await codexRig.start();
  const models = { claude: claude.model, codex: codexRig.model, pi: pi.model }, aliases: string[] = [];
  for (const client of Object.keys(models)) aliases.push(await ann.wakeable(client));
  const upgraded = Promise.withResolvers<string>(), receipts = [];
  for (const [at, model] of Object.values(models).entries()) {
    model.script = () => at === 1 ? "ok" : upgraded.promise;
    receipts.push(await ann.send(aliases[at], "from before"));
    await model.waitFor("from before");
  }

  await upgrade(world);
  upgraded.resolve("ok");

  for (const alias of aliases) receipts.push(await ann.send(alias, "from after"));
  for (const receipt of receipts) await ann.untilSeen(receipt);
  for (const model of Object.values(models)) {
    assert.deepEqual([...new Set(bodiesIn(model.requests.at(-1)!.full))], ["from before", "from after"]);
  }
  assert.deepEqual(await ann.poll(), [], "nobody was taken for ended");
}, needs("claude", "codex", "pi", "node", "tmux", "git", "ps"));

scenario(
  "attach, a monitor, a job and the connector lose nothing, and an older machine still understands",
  async (world) => {
    const relay = await Relay.start(world);
    const [laptop, server] = [await Machine.on(world, relay, "laptop"), await Machine.on(world, relay, "server")];
    const home = laptop.world, program = await installRelease(home);
    await installRelease(server.world);
    standInForJobs(home);
    const [ann, far] = [new User(home), new User(server.world)];
    await ann.ok(["register", "--alias", "ann"]);
    await far.ok(["register", "--alias", "far"]);
    await far.ok(["relay", "pair", (await ann.json(["relay", "pair", "--name", "laptop"])).code, "--name", "server"]);
    const start = async () => {
      const harness = new Harness(home, { program });
      await harness.ask("start", { session_id: "bob-session", alias: "bob" });
      return harness;
    };
    const bob = await start(), monitor = new Monitor(home.spawn([program, "monitor", "--json"], { env: ann.env }));
    const ask = await far.json(["ask", "bob@laptop", "in flight"]);
    await bob.wake();
    await ann.ok(["spawn", "claude", "touch begun; until [ -e go ]; do sleep 0.1; done; echo finished"]);
    await until("the job", () => existsSync(join(home.home, "begun")));

    await upgrade(home);

    assert.deepEqual([(await bob.parent.status).code, await bob.stderr], [0, ""]);
    const resumed = await start();
    assert.match((await resumed.wake()).text, /repeat="true"[^]*in flight/);
    await resumed.ask("fail", { code: 429 });
    const activity = async () =>
      (await far.json(["list", "--relay"])).peers.find(({ alias }) => alias === "bob@laptop")?.activity;
    await until("the older machine to show it", async () => await activity() === "failing");
    await resumed.ask("call", { name: "ack", arguments: { correlation_id: ask.message_id, message: "done" } });
    const { message_id } = await ann.send("far@server", "awaited");
    await ann.ok(["wait", "--reply-to", message_id]);
    await ann.send("far@server", "last");
    await until("the mail", async () => (await far.peek()).includes("last"));
    // Unlike a plugin's client, the harness's process ends with `attach`, and the connector may see it gone.
    const mail = (await far.poll()).filter((body) => !body.startsWith("bob has ended"));
    assert.deepEqual([mail, await far.json(["asks"])], [["done", "awaited", "last"], []]);
    Deno.writeTextFileSync(join(home.home, "go"), "");
    assertShape(await ann.json(["wait-inbox"]), [{ content: /is done\.\n\nfinished/ }]);
    await far.send("ann@laptop", "for the monitor");
    await monitor.bodiesUpTo("for the monitor");
    await monitor.stop();
  },
  needs("git", "ps"),
);
