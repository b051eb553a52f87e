import { join } from "node:path";
import { processesOf } from "../../../test/support/processes.ts";
import { type Contender, type Send, toolPayload } from "./contender.ts";
import { PEERS_FOLDER } from "./packages.ts";
import type { Site } from "./site.ts";

/** hcom with its defaults. It installs nothing: `hcom CLIENT` gives each run its hooks. Its relay is off until set up. */
export async function hcom(site: Site): Promise<Contender> {
  site.addToPath("hcom", join(PEERS_FOLDER, "bin/hcom"));
  // It has no switch for its update check. This is the note that it checked today, and found nothing.
  const flags = join(site.world.home, ".hcom/.tmp/flags");
  Deno.mkdirSync(flags, { recursive: true });
  Deno.writeTextFileSync(join(flags, "update_check"), "");

  const roster: Contender["roster"] = async () =>
    (JSON.parse(await site.run(["hcom", "list", "--json"])) as { name: string; status: string }[])
      .map(({ name, status }) => ({ name, isIdle: status === "listening" }));
  const send: Send = (to, body) => site.run(["hcom", "send", "--from", "ann", `@${to}`, "--", body]);
  await site.run(["hcom", "start"]);
  const bystander = (await roster())[0]!.name;
  return {
    title: "hcom",
    site,
    commandFor: (client) => ["hcom", client],
    send,
    namedSender: () =>
      Promise.resolve((to, body) => site.run(["hcom", "send", "--name", bystander, `@${to}`, "--", body])),
    sendBy: { command: send, MCP: "it has no MCP server" },
    bystander,
    roster,
    toolHook({ id }) {
      const file = processesOf(site.world).map(({ command }) => /--settings (\S+)/.exec(command)?.[1]).find(Boolean);
      const { env, hooks } = JSON.parse(Deno.readTextFileSync(file!));
      const { command, args } = hooks.PostToolUse[0].hooks[0];
      return { command: [command, ...args], env, stdin: toolPayload(site, { id, event: "PostToolUse" }) };
    },
    owns: ({ command }) => /^\S*\bhcom |^\S*\bbash \S*\/\.hcom\//.test(command),
  };
}
