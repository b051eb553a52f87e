// After an upgrade the old process stays as the parent of the new one. The two must end as the one would have.
// Takes about 25 s on 0.3 cores.
import { Hooked } from "../claude/hooked.ts";
import { Herdr } from "../pane/herdr.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";
import { belowAClient, pidsOf, replaceableCopy, untilNoneLeft } from "./processes.ts";

const PING = { jsonrpc: "2.0", id: "first", method: "ping" };

async function untilListening(agent: Peer) {
  await until("its receiver", async () => (await agent.json(["list"]))[0].wake.expected);
}

/** Each starts one long-lived command, and waits until that is at work. */
const STARTS: Record<string, (world: World, agent: Hooked) => Promise<ReturnType<typeof belowAClient>>> = {
  async "a monitor"(world, agent) {
    const client = belowAClient(world, "monitor --json", { env: agent.env });
    await client.printed("monitor.ready");
    return client;
  },
  async "an MCP server"(world, agent) {
    const client = belowAClient(world, "mcp", { env: agent.env });
    await client.write(PING);
    await client.printed(PING.id);
    return client;
  },
  async "a background hook"(world, agent) {
    const client = belowAClient(world, "hook claude listen", { env: agent.env });
    await client.write(JSON.parse(agent.payload("Stop").stdin as string));
    await client.closeInput();
    await untilListening(agent);
    return client;
  },
  async "a receiver that is run by hand"(world, agent) {
    const client = belowAClient(world, "deliver until-mail", { env: agent.env });
    await untilListening(agent);
    return client;
  },
};

async function upgraded(world: World, start: typeof STARTS[string]) {
  const { upgrade } = replaceableCopy(world);
  const agent = await Hooked.start(world);
  const client = await start(world, agent);
  const [old] = pidsOf(world, /main\.js/);
  upgrade();
  await until("its successor", () => pidsOf(world, /main\.js/).length === 2);
  return { agent, client, old: old! };
}

for (const [what, start] of Object.entries(STARTS)) {
  scenario(`${what} and its successor end with their client`, async (world) => {
    const { agent, client } = await upgraded(world, start);
    await Promise.all([client.kill(), agent.kill()]);
    await untilNoneLeft(world);
  });

  scenario(`${what} that is killed takes its successor along`, async (world) => {
    const { old } = await upgraded(world, start);
    Deno.kill(old, "SIGKILL");
    await untilNoneLeft(world);
  });
}

scenario("a receiver that a hook left behind hands over whole, and its shells end when it is killed", async (world) => {
  const { program, upgrade } = replaceableCopy(world);
  Object.assign(world.env, new Herdr(world, "kimi").env);
  const kimi = new Peer(world);
  const stdin = JSON.stringify({ hook_event_name: "SessionStart", session_id: kimi.sessionId });
  await kimi.run([program, "hook", "kimi"], { stdin });
  await untilListening(kimi);
  const first = pidsOf(world, /main\.js|^\/bin\/sh -c/);
  upgrade();
  // Only the standby shell lives on, as the new receiver.
  await until("the handover", () => pidsOf(world, /./).filter((pid) => first.includes(pid)).length === 1);
  await untilListening(kimi);

  Deno.kill(pidsOf(world, /main\.js/)[0]!, "SIGKILL");
  await untilNoneLeft(world);
}, needs("ps"));

scenario("a receiver whose shell has gone, as with nohup, carries on through an upgrade", async (world) => {
  const { upgrade } = replaceableCopy(world);
  const agent = await Hooked.start(world);
  const client = await STARTS["a receiver that is run by hand"](world, agent);
  await client.kill();
  upgrade();
  // The second standby shell is the successor's own.
  await until("its successor", () => pidsOf(world, /main\.js/).length === 2 && pidsOf(world, /C2C_SUCCESSOR/).length);
  await new Promise((resolve) => setTimeout(resolve, 1600)); // Long enough for both to have looked at their parents.

  await (await Peer.register(world, "ann")).send(agent.alias, "hello");
  await client.printed("you have mail");
  await untilNoneLeft(world);
});

scenario("a channel that the client's launch flag chose still pushes after an upgrade", async (world) => {
  const { upgrade } = replaceableCopy(world);
  const [ann, bob] = [await Peer.register(world, "ann"), await Peer.register(world, "bob")];
  const client = belowAClient(world, "mcp; : --channels server:c2c", { env: bob.env });
  const params = { protocolVersion: "2024-11-05", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  await client.write({ jsonrpc: "2.0", id: 1, method: "initialize", params });
  await client.write({ jsonrpc: "2.0", method: "notifications/initialized" });
  await client.printed("claude/channel");
  upgrade();
  await until("its successor", () => pidsOf(world, /main\.js/).length === 2);

  await ann.send("bob", "after the upgrade");
  await client.printed("after the upgrade");
  assertShape(JSON.parse(client.output.text.trim().split("\n").at(-1)!), { method: "notifications/claude/channel" });
}, needs("ps"));
