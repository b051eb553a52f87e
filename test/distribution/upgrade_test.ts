// Takes about 70 s on 0.9 cores.
// Runs in the compiled form too.
import assert from "node:assert/strict";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { Client } from "@modelcontextprotocol/sdk/client";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { writeSimulatedBinary } from "../../scripts/simulated_binary.ts";
import { launcherScript } from "../../src/platform/launcher_script.ts";
import { Harness } from "../attach/harness.ts";
import { ClaudeRig } from "../rig/claude.ts";
import { CodexRig } from "../rig/codex.ts";
import { needs } from "../rig/needs.ts";
import { PiRig } from "../rig/pi.ts";
import { IS_SIMULATED, LIB } from "../support/build.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { bodiesIn } from "../support/envelopes.ts";
import { standInForJobs } from "../support/jobs.ts";
import { pathsUnder, storePath } from "../support/layout.ts";
import { Monitor } from "../support/monitor.ts";
import { processesOf } from "../support/processes.ts";
import { C2C, until, type World } from "../support/world.ts";
import { succeed, useInstalled, User } from "./installed.ts";

/** Installs a later release, which has `steps` more migrations, and migrates. It gives a look at what runs it. */
async function upgrade(world: World, steps = 1) {
  const folder = Deno.makeTempDirSync({ dir: world.dir }), lib = join(folder, "lib");
  cpSync(LIB, lib, { recursive: true });
  for (const path of pathsUnder(lib).filter((path) => path.endsWith(".js"))) {
    const later = `$1${',"SELECT 1"'.repeat(steps)}]`;
    Deno.writeTextFileSync(path, Deno.readTextFileSync(path).replace(/(`CREATE TABLE brokers[^]*?`)\]/, later));
  }
  if (IS_SIMULATED) writeSimulatedBinary(folder);
  else Deno.writeTextFileSync(join(folder, "c2c"), launcherScript({ deno: Deno.execPath(), lib }), { mode: 0o755 });
  await succeed(world, [join(folder, "c2c"), "install", "self"]);
  await succeed(world, ["env", "c2c", "health"]);
  assert.match((await world.c2c(["health"])).stderr, /newer/);
  const installed = Deno.readTextFileSync(join(world.home, ".local/bin/c2c"));
  const code = IS_SIMULATED ? lib : /\/lib\/[\da-f]{12}\//.exec(installed)![0];
  return (words: string) =>
    until(
      `the new c2c to run "${words}"`,
      () => processesOf(world).some(({ command }) => command.includes(code) && command.includes(`main.js ${words}`)),
    );
}

async function installFirst(world: World) {
  const program = useInstalled(world);
  await succeed(world, [C2C, "install", "self"]);
  return program;
}

scenario("idle Claude Code, Codex and pi move to a new c2c, and each message arrives once", async (world) => {
  await installFirst(world);
  const cwd = await world.repo();
  const ann = new User(world, { cwd });
  const codexRig = new CodexRig(world, { project: cwd });
  for (const client of ["claude", "codex", "pi"]) await ann.ok(["install", client]);
  const [claude, pi] = [await new ClaudeRig(world).start({ cwd }), await new PiRig(world).start({ cwd })];
  await codexRig.start();
  const models = { claude: claude.model, codex: codexRig.model, pi: pi.model };
  const aliases: string[] = [];
  for (const client of Object.keys(models)) aliases.push(await ann.wakeable(client));
  await ann.ok(["ask", aliases.join(), "an open ask"]);
  for (const { message_id } of await ann.json(["asks"])) await ann.untilSeen({ message_id });
  const isAtRest = (row) => !aliases.includes(row.alias) || (row.activity === "idle" && row.wake.expected);
  await until("all to be idle", async () => (await ann.json(["list"])).every(isAtRest));
  for (const alias of aliases) await ann.send(alias, "from before", "--note");

  const moved = await upgrade(world);

  for (const words of ["hook claude", "hook codex --receive", "attach pi"]) await moved(words);
  for (const alias of aliases) await ann.untilSeen(await ann.send(alias, "from after"));
  for (const model of Object.values(models)) {
    const bodies = bodiesIn(model.requests.at(-1)!.full).filter((body) => body.startsWith("from "));
    assert.deepEqual(bodies, ["from before", "from after"]);
  }
  assert.deepEqual(await ann.poll(), [], "nobody was taken for ended");
}, needs("claude", "codex", "pi", "node", "tmux", "git", "ps"));

