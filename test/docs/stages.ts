import { Harness } from "../attach/harness.ts";
import { CHANNEL } from "../mission/stage.ts";
import { CodexRig } from "../rig/codex.ts";
import { Monitor } from "../support/monitor.ts";
import { Peer } from "../support/peer.ts";
import { freePort, Machine, pairedMachines, Relay } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";
import { run, type Shell, type Stage, terminal } from "./examples.ts";

/** These show the output of real clients, which `real_examples.ts` checks. */
export const REAL_CLIENT_PAGES = [
  "docs/guides/two-agents.md",
  "docs/guides/team.md",
  "docs/guides/troubleshooting.md",
] as const;

/** An agent's shell in a repository with a change, among the peers that the examples name. */
async function amongPeers(world: World) {
  const cwd = await world.repo();
  Deno.writeTextFileSync(`${cwd}/notes`, "new");
  await world.git(cwd, "add", "-N", "notes");
  const env = { C2C_MCP_AUTO_REGISTER_ALIAS_FROM_AUTO_GEN: "1" };
  const [me, reviewer] = await Promise.all(
    ["me", "reviewer", "builder", "lead"].map((alias) => Peer.register(world, alias, { cwd })),
  );
  const wren = new Peer(world, { cwd, env: { ...env, C2C_MCP_AUTO_REGISTER_ALIAS: "claude-wren" } });
  await wren.ok(["register"]);
  await Monitor.start(wren, "--wake");
  await reviewer.ok(["rooms", "join", "ops"]);
  await me.ok(["rooms", "join", "ops"]);
  await reviewer.ok(["rooms", "send", "ops", "The flaky login hits a rate limit"]);
  await Promise.all([me.poll(), reviewer.poll()]);
  return { me: { world, env: me.env, cwd }, reviewer: { world, env: reviewer.env, cwd } };
}

const STAGES: Record<string, (world: World) => Promise<Stage>> = {
  async "docs/guides/scripts.md"(world) {
    const cwd = await world.repo(), script = new Peer(world), shell: Shell = { world, cwd };
    const builder = new Harness(world, { cwd }), asBuilder = { world, cwd, env: { C2C_MCP_SESSION_ID: "builder" } };
    await builder.ask("start", { session_id: "builder", alias: "builder" });
    const answer = async () => {
      const { message_id } = await until("the ask", async () => JSON.parse(await run(asBuilder, "c2c asks --json"))[0]);
      await run(asBuilder, `c2c reply ${message_id} 'Yes, the tests pass'`);
    };
    let answered: Promise<void> | undefined;
    return {
      async place(line) {
        await answered;
        const [, session] = /^export C2C_MCP_SESSION_ID=(.*)/.exec(line) ?? [];
        if (session) shell.env = { ...script.env, C2C_MCP_SESSION_ID: session };
        if (line.includes("--wait")) answered = answer();
        if (line.includes("peek-inbox")) await run(asBuilder, "c2c send release 'Please tag 1.4'");
        return [shell, line];
      },
    };
  },
  async "docs/guides/other-machine.md"(world) {
    const [laptop, server] = [new Machine(world, "laptop"), new Machine(world, "server")], port = freePort();
    const [atLaptop, atServer] = [terminal(laptop.world), terminal(server.world)];
    const bob = new Harness(server.world, { client: "pi" });
    await bob.ask("start", { session_id: "bob", alias: "bob" });
    return {
      async place(example) {
        const line = example.replace(/(0\.0\.0\.0|relay\.example\.org):7331/, `127.0.0.1:${port}`);
        if (/^openssl|relay serve/.test(line)) return [{ world }, line.replace(/DNS:\S+/, "IP:127.0.0.1")];
        if (line.includes("setup")) {
          for (const each of [laptop, server]) await run({ world }, `cp token cert.pem '${each.world.home}'`);
          await run(atServer, line);
        }
        if (line.includes("list")) await laptop.untilOnline(server);
        if (line.includes("doctor")) await laptop.untilAllStored();
        return [/--name server|grant laptop/.test(line) ? atServer : atLaptop, line];
      },
      asShown: (printed) =>
        printed.replaceAll(`127.0.0.1:${port}`, /serving/.test(printed) ? "0.0.0.0:7331" : "relay.example.org:7331"),
    };
  },
  async "docs/guides/install.md"(world) {
    const cwd = await world.repo();
    Deno.mkdirSync(`${world.home}/.config/fish/completions`, { recursive: true });
    await Promise.all(["builder", "writer"].map((alias) => Peer.register(world, alias, { cwd })));
    return { place: (line) => [{ world, cwd }, line] };
  },
  async "docs/guides/dashboard.md"(world) {
    const { laptop, server } = await pairedMachines(world, await Relay.start(world)), { me } = await amongPeers(world);
    return { place: (line) => [line.includes("grant") ? server : line.includes("--remote") ? laptop : me, line] };
  },
  async "docs/guides/missions.md"(world) {
    const { url } = await Relay.start(world), cwd = `${world.home}/missions`, shell = { world, cwd };
    let digest = "", route = "";
    return {
      async place(line) {
        if (line.startsWith("mkdir")) return [{ world }, line];
        if (line.startsWith("chmod")) {
          // The sender joins as the receiver has, and the person writes the file that the page shows.
          await run(shell, "c2c mission import --state sender --invitation-file sender.json");
          const { peer } = JSON.parse(await run(shell, `c2c mission accept --state sender --digest ${digest} --json`));
          const expires_at = new Date(Date.now() + 3600_000).toISOString();
          Deno.writeTextFileSync(
            `${cwd}/binding.json`,
            JSON.stringify({ mission_digest: digest, peer, target: CHANNEL, after: "0", expires_at }),
          );
        }
        return [
          shell,
          line.replace("https://relay.example.org", url).replace("sha256:…", digest).replace("ROUTE", route),
        ];
      },
      heard(line, stdout) {
        if (line.includes("inspect")) digest = /sha256:\w+/.exec(stdout)![0];
        if (line.includes("bind ")) route = /[\da-f-]{36}/.exec(stdout)![0];
      },
    };
  },
  async "docs/reference/clients/codex.md"(world) {
    const { env } = new CodexRig(world, { project: await world.repo() });
    return { place: (line) => [{ world, env }, line] };
  },
};

function usualStage(world: World): Stage {
  let me: Shell | undefined;
  return {
    async place(line) {
      // Many pages only set a client up, which needs no peers.
      if (!/^c2c (install|uninstall|doctor)\b/.test(line)) me ??= (await amongPeers(world)).me;
      return [me ?? { world }, line];
    },
  };
}

/** Sets up what a page's examples need. */
export function stageFor(page: string, world: World): Stage | Promise<Stage> {
  if (REAL_CLIENT_PAGES.some((each) => each === page)) return { place: () => undefined };
  return (STAGES[page] ?? usualStage)(world);
}
