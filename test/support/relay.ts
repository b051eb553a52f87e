import { toolPath } from "../rig/needs.ts";
import { filesUnder } from "./layout.ts";
import { lines } from "./lines.ts";
import { Caller, type Json } from "./peer.ts";
import { killAll, processesOf } from "./processes.ts";
import { C2C, killIfRunning, type RunOptions, until, World } from "./world.ts";

export const STORAGES = ["sqlite", "nats"] as const;

/** A port that nothing listens on. It is below those that the system hands out, so no client's socket takes it. */
export function freePort(): number {
  for (;;) {
    const port = 12_000 + Math.floor(Math.random() * 20_000);
    try {
      Deno.listen({ hostname: "127.0.0.1", port }).close();
      return port;
    } catch (error) {
      if (!(error instanceof Deno.errors.AddrInUse)) throw error;
    }
  }
}

/** A server that can be killed and started again, with all that it has printed. */
class Service {
  output = "";
  #child?: Deno.ChildProcess;

  constructor(readonly world: World, readonly command: string[], readonly isReady: RegExp, readonly env = {}) {}

  get pid() {
    return this.#child!.pid;
  }

  /** Gives whether it became ready before it ended. */
  async start() {
    const child = this.#child = this.world.spawn(this.command, { env: this.env });
    await child.stdin.close();
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const reading = Promise.all([child.stdout, child.stderr].map(async (stream) => {
      for await (const line of lines(stream)) {
        this.output += `${line}\n`;
        if (this.isReady.test(line)) resolve(true);
      }
    })).then(() => resolve(false));
    this.world.defer(() => (killIfRunning(child), reading));
    return await promise;
  }

  /** Sends a signal, and gives the exit code. */
  async stop(signal: Deno.Signal = "SIGKILL") {
    this.#child!.kill(signal);
    return (await this.#child!.status).code;
  }
}

/** One real nats-server with JetStream, or a cluster. */
export class Nats {
  private constructor(readonly nodes: Service[], readonly urls: string, readonly folder: string) {}

  /** Writes the config that each node reads when it starts. */
  configure(config: string) {
    Deno.writeTextFileSync(`${this.folder}/nats.conf`, `# For a test\n${config}\n`);
  }

  /** The node that leads a stream, if no node has failed yet. */
  leaderOf(stream: string) {
    return this.nodes.find(({ output }) => new RegExp(`new stream leader for '.* > ${stream}'`).test(output))!;
  }

  static async start(world: World, size = 1, config = "") {
    const folder = Deno.makeTempDirSync({ dir: world.dir, prefix: "nats-" });
    const ports = Array.from({ length: size }, () => [freePort(), freePort()]);
    const routes = ports.map(([, port]) => `nats://127.0.0.1:${port}`).join();
    const nodes = ports.map(([port, route], at) =>
      new Service(world, [
        ...[
          toolPath("nats-server"),
          "-c",
          `${folder}/nats.conf`,
          "-js",
          "-a",
          "127.0.0.1",
          "-p",
          `${port}`,
          "-n",
          `n${at}`,
          "-sd",
          `${folder}/${at}`,
        ],
        ...size > 1 ? ["--cluster_name", "c", "--cluster", `nats://127.0.0.1:${route}`, "--routes", routes] : [],
      ], /Server is ready/)
    );
    const nats = new Nats(nodes, ports.map(([port]) => `nats://127.0.0.1:${port}`).join(), folder);
    nats.configure(config);
    for (const node of nodes) if (!await node.start()) throw new Error(node.output);
    if (size > 1) await until("a leader", () => nodes.some(({ output }) => /metadata leader/.test(output)));
    return nats;
  }
}

/** Real nginx before a relay, with its default limits unless `settings` say otherwise. */
export async function startNginx(world: World, relay: { url: string; token?: string }, settings = "") {
  const folder = Deno.makeTempDirSync({ dir: world.dir, prefix: "nginx-" }), listen = `127.0.0.1:${freePort()}`;
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`);
  Deno.writeTextFileSync(
    `${folder}/nginx.conf`,
    `daemon off; master_process off; user root; pid nginx.pid; error_log stderr notice; events {}
    http { access_log off; ${temporary.join(" ")}
      server { listen ${listen}; ${settings}
        location / {
          proxy_pass ${relay.url};
          proxy_http_version 1.1;
          proxy_set_header Upgrade $http_upgrade;
          proxy_set_header Connection $http_connection;
          proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
    } } }`,
  );
  const nginx = new Service(
    world,
    [toolPath("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"],
    /event method/,
  );
  if (!await nginx.start()) throw new Error(nginx.output);
  return { url: `http://${listen}`, token: relay.token };
}

/** A real forward proxy, tinyproxy, with some lines of settings. */
export async function startForwardProxy(world: World, settings: string) {
  const config = Deno.makeTempFileSync({ dir: world.dir }), port = freePort();
  Deno.writeTextFileSync(config, `Port ${port}\nListen 127.0.0.1\nTimeout 600\nLogLevel Info\n${settings}\n`);
  const proxy = new Service(world, [toolPath("tinyproxy"), "-d", "-c", config], /Accepting connections/);
  if (!await proxy.start()) throw new Error(proxy.output);
  return { url: `http://127.0.0.1:${port}`, log: () => proxy.output };
}

export interface RelayOptions {
  storage?: typeof STORAGES[number];
  /** A NATS that other gateways use too. */
  nats?: Pick<Nats, "urls" | "folder">;
  /** Another build of c2c. */
  program?: string;
  token?: string;
  flags?: string[];
  host?: string;
  /** The words that put it in another network namespace. */
  prefix?: string[];
}

/** A gateway run by `c2c relay serve`. */
export class Relay extends Service {
  private constructor(
    world: World,
    command: string[],
    readonly url: string,
    readonly folder: string,
    readonly token?: string,
  ) {
    super(world, command, /relay serving on/);
  }

