// Takes about 20 s on 0.5 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { CodexRig } from "../rig/codex.ts";
import type { ModelRequest } from "../rig/model.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import type { Json } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import { until, type World } from "../support/world.ts";
import { boundPair, gateway, outcomeOf } from "./stage.ts";

const CODEX = needs("codex", "node", "tmux");

/** Answers as asked, but for `change`. */
function acknowledging(change = {}) {
  return ({ full }: ModelRequest) => {
    const { readiness_id, event_id, delivery_id } = JSON.parse(full.split("\n").findLast((line) => /^\{"/.test(line))!);
    return JSON.stringify({ readiness_id, event_id, delivery_id, ...change });
  };
}

async function stage(world: World) {
  const cwd = join(Deno.realPathSync(world.dir), "work");
  Deno.mkdirSync(cwd);
  const rig = new CodexRig(world, { project: cwd, script: acknowledging() });
  assert.equal((await world.c2c(["install", "codex", "--with-mcp"], { env: rig.env })).code, 0);
  const prepared = await world.c2c(["mission", "prepare-codex", "--cwd", cwd, "--json"], { env: rig.env });
  assert.equal(prepared.code, 0, prepared.stderr);
  const { initialization_turn_id, ...fields } = JSON.parse(prepared.stdout);
  assertShape({ initialization_turn_id, ...fields }, { initialization_turn_id: String, thread_id: String, cwd });
  const target = { kind: "codex", ...fields };
  const servers = () => processesOf(world).filter(({ command }) => command.includes("app-server"));
  return { rig, target, servers, ...await boundPair(world, await gateway(world), target, rig.env) };
}

scenario("real Codex processes a message in the bound thread, once", async (world) => {
  const { rig, target, servers, mission, sender, receiver } = await stage(world);
  const watching = outcomeOf(receiver.start("watch", "--json", "--seconds", "300"));
  await until("the watcher", async () => (await receiver.json("status")).lock);
  const one = await sender.send(receiver.route, "the build is green");
  const rest = [await sender.send(receiver.route, "two"), await sender.send(receiver.route, "three")];
  const watched = await watching;
  assert.equal(watched.code, 0, watched.stderr);
  assertShape(JSON.parse(watched.stdout), { processed: [one], adapter_calls: 1, stopped: "max_deliveries" });
  const evidence = { kind: "codex_structured_ack", thread_id: target.thread_id, turn_id: String };
  assertShape(await receiver.reaches(one, "processed"), { evidence });
  const request = await rig.model.waitFor("the build is green"), body: Json = request.body;
  assert.equal(request.sessionId, target.thread_id);
  assert.match(request.full, /read-only/);
  assertShape(body.text.format, { type: "json_schema", schema: { required: ["event_id", "delivery_id"] } });
  assert.deepEqual(body.tools.map(({ name }: Json) => name), ["message_user"]);

  assertShape(await receiver.json("watch", "--max-deliveries", "2"), { processed: rest });
  assertShape(await receiver.json("watch", "--seconds", "1"), { adapter_calls: 0, stopped: "deadline" });
  assert.equal(rig.model.requests.length, 4);
  await until("the app-server to go", () => servers().length === 0);
  assert.deepEqual(JSON.parse((await world.c2c(["list", "--all", "--json"], { cwd: target.cwd })).stdout), []);
  assertRefused(await receiver.run("watch", "--ack-to", one), /no proof for --ack-to/, 2);

  for (
    const [name, change] of [["folder", { cwd: Deno.realPathSync(world.home) }], ["thread", {
      thread_id: one,
    }]] as const
  ) {
    const astray = await mission.join(name);
    astray.env = rig.env;
    await mission.bind(astray, mission.config(sender, { ...target, ...change }));
    await sender.send(astray.route, "for nobody");
    assertRefused(await astray.run("watch"), name === "folder" ? /its folder is/ : /Cannot load the thread/);
    assertShape(await astray.entries(), [{ state: "pending" }]);
  }
  assert.equal(rig.model.requests.length, 4);
}, CODEX);

scenario("with real Codex, a wrong ack, a failed turn and a crash each wait for resolve", async (world) => {
  const { rig, servers, sender, receiver } = await stage(world);
  const event = await sender.send(receiver.route, "hello");
  const waitsForResolve = async () => {
    const requests = rig.model.requests.length, [entry] = await receiver.entries();
    assert.equal(entry.state, "dispatching");
    assertRefused(await receiver.run("watch"), new RegExp(`uncertain.*resolve .* ${entry.delivery_id}`, "s"));
    assert.equal(rig.model.requests.length, requests);
    assert.equal((await receiver.resolve(entry, "retry")).code, 0);
  };
  const faults = [
    [acknowledging({ delivery_id: event }), /did not answer with the exact/],
    [(request: ModelRequest) => `Done: ${acknowledging()(request)}`, /did not answer with the exact/],
    [() => ({ status: 400 }), /ended as failed/],
  ] as const;
  for (const [script, reason] of faults) {
    rig.model.script = script;
    assertRefused(await receiver.run("watch"), reason);
    await waitsForResolve();
  }

  const asked = Promise.withResolvers<void>();
  rig.model.script = () => new Promise(() => asked.resolve());
  const crashing = receiver.start("watch");
  await asked.promise;
  crashing.kill("SIGKILL");
  await outcomeOf(crashing);
  await until("the app-server to go", () => servers().length === 0);
  await receiver.json("recover-lock", "--lock-id", receiver.read("wake/lock/owner.json").lock_id);
  await waitsForResolve();

  rig.model.script = acknowledging();
  assertShape(await receiver.json("watch"), { processed: [event] });
}, CODEX);