scenario("attach finishes its turn before it leaves for a new c2c, and the session lives on", async (world) => {
  const program = await installFirst(world);
  const ann = new User(world);
  const harness = new Harness(world, { program });
  await harness.ask("start", { session_id: "bob-session", alias: "bob" });
  const receipt = await ann.send("bob", "in flight");
  const { ids } = await harness.wake();

  Deno.utimeSync(program, 0, 0); // As a release with the same store format would look.
  await ann.ok(["rename", "--session-id", "bob-session", "robert"]);
  await ann.send("robert", "makes it look", "--note");
  await harness.event("renamed");
  assert.deepEqual(await harness.ask("settle", { ids }), { settled: [receipt.message_id] });
  await harness.ask("idle");
  await harness.ended;

  using database = new DatabaseSync(storePath(world));
  assertShape(
    database.prepare("SELECT state FROM turn_states JOIN peers ON peers.id = peerId WHERE sessionId = 'bob-session'")
      .get(),
    { state: "idle" },
  );
});

scenario("a monitor, an MCP server and a job carry on through two upgrades", async (world) => {
  const program = await installFirst(world);
  standInForJobs(world);
  const [ann, bob] = [new User(world), new User(world)];
  await ann.ok(["register", "--alias", "ann"]);
  await bob.ok(["register", "--alias", "bob"]);
  const monitor = new Monitor(world.spawn([program, "monitor", "--json"], { env: bob.env }));
  const leaver = new Monitor(world.spawn([program, "monitor", "--json", "--self-stale-exit"], { env: ann.env }));
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({
      command: program,
      args: ["mcp"],
      cwd: world.home,
      env: { ...world.env, C2C_MCP_CLIENT_PID: `${ann.pid}` },
    }),
  );
  world.defer(() => client.close());
  const tool = async (name: string, args = {}) =>
    JSON.parse((await client.callTool({ name, arguments: args })).content[0].text);
  await tool("register", { alias: "carol" });
  await tool("send", { to_alias: "bob", content: "zero" });
  await Promise.all([monitor.bodiesUpTo("zero"), leaver.event("monitor.ready")]);
  await ann.ok(["spawn", "claude", "touch begun; until [ -e go ]; do sleep 0.1; done; echo finished"]);
  await until("the job", () => existsSync(join(world.home, "begun")));

  for (const steps of [1, 2]) {
    const moved = await upgrade(world, steps);
    await ann.send("bob", `during ${steps}`);
    for (const words of ["monitor", "mcp"]) await moved(words);
    await tool("send", { to_alias: "bob", content: `after ${steps}` });
    await monitor.bodiesUpTo(`after ${steps}`);
  }

  const bodies = ["zero", "during 1", "after 1", "during 2", "after 2"];
  assert.deepEqual(await monitor.bodiesUpTo("after 2"), bodies);
  assert.equal(monitor.events("monitor.ready").length, 1);
  assert.deepEqual(await bob.poll(), bodies);
  assertShape(await tool("whoami"), { alias: "carol", alive: true });
  assert.equal(await leaver.ended, 0);
  Deno.writeTextFileSync(join(world.home, "go"), "");
  assert.match((await ann.json(["wait-inbox"]))[0].content, /is done\.\n\nfinished/);

  await Promise.all([monitor.stop(), client.close()]);
  await until(
    "all of them to end",
    () => !processesOf(world).some(({ command }) => /main\.js|C2C_SUCCESSOR/.test(command)),
  );
});
