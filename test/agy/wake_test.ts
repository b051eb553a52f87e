// Takes about 40 s on 0.5 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { RUN_BUNDLE } from "../../src/platform/launcher_script.ts";
import { put } from "../attach/files.ts";
import { needs, toolPath } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { filesHolding, stateHome } from "../support/layout.ts";
import { Peer } from "../support/peer.ts";
import { C2C, until, type World } from "../support/world.ts";
import { AgyStandIn } from "./stand_in.ts";

const TOOLS = needs("tmux", "git", "ps");
const NO_PANE = { TMUX: "", TMUX_PANE: "" };
// A compiled binary can preload nothing, so the probe goes into the bundle that it is compiled from.
const BUNDLE = [dirname(C2C), fileURLToPath(new URL("../../dist", import.meta.url))]
  .map((folder) => join(folder, "lib", "main.js")).find(existsSync);

async function setUp(world: World) {
  const agy = new AgyStandIn(world), repo = await world.repo();
  const tester = await Peer.register(world, "tester", { cwd: repo });
  await tester.ok(["install", "agy"]);
  const rows = async () => (await tester.json(["list"])).filter(({ alias }) => alias !== "tester");
  const untilWake = (reason: RegExp) =>
    until(`${reason}`, async () => (await rows()).find(({ wake }) => reason.test(wake.reason)));
  const stateOf = async (receipt) => (await tester.json(["trace", receipt.message_id])).copies[0].state;
  const untilSeen = (receipt) =>
    until("the mail to be settled", async () => /seen|answered/.test(await stateOf(receipt)));
  return { agy, repo, tester, rows, untilWake, stateOf, untilSeen };
}

