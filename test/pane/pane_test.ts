// Takes about 20 s on 0.3 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { needs } from "../rig/needs.ts";
import { Tmux } from "../rig/tmux.ts";
import { withPreload } from "../support/build.ts";
import { assertRefused, scenario } from "../support/checks.ts";
import { Host } from "../support/host.ts";
import { Peer } from "../support/peer.ts";
import { C2C, until, type World } from "../support/world.ts";
import { Herdr } from "./herdr.ts";
import { Stage } from "./stage.ts";

const SENT = "enter: c2c mail is waiting. If none is shown here, run c2c poll-inbox\n";
const ONCE = ["deliver", "wake-watch", "--alias", "bob", "--once"];

/** A stand-in for an idle Kimi, called bob, which has no receiver. */
async function idleBob(world: World, env: Record<string, string> = {}) {
  const alice = await Peer.register(world, "alice");
  const agent = world.spawn(["sleep", "3600"], { env });
  world.defer(() => Promise.all([agent.stdin.close(), agent.stdout.cancel(), agent.stderr.cancel()]));
  const identity = { C2C_MCP_CLIENT_TYPE: "kimi", C2C_MCP_CLIENT_PID: `${agent.pid}` };
  const bob = await Peer.register(world, "bob", { env: { ...identity, ...env } });
  return { alice, bob, pid: agent.pid };
}

scenario("under a stand-in for herdr, only the fixed line is typed, and only into an idle agent", async (world) => {
  const herdr = new Herdr(world, "kimi");
  const { alice, bob } = await idleBob(world, herdr.env);
  assert.match((await bob.json(ONCE)).reason, /no mail is due/);
  await alice.send("bob", "$(touch planted)\r/exit");

  for (
    const [state, reason] of [
      [{ status: "blocked" }, /is blocked/],
      [{ status: "working" }, /is working/],
      [{ status: "done", agent: "claude" }, /does not find it/],
      [{ agent: "kimi", draft: "mine" }, /a draft/],
    ] as const
  ) {
    herdr.set(state);
    assert.match((await bob.json(ONCE)).reason, reason);
  }
  assert.deepEqual([herdr.get("draft"), herdr.get("keys")], ["mine", ""]);

  herdr.set({ draft: "", intruder: " and mine" });
  assert.match((await bob.json(ONCE)).reason, /Enter was not pressed/);
  assert.equal(herdr.get("keys"), "");

  herdr.set({ draft: "", intruder: "" });
  assert.deepEqual(await bob.json(["deliver", "wake-watch", "--max-iterations", "1"]), { typed: true });
  assert.equal(herdr.get("keys"), SENT);
  assert.equal((await bob.peek()).length, 1);
}, needs("ps"));

scenario(
  "a dialog stops the line even where hooks say idle, and its words in the conversation do not",
  async (world) => {
    const composer = "╭────╮\n│ > @ │\n╰────╯\n";
    const herdr = new Herdr(world, "kimi", `${composer} ▶ 1. Approve once\n`);
    const { alice, bob } = await idleBob(world, herdr.env);
    await alice.send("bob", "hello");
    assert.match((await bob.json(ONCE)).reason, /a dialog is open/);
    herdr.set({ screen: ` ▶ 1. Approve once\n${composer}` });
    assert.equal((await bob.json(ONCE)).typed, true);
  },
  needs("ps"),
);

scenario("with paneNudge off nothing is typed and senders are told, until it is on again", async (world) => {
  const herdr = new Herdr(world, "kimi");
  const { alice, bob } = await idleBob(world, herdr.env);
  await bob.ok(["config", "set", "paneNudge", "false"]);
  await alice.send("bob", "hello");
  assert.equal((await bob.json(ONCE)).typed, false);
  const watching = bob.ok(["deliver", "wake-watch", "--max-iterations", "1"]);
  await until("the receiver", async () => /paneNudge is off/.test((await alice.send("bob", "again")).wake.reason));
  assert.equal(herdr.get("draft") + herdr.get("keys"), "");

  await bob.ok(["config", "set", "paneNudge", "true"]);
  await watching;
  assert.equal(herdr.get("keys"), SENT);
}, needs("ps"));

