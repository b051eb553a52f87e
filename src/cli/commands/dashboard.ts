import { serveDashboard } from "../../dashboard/server.ts";
import { speaksForUser } from "../../identity/caller.ts";
import { remoteSource } from "../../operations/dashboard/remote_source.ts";
import { localSource } from "../../operations/dashboard/source.ts";
import { narrowToRelay } from "../../operations/relay/access.ts";
import { revokePermissions } from "../../platform/sandbox.ts";
import { removalSignal } from "../../platform/upgrade.ts";
import { UsageError } from "../../util/errors.ts";
import { quoted } from "../../util/names.ts";
import { BROKER_ROOT_FLAG, command } from "../command.ts";
import { note } from "../streams.ts";

const dashboard = command({
  summary: "Serve a live page of every agent on this machine: who works, who is stuck, who owes what",
  flags: {
    port: { value: "PORT", help: "Listen on this port of 127.0.0.1, not on any free one" },
    remote: { value: "HOST", help: "Show this paired machine, read-only, once it has granted that" },
    ...BROKER_ROOT_FLAG,
  },
  examples: ["c2c dashboard", "c2c dashboard --port 8377", "c2c dashboard --remote server"],
  access: ({ remote }) => remote === undefined ? "receiver" : "open",
  async run({ call, flags, reply }) {
    const port = parsePort(flags.port ?? "0");
    if (flags.remote !== undefined) narrowToRelay(call);
    // This is settled now, since whoever started the page may have ended by the time that it is used.
    const isUsers = flags.remote === undefined && speaksForUser(call);
    const source = flags.remote === undefined
      ? localSource(call.fork({ speaksForUser: isUsers }))
      : await remoteSource(call, flags.remote);
    await source.answer({ name: "revision", input: {} }); // Errors show here, and not as an empty page.
    const { finished, ...address } = await serveDashboard(source, { port, warn: note });
    if (source.remote) revokePermissions("programs");
    reply(address, ({ url }) => url);
    if (!flags.json) note("Open that link in a browser. Whoever has it can read all mail. Ctrl-C ends it.");
    if (!flags.json && !isUsers && !source.remote) {
      note("What is sent from it counts as ordinary mail. For your own word, start it at a terminal of your own.");
    }
    await Promise.race([finished, new Promise((resolve) => removalSignal().addEventListener("abort", resolve))]);
  },
});

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new UsageError(`Cannot use ${quoted(text)} as a port: give a number up to 65535`);
}

export default { dashboard };
