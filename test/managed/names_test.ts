// Takes about 7 s on 0.8 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { until } from "../support/world.ts";
import { isRunning, StandIn } from "./stand_in.ts";

const NEEDS = needs("ps", "git");

scenario("each repository has its own names, and reaches another's instance only by its id", async (world) => {
  const [app, lib, third] = [await world.repo("app"), await world.repo("lib"), await world.repo("third")];
  const [inApp, inLib] = [new StandIn(world), new StandIn(world)];
  const [first, second] = await Promise.all([
    inApp.start(["-n", "rev"], { cwd: app }),
    inLib.start(["-n", "rev"], { cwd: lib }),
  ]);
  assert.notEqual(first.env.C2C_MCP_SESSION_ID, second.env.C2C_MCP_SESSION_ID);
  const worktree = await world.worktree(app, "side");

  assertRefused(await world.run(inApp.command("-n", "REV"), { cwd: worktree }), /running already in \S+app:/);
  for (const words of [["stop"], ["restart"], ["resume", "claude"]]) {
    assertRefused(await world.c2c([...words, "rev"], { cwd: third }), /no instance "rev" in this repository.* rev@/);
  }
  for (const _ of [1, 2]) assert.equal((await world.c2c(["stop", "rev"], { cwd: worktree })).code, 0);
  const outside = await world.c2c(["stop", "rev"]);

  assertRefused(outside, /Several instances/);
  assert.deepEqual([await isRunning(world, first.pid), await isRunning(world, second.pid)], [false, true]);
  const [{ id }] = await inLib.user.json(["instances"]);
  assert.ok(outside.stderr.includes(`${id} (in ${Deno.realPathSync(lib)})`));
  assert.equal((await world.c2c(["restart-self"], { cwd: app, env: second.env })).code, 0);
  const { pid } = await inLib.run(2);
  assert.equal((await world.c2c(["stop", id], { cwd: app })).code, 0);
  assert.ok(!await isRunning(world, pid));
}, NEEDS);

scenario("an instance in the layout of the last release resumes, stops, and is its repository's", async (world) => {
  const [app, lib] = [await world.repo("app"), await world.repo("lib")];
  const client = new StandIn(world), other = new StandIn(world, { then: "" });
  const folder = join(world.home, ".local/share/c2c/instances/rev"), path = join(folder, "instance.json");
  const record = {
    version: 1,
    client: "claude",
    sessionId: "rev",
    alias: "rev",
    cwd: Deno.realPathSync(app),
    bin: client.bin,
    args: ["--verbose"],
    nativeId: "talk",
    state: {},
    startedAt: 1,
  };
  for (const made of [folder, join(world.home, ".claude/projects/app")]) Deno.mkdirSync(made, { recursive: true });
  Deno.writeTextFileSync(join(world.home, ".claude/projects/app/talk.jsonl"), "");
  Deno.writeTextFileSync(path, JSON.stringify(record));
  for (const cwd of [lib, world.home]) assert.equal((await world.run(other.command("-n", "rev"), { cwd })).code, 0);

  const ended = world.c2c(["resume", "claude", "rev"], { cwd: app });

  const run = await client.run(1);
  assertShape(run, { args: ["--resume", "talk", "--verbose"], env: { C2C_MCP_SESSION_ID: "rev" } });
  // What that release's supervisor writes while it runs.
  const read = () => JSON.parse(Deno.readTextFileSync(path));
  await until("its pid to be recorded", () => read().agent);
  Deno.writeTextFileSync(path, JSON.stringify({ ...record, supervisor: read().supervisor, agent: read().agent }));
  assert.match((await world.c2c(["stop", "rev"], { cwd: lib })).stdout, /was not running/);
  assert.match((await world.c2c(["stop", "rev"], { cwd: app })).stdout, /Stopped rev/);
  assert.equal((await ended).code, 0);
}, NEEDS);

scenario("a name that starts again elsewhere, or on another client, is the same agent", async (world) => {
  const app = await world.repo(), worktree = await world.worktree(app, "side");
  const boss = await Peer.register(world, "boss", { cwd: app });
  const client = new StandIn(world, { then: '{ c2c poll-inbox; c2c asks; } >"$RUNS/seen"' });
  const start = (name: string, cwd: string, ...args: string[]) =>
    world.c2c(["start", name, "--bin", client.bin, "-n", "ann", "--alias", "ann", ...args], { cwd });
  await start("claude", app, "--", "--verbose");
  await boss.ok(["ask", "ann", "is it ready"]);
  await boss.send("ann", "first letter");

  const moved = await start("claude", worktree);

  assert.match(moved.stderr, /new conversation, since "ann" last ran claude in \S+app\nNot kept.* -- --verbose/);
  assert.match(client.lines("seen").join(), /first letter/);
  await world.git(app, "worktree", "remove", worktree);
  await boss.send("ann", "second letter");
  await start("opencode", app);
  assert.match(client.lines("seen").join(), /second letter.*is it ready/);
  assertShape(await boss.json(["instances", "--all"]), [{ name: "ann", client: "opencode" }]);
}, NEEDS);

scenario("a later start keeps the options of the last, and says what it keeps and drops", async (world) => {
  const client = new StandIn(world, { then: "" });
  const last = async (...words: string[]) => {
    const { stderr } = await world.c2c(words);
    return { stderr, ...await client.run(client.pids().length) };
  };
  const plan = ["--permission-mode", "plan"];
  await world.run(client.command("-n", "rev", "-m", "big", "--auto-join", "red", "--prompt", "Go", "--", ...plan));

  assertShape(await last("resume", "claude", "rev"), {
    args: ["--model", "big", ...plan],
    env: { C2C_MCP_AUTO_JOIN_ROOMS: "red" },
    stderr: /Kept .* --model big --auto-join red -- --permission-mode plan\n/,
  });
  assertShape(await last("start", "claude", "-n", "rev", "-m", "small"), {
    args: ["--model", "small", ...plan],
    stderr: /Not kept from its last run: --model big\n/,
  });
  assertShape(await last("resume", "claude", "rev", "--", "--verbose"), {
    args: ["--model", "small", "--verbose"],
    stderr: /Not kept from its last run: -- --permission-mode plan\n/,
  });
  assertShape(await last("resume", "claude", "rev", "--bin", client.bin, "--reset-options"), {
    args: [],
    stderr: /Not kept from its last run: --model small --auto-join red -- --verbose\n/,
  });

  await last("start", "opencode", "--bin", client.bin, "-n", "oc", "--agent", "plan");
  assertShape(await last("resume", "opencode", "oc"), { args: ["--agent=plan"] });
  await last("start", "codex", "--bin", client.bin, "-n", "cx", "--yolo");
  assertShape(await last("resume", "codex", "cx"), { args: [], stderr: /Not kept from its last run: --yolo\n/ });
}, NEEDS);
