import type { Call } from "../../../operations/operation.ts";
import { clientFor, narrowToRelay } from "../../../operations/relay/access.ts";
import { makePrivateFolder } from "../../../platform/files.ts";
import { revokePermissions } from "../../../platform/sandbox.ts";
import { removalSignal } from "../../../platform/upgrade.ts";
import {
  askSubscribeDaemon,
  type DaemonRequest,
  runSubscribeDaemon,
  usualDaemonSocket,
} from "../../../relay/compat/subscribe_daemon.ts";
import { subscribe as follow } from "../../../relay/compat/subscription.ts";
import { relayFiles } from "../../../relay/files.ts";
import { requireIdentity } from "../../../relay/identity.ts";
import { dirname, resolve } from "../../../util/paths.ts";
import { type Command, command } from "../../command.ts";
import { note, printJson } from "../../streams.ts";
import { ALIAS_FLAG, aliasFrom } from "./aliases.ts";
import { RELAY_FLAGS, relayFrom, stopSignal } from "./shared.ts";

const SOCKET_FLAG = { socket: { value: "FILE", help: "The daemon's socket (~/.c2c/relay-subscribe.sock)" } } as const;

const subscribe = command({
  summary: "Print a JSON line for each message that an alias gets, and leave the mail on the relay",
  flags: { ...RELAY_FLAGS, ...ALIAS_FLAG },
  access: "open",
  async run({ call, flags }) {
    narrowToRelay(call);
    revokePermissions("programs");
    const alias = aliasFrom(flags), client = await clientFor(call, relayFrom(flags));
    for await (const event of follow(client, { alias, signal: stopOrRemoval() })) {
      if (event.type === "push") printJson(event.push);
      else if (event.type === "connected") note(`subscribed as ${alias}`);
      else if ([400, 401, 403].includes(event.error.failure.status ?? 0)) throw event.error;
      else note(`warning: ${event.error.message}`);
    }
  },
});

const start = command({
  summary: "Hold many aliases' subscriptions, for plugins that connect to its socket",
  flags: { ...RELAY_FLAGS, ...SOCKET_FLAG },
  access: "open",
  async run({ call, flags }) {
    const path = socketPath(call, flags);
    requireIdentity(relayFiles(call).identity);
    const client = await clientFor(call, relayFrom(flags));
    makePrivateFolder(dirname(path));
    narrowToRelay(call, [dirname(path)]);
    revokePermissions("programs");
    if (!await runSubscribeDaemon(client, { path, stopping: stopOrRemoval() })) note(`A daemon already serves ${path}`);
  },
});

function request(summary: string, make: (flags: { alias?: string }) => DaemonRequest): Command {
  return command({
    summary,
    flags: { ...SOCKET_FLAG, ...ALIAS_FLAG },
    access: "open",
    async run({ call, flags }) {
      revokePermissions("programs");
      const reply = await askSubscribeDaemon(socketPath(call, flags), make(flags));
      printJson(reply);
      return reply.ok ? 0 : 1;
    },
  });
}

function stopOrRemoval(): AbortSignal {
  return AbortSignal.any([stopSignal(), removalSignal()]);
}

function socketPath({ cwd, env }: Call, { socket }: { socket?: string }): string {
  return resolve(cwd, socket ?? usualDaemonSocket(env));
}

export default {
  "relay subscribe": subscribe,
  "relay subscribe-daemon": start,
  "relay subscribe-daemon start": start,
  "relay subscribe-daemon register": request(
    "Subscribe an alias, for as long as this connection lasts",
    (flags) => ({ cmd: "register", alias: aliasFrom(flags), id: "cli" }),
  ),
  "relay subscribe-daemon deregister": request(
    "End a subscription of this connection",
    (flags) => ({ cmd: "deregister", alias: aliasFrom(flags), id: "cli" }),
  ),
  "relay subscribe-daemon list": request("Show the daemon's subscriptions", () => ({ cmd: "list", all: true })),
  "relay subscribe-daemon shutdown": request("Stop the daemon", () => ({ cmd: "shutdown" })),
};