scenario("wake-watch says what it lacks", async (world) => {
  const { alice, bob } = await idleBob(world);
  assertRefused(await bob.c2c(ONCE), /run this in its tmux server/);
  assertRefused(await bob.c2c(ONCE, { env: new Herdr(world, "kimi").env }), /run this in its tmux server/);
  assertRefused(await alice.c2c(["deliver", "wake-watch"]), /cannot read its client's screen/);
});

scenario("in tmux, no key goes to a pane that is not the agent's alone", async (world) => {
  const tmux = new Tmux(world);
  const pane = await tmux.open(["sh", "-c", "stty -echo; printf '╭────╮\\n│ >  │\\n╰────╯\\n'; exec cat >typed"]);
  await pane.waitFor("╰");
  const { alice, bob } = await idleBob(world, { TMUX: `${tmux.socket},1,0`, TMUX_PANE: pane.id });
  await alice.send("bob", "hello");
  assert.match((await bob.json(ONCE)).reason, /not running in the tmux pane/);

  bob.env.C2C_MCP_CLIENT_PID = `${pane.pid}`;
  await bob.ok(["register"]);
  await tmux.run(["set", "-w", "-t", pane.id, "synchronize-panes", "on"]);
  assert.match((await bob.json(ONCE)).reason, /synchronized/);
  await tmux.run(["set", "-w", "-t", pane.id, "synchronize-panes", "off", ";", "select-pane", "-d", "-t", pane.id]);
  assert.match((await bob.json(ONCE)).reason, /takes no input/);
  await tmux.run(["select-pane", "-e", "-t", pane.id]);

  // In a session that is grouped with the agent's, and comes after it in tmux's lists.
  const attach = ["tmux", "-u", "-S", tmux.socket, "new-session", "-s", "second", "-t", "0"];
  const person = await new Tmux(world).open(["env", "-u", "TMUX", ...attach]);
  await person.waitFor("╰");
  let isDone = false;
  const looked = bob.json(ONCE).finally(() => isDone = true);
  while (!isDone) await person.press("Enter");
  assert.match((await looked).reason, /just pressed a key/);
  assert.equal(Deno.readTextFileSync(join(world.home, "typed")).trim(), "");
}, needs("tmux", "ps"));

scenario("a Codex with no queue falls back on its pane, here a stand-in's", async (world) => {
  const stage = await Stage.set(world, "codex");
  const herdr = new Herdr(world, "codex", "› @\n\n  ? for shortcuts\n");
  Object.assign(world.env, herdr.env);
  const codex = await Host.start(world, "codex", { cwd: stage.project });
  const payload = JSON.stringify({ session_id: "thread-1", hook_event_name: "Stop" });
  await codex.run(["sh", "-c", 'echo "$0" | "$1" hook codex', payload, C2C]);
  const { alias } = await stage.peer("its receiver", (row) => /typed into its pane/.test(row.wake.reason));
  await stage.alice.send(alias, "hello");
  await until("the line", () => herdr.get("keys") === SENT);
}, needs("git", "ps"));

/** Runs bob's notifier until it has woken him, and gives what it may do then. */
async function permissionsAfter(world: World, bob: Peer, hasWoken: () => boolean) {
  const probe = fileURLToPath(new URL("probe.js", import.meta.url));
  const notifier = bob.run([...withPreload(probe), "hook", "kimi", "--receive"], {
    stdin: JSON.stringify({ session_id: bob.sessionId }),
  });
  await until("the wake", hasWoken);
  Deno.writeTextFileSync(join(world.home, ".c2c", "probe-now"), "");
  const { stdout, stderr } = await notifier;
  return (stdout + stderr).trim();
}

scenario("a notifier that types can start no program, open no socket and write only c2c's files", async (world) => {
  const herdr = new Herdr(world, "kimi");
  const { alice, bob } = await idleBob(world, herdr.env);
  await alice.send("bob", "hello");
  assert.equal(await permissionsAfter(world, bob, () => herdr.get("keys") === SENT), "writeOwn");
}, needs("ps"));

scenario("nor can one that posts, and it tries again when a stand-in server says no with status 200", async (world) => {
  const { alice, bob, pid } = await idleBob(world);
  const posts: (string | null)[] = [];
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    if (request.method === "POST") posts.push(request.headers.get("authorization"));
    return Response.json(posts.length === 1 ? { code: 40401, msg: "no such session" } : { code: 0 });
  });
  const folder = join(world.home, ".kimi-code");
  Deno.mkdirSync(join(folder, "server", "instances"), { recursive: true });
  Deno.writeTextFileSync(join(folder, "server/instances/1.json"), JSON.stringify({ pid, ...server.addr }));
  Deno.writeTextFileSync(join(folder, "server.token"), "dummy");
  await alice.send("bob", "hello");

  assert.equal(await permissionsAfter(world, bob, () => posts.length === 2), "writeOwn");
  assert.deepEqual(posts, ["Bearer dummy", "Bearer dummy"]);
});
