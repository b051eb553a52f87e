import { join } from "node:path";
import type { Contender, Send } from "./contender.ts";
import { PEERS_FOLDER } from "./packages.ts";
import { SESSION, type Site } from "./site.ts";

// Its default port, which is free in a new network namespace.
const DAEMON = "http://127.0.0.1:8377";

/** Repowire after `repowire setup`, with its daemon in tmux in place of a system service. */
export async function repowire(site: Site): Promise<Contender> {
  const { world, tmux } = site;
  site.addToPath("repowire", join(PEERS_FOLDER, "bin/repowire"));
  await site.run(["repowire", "setup", "--non-interactive", "--no-service", "--no-update-checks"]);
  Deno.symlinkSync(join(PEERS_FOLDER, "node_modules"), join(world.home, "node_modules"));
  const daemon = await tmux.open(["repowire", "serve"]);
  await daemon.waitFor("Uvicorn running");

  async function roster(): ReturnType<Contender["roster"]> {
    const { peers }: { peers: { peer_id: string; status: string }[] } = await (await fetch(`${DAEMON}/peers`)).json();
    return peers.map(({ peer_id, status }) => ({ name: peer_id, isIdle: status === "online" }));
  }
  await site.run(["repowire", "peer", "register", "bob", "--circle", SESSION], { cwd: await world.repo("bob") });
  const bystander = (await roster()).at(-1)!.name;
  const env = { REPOWIRE_BACKEND: "claude-code" };
  const server = await site.mcp(["repowire", "mcp"], { cwd: await world.repo("ann"), env });
  await server.call("whoami", {});
  const send: Send = (to, body) => server.call("notify_peer", { peer_name: to, message: body });
  return {
    title: "Repowire",
    site,
    // Its plugin calls OpenCode's server, which listens only if given a port.
    commandFor: (client) => client === "opencode" ? [client, "--port", "4096"] : [client],
    send,
    obstacles: { opencode: "its plugin puts mail in the input box, and does not submit it" },
    sendBy: { command: "its one command waits for the answer", MCP: send },
    bystander,
    roster,
    toolHook: "it installs no such hook",
    owns: ({ pid, command }) => pid !== server.pid && /^\S*\/python\S* .*repowire/.test(command),
  };
}
