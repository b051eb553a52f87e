// Takes about 6 s on 0.7 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { watchersOf } from "../conflicts/team.ts";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";
import { isRunning, StandIn, untilGone } from "./stand_in.ts";

/** A child, an orphan in a session of its own, and a child without the mark whose parent is such an orphan. */
const CHILDREN = `sleep 600 >/dev/null 2>&1 & echo $! >>"$RUNS/children"
  (setsid sleep 600 >/dev/null 2>&1 & echo $! >>"$RUNS/children")
  (setsid sh -c 'env -i HOME="$HOME" sleep 600 & echo $! >>"$0/children"; wait' "$RUNS" >/dev/null 2>&1 &)`;

async function childrenOf(client: StandIn, count = 3) {
  await until("its children", () => client.lines("children").length === count);
  return client.lines("children").map(Number);
}

async function running(world: World, pids: number[]) {
  return await Promise.all(pids.map((pid) => isRunning(world, pid)));
}

scenario("the children of a killed client end with it, and another instance's do not", async (world) => {
  const client = new StandIn(world, { before: CHILDREN });
  const { pid, ended } = await client.start(["-n", "one"]);
  await childrenOf(client);
  await client.start(["-n", "two"]);
  const children = await childrenOf(client, 6);

  Deno.kill(pid, "SIGKILL");

  assert.equal((await ended).code, 128 + 9);
  assert.deepEqual(await running(world, children), [false, false, false, true, true, true]);
}, needs("ps"));

scenario("stop ends what is left after a killed supervisor, or a client that has quit", async (world) => {
  const killed = new StandIn(world, { before: CHILDREN }),
    quitting = new StandIn(world, { before: CHILDREN, then: "" });
  const { supervisor, pid } = await killed.start(["-n", "one"]);
  await until("its pid to be recorded", async () => (await killed.instance("one")).client_pid);
  supervisor.kill("SIGKILL");
  await untilGone(world, pid);
  await world.run(quitting.command("-n", "two"));

  for (const [name, client] of [["one", killed], ["two", quitting]] as const) {
    const children = await childrenOf(client);
    assert.deepEqual(await running(world, children), [true, true, true]);
    await client.user.ok(["stop", name]);
    assert.deepEqual(await running(world, children), [false, false, false]);
  }
}, needs("ps"));

scenario("stop spares an instance, a tmux server and a shared daemon that were started from inside", async (world) => {
  const inner = new StandIn(world), socket = join(world.dir, "inner.sock");
  const orphan = `(setsid sleep 600 >/dev/null 2>&1 & echo $! >>"$0/children")`;
  const lead = new StandIn(world, {
    before: `${inner.command("-n", "inner").join(" ")} >/dev/null 2>&1 &
      tmux -S ${socket} new-session -d sh -c '${orphan}; echo $$ >>"$0/children"; exec sleep 600' "$RUNS"`,
  });
  const host = new StandIn(world, {
    before: `cd "$RUNS"; echo '${orphan.replace("$0", ".")}; echo $$ >>children; sleep 600' >agent
      setsid sh agent leader >/dev/null 2>&1 &`,
  });
  await lead.start(["-n", "lead"]);
  await host.start(["-n", "host"]);
  const spared = [(await inner.run(1)).pid, ...await childrenOf(lead, 2), ...await childrenOf(host, 2)];

  for (const name of ["lead", "host"]) await lead.user.ok(["stop", name]);

  assert.deepEqual(await running(world, spared), [true, true, true, true, true]);
  assert.equal((await inner.instance("inner")).status, "running");
}, needs("tmux", "ps"));

scenario("stop spares a conflict watcher that a command of the client has started", async (world) => {
  const worktree = await world.worktree(await world.repo(), "side");
  const worker = await Peer.register(world, "worker");
  const identity = `C2C_MCP_SESSION_ID=other C2C_MCP_CLIENT_PID=${worker.pid}`;
  const client = new StandIn(world, { before: `cd ${worktree}; ${identity} c2c register --alias other >/dev/null` });
  await client.start(["-n", "one"]);
  const [watcher] = await until("the watcher", () => watchersOf(world).length > 0 && watchersOf(world));

  await client.user.ok(["stop", "one"]);

  assert.ok(await isRunning(world, watcher.pid));
}, needs("ps", "git"));
