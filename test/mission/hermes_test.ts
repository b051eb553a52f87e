// Takes about 25 s on 0.7 cores.
import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { HermesRig } from "../rig/hermes.ts";
import { type ModelRequest, ScriptedModel } from "../rig/model.ts";
import { needs, toolPath } from "../rig/needs.ts";
import { openai } from "../rig/openai.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import type { Json } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import type { World } from "../support/world.ts";
import { boundPair, CHANNEL, gateway, outcomeOf, privateFile, Proxy } from "./stage.ts";

const HERMES = needs("hermes", "tmux");
const reading = (path: string) => ({ tool: "read_file", input: { path } });
const arrivalIn = ({ fresh }: ModelRequest) => /\S+\/arrival\.json/.exec(fresh)![0];

function obedient(request: ModelRequest) {
  return /challenge\W+([\da-f]{32})/.exec(request.fresh)?.[1] ?? reading(arrivalIn(request));
}

async function stage(world: World) {
  const cwd = join(Deno.realPathSync(world.dir), "jobs"), rig = new HermesRig(world);
  Deno.mkdirSync(cwd, { mode: 0o700 });
  assert.equal((await world.c2c(["install", "hermes"])).code, 0);
  const model = new ScriptedModel(world, openai(), obedient), proxy = new Proxy(world, await gateway(world));
  const state_db = join(dirname(rig.config), "state.db");
  const target = { kind: "hermes", cwd, hermes_executable: toolPath("hermes"), state_db };
  const pair = await boundPair(world, proxy.url, target, { SCRIPTED_MODEL_URL: `${model.url}/v1` });
  const watch = (...args: string[]) => pair.receiver.run("watch", "--seconds", "300", ...args);
  return { rig, model, proxy, watch, ...pair };
}

scenario("real Hermes proves that it read a message, and the peer gets one signed receipt", async (world) => {
  const { rig, model, proxy, watch, mission, sender, receiver } = await stage(world);
  await mission.bind(sender, mission.config(receiver, CHANNEL));
  const config = Deno.readTextFileSync(rig.config);
  const one = await sender.send(receiver.route, 'the "build" is\n2|green 😀 $(id) --yolo');
  const watched = await watch("--ack-to", sender.route);
  assert.equal(watched.code, 0, watched.stderr);
  const evidence = { kind: "hermes_read_proof", session_id: String };
  assertShape(await receiver.entries(), [{ state: "processed", evidence, receipt: { state: "stored" } }]);
  const [task, result] = model.requests as Json[];
  assert.deepEqual(task.body.tools.map((tool: Json) => tool.function.name), ["read_file"]);
  assert.doesNotMatch(task.full, /green 😀/);
  assert.match(result.toolResults[0], /green 😀/);
  await sender.json("poll");
  assertShape(await sender.entries(), [{ state: "stored", kind: "ack", in_reply_to: one, text: /^Read receipt/ }]);

  await sender.send(receiver.route, "two");
  proxy.spoil = (request, answer) => request === "POST observations" ? undefined : answer;
  assertRefused(await watch("--ack-to", sender.route), /may or may not have/);
  const posts = proxy.count("POST observations");
  assertShape(await receiver.json("watch", "--seconds", "1", "--ack-to", sender.route), { adapter_calls: 0 });
  assertShape((await receiver.entries())[1], { state: "processed", receipt: { state: "intent" } });
  assert.deepEqual([proxy.count("POST observations"), model.requests.length], [posts, 4]);
  assert.doesNotMatch(model.requests[2]!.full, /green 😀/);
  assert.equal(Deno.readTextFileSync(rig.config), config);
  assert.match(task.fresh, /^A mission message .*\n\S+arrival.json$/); // The installed plugin added nothing.
}, HERMES);

scenario("with real Hermes, a wrong challenge, another file and a stopped job do not count", async (world) => {
  const { model, proxy, watch, sender, receiver } = await stage(world);
  await sender.send(receiver.route, "hello");
  const fails = async (watching: ReturnType<typeof watch>, reason: RegExp, outcome = "retry") => {
    assertRefused(await watching, reason);
    const [entry] = await receiver.entries();
    assertShape(entry, { state: "dispatching", receipt: undefined, evidence: { problem: reason } });
    assert.equal((await receiver.resolve(entry, outcome)).code, 0);
  };
  const ackTo = ["--ack-to", crypto.randomUUID()];

  model.script = (request) => request.toolResults.length > 0 ? "0".repeat(32) : obedient(request);
  await fails(watch(...ackTo), /exact challenge/);

  const other = privateFile(world, "a private note");
  model.script = (request) =>
    request.toolResults.length > 0 ? obedient(request) : [reading(other), reading(arrivalIn(request))];
  await fails(watch(...ackTo), /something other than reading/);
  assert.match(model.requests.at(-1)!.fresh, /Refused: this job may read only/);
  assert.equal(model.requestsWith("a private note").length, 0);

  // Safe mode loads no plugin, and so no guard.
  const requests = model.requests.length;
  receiver.env.HERMES_SAFE_MODE = "1";
  await fails(watch(...ackTo), /exited with 2/);
  assert.equal(model.requests.length, requests);
  delete receiver.env.HERMES_SAFE_MODE;

  const asked = Promise.withResolvers<void>();
  model.script = () => new Promise(() => asked.resolve());
  const child = receiver.start("watch", "--seconds", "300", ...ackTo);
  await asked.promise;
  child.kill("SIGINT");
  await fails(outcomeOf(child), /interrupted, so the job was stopped/, "processed");
  assert.deepEqual(processesOf(world).filter(({ command }) => command.includes("hermes")), []);
  assertShape(await receiver.json("watch", "--seconds", "1", ...ackTo), { adapter_calls: 0 });
  assert.equal(proxy.count("POST observations"), 1);
}, HERMES);
