import { join } from "node:path";
import { Peer } from "../../../test/support/peer.ts";
import { C2C } from "../../../test/support/world.ts";
import { type Contender, type Send, toolPayload } from "./contender.ts";
import { CLIENTS, type Site } from "./site.ts";

/** c2c after `c2c install`, with its defaults. */
export async function c2c(site: Site, clients: string[] = Object.keys(CLIENTS)): Promise<Contender> {
  const { world, project: cwd } = site;
  const ann = await Peer.register(world, "ann", { cwd });
  await Peer.register(world, "bob", { cwd });
  for (const client of clients) await ann.ok(["install", client]);
  const server = await site.mcp([C2C, "mcp"], { cwd, env: ann.env });
  const send: Send = (to, body) => site.run([C2C, "send", to, body], { env: ann.env });
  return {
    title: "c2c",
    site,
    commandFor: (client) => [client],
    send,
    async namedSender(): Promise<Send> {
      const peer = new Peer(world, { cwd, env: { C2C_MCP_CLIENT_TYPE: "claude" } });
      await peer.ok(["register"]);
      return (to, body) => peer.send(to, body);
    },
    sendBy: { command: send, MCP: (to, body) => server.call("send", { to_alias: to, content: body }) },
    bystander: "bob",
    roster: async () =>
      (await ann.json(["list"]) as { alias: string; activity?: string }[])
        .map(({ alias, activity }) => ({ name: alias, isIdle: activity === "idle" })),
    toolHook({ id, pid }) {
      const { hooks } = JSON.parse(Deno.readTextFileSync(join(world.home, ".claude/settings.json")));
      return {
        command: ["/bin/sh", "-c", hooks.PostToolBatch[0].hooks[0].command],
        env: { CLAUDE_CODE_SESSION_ID: id, CLAUDE_PID: `${pid}` },
        stdin: toolPayload(site, { id, event: "PostToolBatch" }),
      };
    },
    owns: ({ pid, command }) => pid !== server.pid && /^\S*\b(deno|c2c|sh) /.test(command),
  };
}
