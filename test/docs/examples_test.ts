// Takes about 30 s on 0.9 cores.
import assert from "node:assert/strict";
import { allCommands } from "../../src/cli/help.ts";
import { COMMAND_FILES } from "../../src/cli/table.ts";
import { Harness } from "../attach/harness.ts";
import { CHANNEL } from "../mission/stage.ts";
import { CodexRig } from "../rig/codex.ts";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { lines } from "../support/lines.ts";
import { Monitor } from "../support/monitor.ts";
import { Peer } from "../support/peer.ts";
import { freePort, Machine, pairedMachines, Relay } from "../support/relay.ts";
import type { World } from "../support/world.ts";
import { examplesIn, PAGES } from "./manual.ts";

/** These need a real client at a terminal, or build c2c. The tests of their own subject run them. */
const RUN_ELSEWHERE =
  /^(npx |deno task |claude\b|tmux |c2c (start|new|resume|stop|restart|spawn|ping|approval-reply|team (init|up|merge)|mission (watch|resolve))\b)/;

/** These go on until they are stopped, so the first line that they print is enough. */
const ENDLESS = /^c2c (dashboard|log --follow|relay serve)/;

/** Where a page's examples run. `place` gives the shell for a line, and the line with its placeholders filled in. */
interface Stage {
  place(line: string): Promise<[Shell, string]> | [Shell, string];
  /** Hears what each line printed. */
  heard?(line: string, stdout: string): void;
}

interface Shell {
  world: World;
  env?: Record<string, string>;
  cwd?: string;
}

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
  async "docs/getting-started.md"(world) {
    const { me } = await amongPeers(world), { pid } = new Peer(world);
    const functions = examplesIn("docs/getting-started.md").filter((line) => line.includes("() {")).join("\n");
    const byHand = { world, env: { C2C_MCP_CLIENT_PID: `${pid}` } };
    return { place: (line) => [/ann|bob|install|doctor/.test(line) ? byHand : me, `${functions}\n${line}`] };
  },
  async "docs/coordination.md"(world) {
    const { me, reviewer } = await amongPeers(world);
    let id = "";
    return {
      place: (line) => line.includes("c2c reply") ? [reviewer, line.replace("5f3a", id)] : [me, line],
      heard: (_, stdout) => void (id = /[\da-f]{8}/.exec(stdout)?.[0] ?? ""),
    };
  },
  async "docs/todos.md"(world) {
    const { me, reviewer } = await amongPeers(world);
    let id = "";
    return {
      place: (line) => [/todo (take|done)/.test(line) ? reviewer : me, line.replace("5f3a", id)],
      heard: (_, stdout) => void (id ||= /[\da-f]{8}/.exec(stdout)![0]),
    };
  },
  async "docs/guides/dashboard.md"(world) {
    const { laptop, server } = await pairedMachines(world, await Relay.start(world)), { me } = await amongPeers(world);
    return { place: (line) => [line.includes("grant") ? server : line.includes("--remote") ? laptop : me, line] };
  },
  async "docs/relay.md"(world) {
    const [laptop, server] = [new Machine(world, "laptop"), new Machine(world, "server")], port = freePort();
    const certify =
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=relay -keyout key.pem -out cert.pem " +
      "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert.equal((await world.run(certify.split(" "))).code, 0);
    for (const each of [world, laptop.world, server.world]) {
      Deno.writeTextFileSync(`${each.home}/token`, "t0ken\n");
      each.env.C2C_RELAY_CA_BUNDLE = `${world.home}/cert.pem`;
    }
    const ann = await Peer.register(laptop.world, "ann");
    await Harness.start(server.world, "bob");
    let code = "";
    return {
      async place(example) {
        const line = example.replace(/(0\.0\.0\.0|relay\.example\.org):7331/, `127.0.0.1:${port}`).replace(
          /(\w{5}-){3}\w{5}/,
          code,
        );
        if (line.includes("setup")) await run(server, line);
        return [
          line.includes("serve ")
            ? { world }
            : line.includes("--name server")
            ? server
            : { world: laptop.world, env: ann.env },
          line,
        ];
      },
      heard: (_, stdout) => void (code = /(\w{5}-){3}\w{5}/.exec(stdout)?.[0] ?? ""),
    };
  },
  async "docs/missions.md"(world) {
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
  async "docs/clients/codex.md"(world) {
    const { env } = new CodexRig(world, { project: await world.repo() });
    return { place: (line) => [{ world, env }, line] };
  },
};

function usualStage(world: World): Stage {
  let me: Shell | undefined;
  Deno.mkdirSync(`${world.home}/.config/fish/completions`, { recursive: true });
  return {
    async place(line) {
      // Many pages only set a client up, which needs no peers.
      if (!/^c2c (install|uninstall|doctor)\b/.test(line)) me ??= (await amongPeers(world)).me;
      // With no terminal to answer at, the question is answered ahead.
      return [me ?? { world }, line.replace(/^c2c install$/, "$& --yes")];
    },
  };
}

async function run({ world, env, cwd }: Shell, line: string): Promise<string> {
  if (ENDLESS.test(line)) {
    const { stdout, stderr } = world.spawn(["sh", "-c", `exec ${line}`], { env, cwd });
    const { value } = await lines(stdout).next();
    return value ?? assert.fail(`${line}: ${await new Response(stderr).text()}`);
  }
  const { code, stdout, stderr } = await world.run(["sh", "-c", line], { env, cwd });
  assert.equal(code, 0, `${line}: ${stderr}${stdout}`);
  return stdout;
}

/** The same command line, asking only for help, which still refuses an unknown command or option. */
function onlyParsed(line: string) {
  return line.replace(/ -- .*|$/, " --help");
}

for (const page of PAGES.keys()) {
  if (!examplesIn(page).some((line) => line.includes("c2c "))) continue;
  scenario(`the examples in ${page} work`, async (world) => {
    const stage = await (STAGES[page] ?? usualStage)(world);
    for (const example of examplesIn(page)) {
      if (RUN_ELSEWHERE.test(example)) {
        if (example.startsWith("c2c ")) await run({ world }, onlyParsed(example));
        continue;
      }
      const [shell, line] = await stage.place(example);
      const stdout = await run(shell, line);
      stage.heard?.(line, stdout);
    }
  }, needs("git", "ps", "openssl", "tmux", ...page.endsWith("/codex.md") ? ["codex", "node"] as const : []));
}

scenario("every example in --help parses", async (world) => {
  const examples = Object.values(await allCommands({ files: COMMAND_FILES })).flatMap(({ examples = [] }) => examples);
  const simple = examples.filter((line) => /^c2c [^|>$&]*$/.test(line));
  assert.ok(simple.length > 40);
  for (const line of simple) await run({ world }, onlyParsed(line));
});
