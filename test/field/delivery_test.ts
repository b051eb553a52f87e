import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { NUDGE } from "../../src/delivery/pane/nudge.ts";
import { Harness } from "../attach/harness.ts";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { Tmux } from "../rig/tmux.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { endDelay } from "../support/clock.ts";
import { pathsUnder, stateHome, storePath, unlessGone } from "../support/layout.ts";
import { Monitor } from "../support/monitor.ts";
import { Peer, peers } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";
import { belowAClient, pidsOf } from "./processes.ts";

function inStore(world: World, sql: string) {
  using database = new DatabaseSync(storePath(world));
  database.exec(`PRAGMA busy_timeout = 10000; ${sql}`);
}

scenario("mail that a harness never settles stops waking it, and stays unread", async (world) => {
  const [ann] = await peers(world, "ann");
  await ann.ok(["config", "set", "wakeBudget", "2", "--global"]);
  const bob = await Harness.start(world, "bob");
  const { message_id } = await ann.send("bob", "hello");
  const turns = [];
  for (const _ of [1, 2, 3, 4]) {
    turns.push((await bob.ask("turn", { origin: "wake" })).ids);
    await bob.ask("idle");
    endDelay(world, "bob");
  }
  assert.deepEqual(turns, [[message_id], [message_id], [], []]);
  assertShape(await bob.ask("turn", { origin: "person" }), { ids: [message_id], text: /repeat="true"/ });
});

scenario("a heartbeat that nobody reads is there once, however long the session is away", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await bob.ok(["schedule", "set", "beat", "--interval", "1h", "-m", "tick"]);
  await bob.kill();
  for (const _ of [1, 2, 3]) {
    inStore(world, "UPDATE schedules SET dueAt = unixepoch() - abs(random() % 100000) - 1");
    await ann.poll();
  }
  await ann.send("bob", "real mail");
  assert.deepEqual(await (await Peer.register(world, "bob")).poll(), ["tick", "real mail"]);
});

scenario("a channel pushes nothing to a session that its hooks wake", async (world) => {
  const [ann, claude] = [await Peer.register(world, "ann"), await Hooked.start(world)];
  const woken = claude.woken();
  await until("its receiver", async () => (await ann.json(["list"]))[1].wake.expected);
  const server = belowAClient(world, "mcp", { env: { ...claude.env, C2C_MCP_CHANNEL_DELIVERY: "1" } });
  const params = { protocolVersion: "2024-11-05", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  await server.write({ jsonrpc: "2.0", id: 1, method: "initialize", params });
  await server.write({ jsonrpc: "2.0", method: "notifications/initialized" });
  await server.printed("claude/channel");

  await ann.send(claude.alias, "only once");
  assert.match(await claude.prompt(await woken), /only once/);
  await server.write({ jsonrpc: "2.0", id: "last", method: "ping" });
  await server.printed("last");
  assert.doesNotMatch(server.output.text, /only once/);
});

scenario("a receiver that runs but wakes nobody is reported to senders and by doctor", async (world) => {
  const [ann, claude] = [await Peer.register(world, "ann"), await Hooked.start(world)];
  const woken = claude.woken();
  await until("its receiver", async () => (await ann.json(["list"]))[1].wake.expected);
  const [receiver] = pidsOf(world, /main\.js hook claude listen/);
  Deno.kill(receiver!, "SIGSTOP");
  assertShape(await ann.send(claude.alias, "one"), { wake: { expected: true } });
  inStore(world, "UPDATE messages SET ts = ts - 600; UPDATE peers SET lastActiveAt = lastActiveAt - 600");

  assertShape(await ann.send(claude.alias, "two"), { wake: { expected: false, reason: /earlier mail began no turn/ } });
  assertShape(await ann.c2c(["doctor"]), { code: 1, stdout: /DEAF .*2 unread[^]*began no turn/ });

  Deno.kill(receiver!, "SIGCONT");
  assert.match(await claude.prompt(await woken), /one[^]*two/);
  assertShape(await ann.send(claude.alias, "three"), { wake: { expected: true } });
});

scenario("with no file watch to be had, a monitor still finds its mail", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  // The limit is that of a user namespace made for this one process.
  const script = "echo 0 >/proc/sys/user/max_inotify_watches && exec c2c monitor --json";
  const monitor = new Monitor(world.spawn(["unshare", "-r", "sh", "-c", script], { env: bob.env }));
  await monitor.event("monitor.ready");
  await ann.send("bob", "unheard");
  assert.deepEqual(await monitor.bodiesUpTo("unheard"), ["unheard"]);
}, needs("user namespaces"));

scenario("the typed line ends in a plain Enter where tmux encodes keys", async (world) => {
  const tmux = new Tmux(world);
  const composer = "╭────╮\\n│ > %s │\\n╰────╯\\n";
  const script = `stty raw -echo opost; printf '\\033[>4;2m${composer}' ''; head -c ${NUDGE.length} >line
    printf '\\033[2J\\033[H${composer}' "$(cat line)"; exec cat >keys`;
  await tmux.open(["sleep", "600"]);
  await tmux.run(["set", "-s", "extended-keys", "always"]);
  const pane = await tmux.open(["sh", "-c", script]);
  await pane.waitFor("╰");
  const env = { C2C_MCP_CLIENT_TYPE: "kimi", C2C_MCP_CLIENT_PID: `${pane.pid}` };
  const [ann] = await peers(world, "ann");
  const bob = await Peer.register(world, "bob", { env: { ...env, TMUX: `${tmux.socket},1,0`, TMUX_PANE: pane.id } });
  await ann.send("bob", "hello");

  assert.deepEqual(await bob.json(["deliver", "wake-watch", "--once"]), { typed: true });
  assert.equal(await until("the key", () => Deno.readTextFileSync(join(world.home, "keys"))), "\r");
}, needs("tmux", "ps"));

scenario("a store without write permission can be peeked at, and whatever must write names it", async (world) => {
  const [ann, claude] = [await Peer.register(world, "ann"), await Hooked.start(world)];
  await ann.send(claude.alias, "precious");
  const paths = [stateHome(world), ...pathsUnder(stateHome(world))];
  const setModes = (folder: number, file: number) => {
    for (const path of paths) unlessGone(() => Deno.chmodSync(path, Deno.statSync(path).isDirectory ? folder : file));
  };
  // In a user namespace with no mapping, even root is held to the modes.
  const limited = (words: string[], options = {}) => claude.run(["unshare", "-U", "c2c", ...words], options);
  setModes(0o500, 0o400);
  try {
    assertShape(await limited(["peek-inbox"]), { code: 0, stdout: "[ann] precious\n" });
    assertShape(await limited(["list"]), { code: 0, stdout: /ann/ });
    const path = new RegExp(stateHome(world));
    for (const words of [["poll-inbox"], ["send", "ann", "hi"], ["monitor", "--drain"], ["deliver", "until-mail"]]) {
      assertRefused(await limited(words), path);
    }
    assertShape(await limited(["hook", "claude"], claude.payload("Stop")), { code: 0, stdout: "", stderr: path });
  } finally {
    setModes(0o700, 0o600);
  }
  assert.deepEqual([await claude.poll(), await ann.poll()], [["precious"], []]);
}, needs("user namespaces"));