scenario("agy's stand-in hands over its token, and agentapi then wakes its own conversation", async (world) => {
  const { agy, repo, tester, rows, untilWake, stateOf, untilSeen } = await setUp(world);
  const outer = { C2C_MCP_AUTO_REGISTER_ALIAS: "outer", ANTIGRAVITY_CONVERSATION_ID: "outer-conversation" };
  const pane = await agy.start({ cwd: repo, env: { ...NO_PANE, ...outer } });
  await pane.submit("Hello");
  const { alias, session_id } = await untilWake(/woken by agentapi$/);
  assert.match(alias, /^agy-/);

  await untilSeen(await tester.send(alias, "Are you $(there)?"));
  assert.deepEqual(await tester.poll(), ["An answer"]);
  assert.equal(agy.requestsWith("Are you $(there)?").length, 1);
  const [call] = agy.recorded("agentapi"), [{ token }] = agy.recorded("launch");
  assert.deepEqual(call.args.slice(0, 5), ["agentapi", "send-message", "--title=c2c inbound", "--", session_id]);
  assert.doesNotMatch(call.args[5], /there/);
  assert.equal(call.inherited, undefined);
  const file = join(stateHome(world), "agy", session_id, "agy-env.json");
  assert.equal(Deno.statSync(file).mode! & 0o777, 0o600);

  await untilWake(/woken by agentapi$/); // A turn that still ran would take the mail through a hook.
  agy.set("fail");
  const delayed = await tester.send(alias, "after a failure");
  await untilWake(/send-message` fails/);
  assert.equal(await stateOf(delayed), "stored");
  assert.deepEqual(filesHolding(stateHome(world), token), [file]);
  agy.set("fail", false);
  await untilSeen(delayed);

  await pane.submit("delegate");
  await until("the subagent", () => agy.recorded("delegating")[0]);
  const parents = await tester.send(alias, "for the parent");
  agy.set("go");
  await untilSeen(parents);
  assert.deepEqual(agy.recorded("subagent")[0].answers, [{}, {}]);
  await pane.waitFor("Finished: delegate");

  await pane.submit("cut short");
  await pane.waitFor("Finished: cut short");
  await untilSeen(await tester.send(alias, "after Esc"));
  await untilWake(/woken by agentapi$/);

  await pane.submit("cut short again");
  await pane.waitFor("Finished: cut short again");
  await pane.submit("/clear");
  await pane.submit("Anew");
  await pane.waitFor("Finished: Anew");
  await untilSeen(await tester.send(alias, "in the new conversation"));
  assert.notEqual(agy.requestsWith("in the new conversation")[0].conversationId, session_id);
  assert.deepEqual((await rows()).map((row) => row.alias), [alias]);

  await pane.submit("/rotate");
  await pane.type("drawn");
  await pane.waitFor("> drawn");
  const stranded = await tester.send(alias, "with a dead token");
  await untilWake(/has not handed over agy's token/);
  await pane.press("C-u");
  await pane.submit("Run `c2c whoami`");
  await untilSeen(stranded);
  await untilWake(/woken by agentapi$/);

  await pane.kill();
  await until(
    "its end to be noticed",
    async () => (await tester.json(["list", "--all"])).some(({ alive }) => alive === false),
  );
  assert.ok(agy.recorded("agentapi").every(({ args }) => args[1] === "send-message"));
}, TOOLS);

scenario("agy's stand-in keeps its alias and its token when the clock is set", async (world) => {
  const { agy, repo, tester, rows, untilWake, untilSeen } = await setUp(world);
  // From the moment that this file exists, the start times that its hooks see are three hours later.
  const shims = join(world.dir, "shims"), isSet = join(shims, "set");
  put(join(shims, "ps"), `#!/bin/sh\n[ -e ${isSet} ] && export TZ=UTC-3\nexec ${toolPath("ps")} "$@"\n`);
  Deno.chmodSync(join(shims, "ps"), 0o755);
  const pane = await agy.start({ cwd: repo, env: { ...NO_PANE, PATH: `${shims}:${world.env.PATH}` } });
  await pane.submit("Hello");
  const { alias, session_id } = await untilWake(/woken by agentapi$/);
  put(isSet, "");

  await pane.submit("delegate");
  await until("the subagent", () => agy.recorded("delegating")[0]);
  const receipt = await tester.send(alias, "for the parent");
  agy.set("go");
  await untilSeen(receipt);

  assert.deepEqual(agy.recorded("subagent")[0].answers, [{}, {}]);
  assert.deepEqual((await rows()).map((row) => row.session_id), [session_id]);
  await untilWake(/woken by agentapi$/);
}, TOOLS);

scenario("without its token, agy's stand-in is woken through its pane, but not past a dialog", async (world) => {
  const { agy, repo, tester, untilWake, untilSeen } = await setUp(world);
  agy.set("ignore-advice");
  const pane = await agy.start({ cwd: repo });
  await pane.submit("Hello");
  const { alias } = await untilWake(/woken by a line typed/);
  await pane.submit("/dialog");
  await pane.waitFor("Do you want to proceed?");

  const receipt = await tester.send(alias, "past a dialog");
  await untilWake(/a dialog is open/);
  await pane.press("C-c");

  await untilSeen(receipt);
  assert.deepEqual([agy.recorded("approved"), agy.recorded("agentapi")], [[], []]);
  assert.equal(agy.requestsWith("Run `c2c whoami` once").length, 1);
}, TOOLS);

scenario("c2c start agy kicks a conversation off, keeps its sidecar running, and resumes it", async (world) => {
  const { agy, repo, tester, untilWake, untilSeen } = await setUp(world);
  const pane = await agy.start({ cwd: repo, env: NO_PANE, command: [C2C, "start", "agy"] });
  const { alias } = await untilWake(/woken by agentapi$/);
  assert.match(alias, /^agy-/);
  assert.match(JSON.stringify(await tester.json(["instances"])), /"delivery_mode":"agentapi"/);
  const sidecars = async () =>
    (await world.run(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="])).stdout.split("\n")
      .map((line) => line.trim().split(/\s+/))
      .filter((words) => Number(words[1]) === pane.pid && words.includes("deliver-watch")).map(([pid]) => Number(pid));

  const [first] = await sidecars();
  Deno.kill(first, "SIGKILL");
  await untilSeen(await tester.send(alias, "after the sidecar died"));

  await tester.ok(["restart", alias, "--force"]);
  await untilSeen(await tester.send(alias, "after the restart"));
  await untilWake(/woken by agentapi$/);
  await untilSeen(await tester.send(alias, "with the new token"));
  assert.equal(new Set(agy.recorded("request").map(({ conversationId }) => conversationId)).size, 1);

  const [last] = await sidecars();
  await tester.ok(["stop", alias]);
  await pane.waitForExit();
  assert.doesNotMatch((await world.run(["ps", "-o", "args=", "-p", `${last}`])).stdout, /deliver-watch/);
}, TOOLS);

scenario("deliver-watch wakes agy's stand-in with no network, no programs and no files but c2c's", async (world) => {
  const { agy, repo, tester, untilWake, untilSeen } = await setUp(world);
  // As in a managed instance, the hooks leave the receiver to somebody else.
  const command = [agy.program, "--conversation", "mine", "--prompt-interactive", "Hello"];
  const pane = await agy.start({ cwd: repo, command, env: { C2C_AGY_SIDECAR: "mine" } });
  await pane.waitFor("Finished: Hello");
  const probe = fileURLToPath(new URL("probe.js", import.meta.url));
  const watcher = world.spawn([
    Deno.execPath(),
    ...RUN_BUNDLE,
    "--preload",
    probe,
    BUNDLE!,
    "deliver-watch",
    "-s",
    "mine",
  ]);
  const { alias } = await untilWake(/woken by agentapi$/);

  await untilSeen(await tester.send(alias, "through the sidecar"));
  watcher.kill("SIGUSR2");

  await watcher.stdin.close();
  assert.equal(new TextDecoder().decode((await watcher.output()).stdout), "allowed: writeOwn\n");
}, TOOLS);

scenario("a call of agentapi that hangs is ended, and its mail is not doubled", async (world) => {
  const { agy, repo, tester, untilWake, untilSeen } = await setUp(world);
  await agy.start({ cwd: repo, env: NO_PANE, command: [agy.program, "--prompt-interactive", "Hello"] });
  const { alias } = await untilWake(/woken by agentapi$/);
  agy.set("hang");
  await untilSeen(await tester.send(alias, "the first"));
  agy.set("hang", false);

  await untilSeen(await tester.send(alias, "the second"));

  assert.deepEqual(["the first", "the second"].map((body) => agy.requestsWith(body).length), [1, 1]);
}, TOOLS);
