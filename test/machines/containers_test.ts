// Containers that share one home. In each, the agent has the same pid.
// Takes about 10 s on 0.7 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { bodiesIn } from "../support/envelopes.ts";
import { Caller, peers } from "../support/peer.ts";
import { C2C, type RunOptions, type World } from "../support/world.ts";
import { Namespaces, pathWithout } from "./simulations.ts";

const NEEDS = needs("user namespaces", "ps");
const AGENT_PID = "2";

class Container extends Caller {
  sessionId = "";

  private constructor(readonly world: World, readonly namespaces: Namespaces, readonly env: Record<string, string>) {
    super();
  }

  static async start(world: World, env = {}) {
    const sleepers = "for _ in 2 3; do sleep 3600 >/dev/null 2>&1 & done";
    return new Container(world, await Namespaces.make(world, "mp", sleepers), env);
  }

  override c2c(args: string[], options: RunOptions = {}) {
    const env = { CLAUDE_PID: AGENT_PID, CLAUDE_CODE_SESSION_ID: this.sessionId, ...this.env };
    return this.world.run([...this.namespaces.prefix, C2C, ...args], { ...options, env });
  }

  /** Fires one of Claude Code's hooks, and gives the text for the model. */
  async fire(hook_event_name: string, fields = {}): Promise<string> {
    const stdin = JSON.stringify({ session_id: this.sessionId, hook_event_name, ...fields });
    return JSON.parse((await this.ok(["hook", "claude"], { stdin })).stdout || "{}").hookSpecificOutput
      ?.additionalContext;
  }

  /** Begins a conversation, and gives the agent's alias. */
  async converse(source: string): Promise<string> {
    this.sessionId = crypto.randomUUID();
    await this.fire("SessionStart", { source });
    return (await this.json(["whoami"])).alias;
  }
}

for (const hasPs of [true, false]) {
  const envOf = (world: World) => hasPs ? {} : { PATH: pathWithout(world, "ps") };
  const image = hasPs ? "" : ", with no ps";

  scenario(`two containers with equal pids each keep their agent and its mail over /clear${image}`, async (world) => {
    const [ann] = await peers(world, "ann");
    const twins = await Promise.all([Container.start(world, envOf(world)), Container.start(world, envOf(world))]);
    const aliases = ["left", "right"];
    for (const at of [0, 1]) await twins[at].converse("startup");
    for (const at of [0, 1]) await twins[at].ok(["rename", aliases[at]]);
    for (const alias of aliases) await ann.send(alias, `for ${alias}`);

    for (const at of [0, 1, 0]) assert.equal(await twins[at].converse("clear"), aliases[at]);

    for (const at of [0, 1]) {
      assert.deepEqual(bodiesIn(await twins[at].fire("UserPromptSubmit", { prompt: "Go" })), [`for ${aliases[at]}`]);
    }
    // Only a command shows the newcomer that the alias is not left over from its own last run.
    const newcomer = await Container.start(world, envOf(world));
    newcomer.sessionId = crypto.randomUUID();
    await sleep(1500);
    await twins[0].ok(["task", "still here"]);
    assertRefused(await newcomer.c2c(["register", "--alias", aliases[0]]), /held by the live session/);
  }, NEEDS);

  scenario(`a container that is started again takes up its agent's alias and mail${image}`, async (world) => {
    const [ann] = await peers(world, "ann"), env = { ...envOf(world), C2C_MCP_AUTO_REGISTER_ALIAS: "builder" };
    const first = await Container.start(world, env);
    assert.equal(await first.converse("startup"), "builder");
    await first.namespaces.stop();
    await ann.send("builder", "while it was down");

    // Another process now has the agent's old pid.
    const second = await Container.start(world, { ...env, CLAUDE_PID: "3" });

    assert.equal(await second.converse("startup"), "builder");
    assert.deepEqual(bodiesIn(await second.fire("UserPromptSubmit", { prompt: "Go" })), ["while it was down"]);
  }, NEEDS);
}

scenario("a config that is mounted by itself, and cannot be renamed over, is set up and put back", async (world) => {
  const [source, settings] = [join(world.dir, "mounted.json"), join(world.home, ".claude/settings.json")];
  const original = '{\n  "model": "opus"\n}\n';
  Deno.writeTextFileSync(source, original);
  const { prefix } = await Namespaces.make(
    world,
    "m",
    `mkdir .claude; : >${settings}; mount --bind ${source} ${settings}`,
  );
  const c2c = async (...args: string[]) =>
    assertShape(await world.run([...prefix, C2C, ...args]), { code: 0, stderr: "" });

  await c2c("install", "claude");
  assertShape(JSON.parse(Deno.readTextFileSync(source)), { model: "opus", hooks: { SessionEnd: [{}] } });
  await c2c("uninstall", "claude");

  assert.equal(Deno.readTextFileSync(source), original);
  assert.deepEqual([...Deno.readDirSync(join(world.home, ".claude"))].map(({ name }) => name), ["settings.json"]);
}, needs("user namespaces"));