  static async start(
    world: World,
    { storage, token, flags = [], host = "127.0.0.1", prefix = [], program = C2C, ...options }: RelayOptions = {},
  ) {
    const nats = options.nats ?? (storage === "nats" ? await Nats.start(world) : undefined);
    const folder = nats?.folder ?? Deno.makeTempDirSync({ dir: world.dir, prefix: "relay-" });
    const listen = `${host}:${freePort()}`;
    const command = [
      ...[...prefix, program, "relay", "serve", "--listen", listen, ...token ? ["--token", token] : [], ...flags],
      ...nats ? ["--storage", "nats", "--nats-url", nats.urls] : ["--persist-dir", folder],
    ];
    const relay = new Relay(
      world,
      command,
      `http${flags.includes("--tls-cert") ? "s" : ""}://${listen}`,
      folder,
      token,
    );
    await relay.start();
    return relay;
  }

  override async start() {
    // A cluster that is choosing a leader turns a gateway away, as it would under a service manager.
    const mayRetry = this.command.some((word) => word.includes(",nats://"));
    return await until("the relay to start", async () => {
      if (await super.start()) return true;
      if (!mayRetry) throw new Error(this.output);
    }) as boolean;
  }

  /** How many sealed packets this gateway has stored. */
  async sealedCount() {
    const metrics = await (await fetch(`${this.url}/metrics`)).text();
    return Number(/kind="sealed"\} (\d+)/.exec(metrics)?.[1] ?? 0);
  }

  /** Everything in its files and its log, as bytes read as text. */
  traces(): string {
    return [this.output, ...filesUnder(this.folder).map(([, bytes]) => new TextDecoder("latin1").decode(bytes))].join(
      "\n",
    );
  }
}

/** Another machine: a HOME of its own, in which a person runs c2c. */
export class Machine extends Caller {
  readonly world = new World();

  constructor(parent: World, readonly name: string) {
    super();
    parent.defer(() => this.world[Symbol.asyncDispose]());
  }

  /** A machine with a relay in its settings. */
  static async on(parent: World, relay: { url: string; token?: string }, name: string) {
    const machine = new Machine(parent, name);
    await machine.ok(["relay", "setup", "--url", relay.url, ...relay.token ? ["--token", relay.token] : []]);
    return machine;
  }

  override c2c(args: string[], options?: RunOptions) {
    return this.world.c2c(args, options);
  }

  /** Gives it a host id of its own, which comes first from what `cat` reads in /sys. */
  takeHostIdFrom(productUuid: string) {
    const bin = Deno.makeTempDirSync({ dir: this.world.dir });
    Deno.writeTextFileSync(`${bin}/cat`, `#!/bin/sh\necho ${productUuid}\n`, { mode: 0o755 });
    this.world.env.PATH = `${bin}:${this.world.env.PATH}`;
  }

  /** Pairs the two, and waits until each has heard from the other. */
  async pairWith(other: Machine) {
    const { code } = await this.json(["relay", "pair", "--name", this.name]);
    await other.ok(["relay", "pair", code, "--name", other.name]);
    await this.untilOnline(other);
  }

  untilOnline({ name }: Machine) {
    return until(
      `${name} to be online`,
      async () =>
        (await this.json(["relay", "machines"])).some((row: { name: string; online: boolean }) =>
          row.name === name && row.online
        ),
    );
  }

  /** What `doctor --relay` says last, which is about the last machine or the first fault. */
  async diagnosis(): Promise<Json> {
    return JSON.parse((await this.c2c(["doctor", "--relay", "--json"])).stdout).findings.at(-1);
  }

  untilAllStored() {
    return until(
      `the outbox of ${this.name} to empty`,
      async () => (await this.json(["relay", "machines"])).every(({ waiting }: Json) => waiting === 0),
    );
  }

  connectors() {
    return processesOf(this.world).filter(({ command }) => command.includes("relay connect --foreground"));
  }

  killConnector() {
    return until("the connector to end", () => killAll(this.connectors()));
  }
}

/** Two paired machines, `laptop` and `server`. */
export async function pairedMachines(world: World, relay: { url: string; token?: string }) {
  const [laptop, server] = await Promise.all([Machine.on(world, relay, "laptop"), Machine.on(world, relay, "server")]);
  await laptop.pairWith(server);
  return { laptop, server };
}

/** Takes a reader's mail until `count` messages have come, and gives their bodies. */
export async function collect(reader: Caller, count: number) {
  const bodies: string[] = [];
  await until(`${count} message(s)`, async () => {
    for (const { message_id } of await reader.json(["poll-inbox"])) {
      bodies.push((await reader.json(["read", message_id])).content);
    }
    return bodies.length >= count;
  });
  return bodies;
}
