import assert from "node:assert/strict";
import { join } from "node:path";
import { ClaudeRig, ClaudeSession } from "../rig/claude.ts";
import { CodexRig } from "../rig/codex.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { envelopesIn } from "../support/envelopes.ts";
import { killAll, processesOf } from "../support/processes.ts";
import { Machine, Relay } from "../support/relay.ts";
import { C2C, type RunOptions, until, type World } from "../support/world.ts";

/** A network namespace of the test's own, kept by a sleeping process. */
class Network {
  private constructor(readonly world: World, readonly pid: number) {}

  static async make(world: World) {
    const keeper = world.spawn(["unshare", "-n", "sh", "-c", "ip link set lo up && echo up && exec sleep 3600"], {
      env: SBIN,
    });
    assert.ok((await keeper.stdout.getReader().read()).value, "cannot make a network namespace");
    return new Network(world, keeper.pid);
  }

  get prefix() {
    return ["nsenter", "-t", `${this.pid}`, "-n"];
  }

  async ip(line: string) {
    const { code, stderr } = await this.world.run([...this.prefix, "ip", ...line.split(" ")], { env: SBIN });
    assert.equal(code, 0, stderr);
  }

  /** Joins a host to this network by a cable of its own. Nothing is forwarded between hosts. */
  async plug(host: Network, subnet: number) {
    await this.ip(`link add name to${subnet} type veth peer name uplink netns ${host.pid}`);
    await this.ip(`address add 10.0.${subnet}.1/24 dev to${subnet}`);
    await this.ip(`link set to${subnet} up`);
    await host.ip(`address add 10.0.${subnet}.2/24 dev uplink`);
    await host.ip("link set uplink up");
    await host.ip(`route add default via 10.0.${subnet}.1`);
  }

  /** Lets a client in here reach its scripted model, which is on the test's loopback. */
  async admit({ url }: { url: string }) {
    const { port } = new URL(url), socket = join(this.world.dir, `model-${port}`);
    this.world.spawn(["socat", `UNIX-LISTEN:${socket},fork`, `TCP:127.0.0.1:${port}`]);
    this.world.spawn([...this.prefix, "socat", `TCP-LISTEN:${port},bind=127.0.0.1,fork`, `UNIX-CONNECT:${socket}`]);
    await until(
      "the model to be in reach",
      async () =>
        (await this.world.run([...this.prefix, "socat", "-", `TCP:127.0.0.1:${port},shut-none`], {
          stdin: "GET / HTTP/1.0\r\n\r\n",
        })).stdout,
    );
  }
}

const SBIN = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" };

class Host extends Machine {
  constructor(world: World, name: string, readonly network: Network) {
    super(world, name);
  }

  override c2c(args: string[], options?: RunOptions) {
    return this.world.run([...this.network.prefix, C2C, ...args], options);
  }
}

scenario("real Claude Code on one host wakes real Codex on another, and gets its read receipt", async (world) => {
  const hub = await Network.make(world);
  const [laptop, server] = [
    new Host(world, "laptop", await Network.make(world)),
    new Host(world, "server", await Network.make(world)),
  ];
  await hub.plug(laptop.network, 1);
  await hub.plug(server.network, 2);
  const relay = await Relay.start(world, { host: "10.0.1.1", token: "t0ken", prefix: hub.prefix });
  for (const host of [laptop, server]) await host.ok(["relay", "setup", "--url", relay.url, "--token", "t0ken"]);
  await laptop.pairWith(server);

  const project = await server.world.repo();
  const codex = new CodexRig(server.world, { project });
  await server.network.admit(codex.model);
  await server.ok(["install", "codex"], { env: codex.env });
  // Its hooks must start the connector again.
  await until(
    "the server's processes to end",
    () => killAll(processesOf(server.world).filter(({ command }) => /connect/i.test(command))),
  );
  const codexPane = await codex.open([...server.network.prefix, "codex"]);
  await codexPane.submit("hello");
  await codex.model.waitFor("hello");
  const { alias } = await until(
    "Codex to be wakeable from the laptop",
    async () =>
      (await laptop.json(["list", "--relay"])).peers.find((row) =>
        row.client_type === "codex" && row.activity === "idle" && row.wake.expected
      ),
  );

  const rig = new ClaudeRig(laptop.world), cwd = await laptop.world.repo();
  await laptop.ok(["install", "claude"]);
  const { model, command, env } = await rig.prepare({
    cwd,
    script({ fresh, toolResults: [result] }) {
      if (fresh.includes("tell the server")) return { shell: `c2c send ${alias} "the marmalade is ready" --json` };
      const receipt = result?.includes('"queued"') && /"message_id": "(.*?)"/.exec(result);
      return receipt ? { shell: `c2c wait --receipt-of ${receipt[1]} --json` } : "done";
    },
  });
  await laptop.network.admit(model);
  const claude = new ClaudeSession(await rig.tmux.open([...laptop.network.prefix, ...command], { cwd, env }), model);
  await claude.draft();
  await claude.submit("tell the server");

  const woken = await codex.model.waitFor("the marmalade is ready");
  assertShape(envelopesIn(woken.fresh), [{ attributes: { from: /^claude-\w+@laptop$/, source: "relay" } }]);
  await codexPane.waitFor("@laptop: the marmalade is ready");
  assert.match((await model.waitFor('"status": "read"')).fresh, /"state": "seen"/);
  assert.match(model.requestsWith('"queued"')[0]!.fresh, /"expected": true/);
  assert.equal(codex.model.requestsWith("the marmalade is ready").length, 1);
  assert.ok(!relay.traces().includes("marmalade"));
}, needs("claude", "codex", "node", "tmux", "git", "ps", "ip", "network namespaces", "socat"));
