import { makePrivateFolder } from "../../../platform/files.ts";
import { keepFiles, revokePermissions } from "../../../platform/sandbox.ts";
import { parseToken } from "../../../relay/config.ts";
import type { RelayStorage } from "../../../relay/storage/storage.ts";
import { BadCombination, UsageError } from "../../../util/errors.ts";
import { quoted } from "../../../util/names.ts";
import { dirname, resolve } from "../../../util/paths.ts";
import { command, type FlagValues, type Invocation } from "../../command.ts";
import { parseCount } from "../../parse.ts";
import { note, print } from "../../streams.ts";
import { fileText, stopSignal, TOKEN_FILE_FLAG, tokenFrom } from "./shared.ts";

const FLAGS = {
  listen: { value: "HOST:PORT", help: "Where to listen (127.0.0.1:7331)" },
  token: { value: "TOKEN", help: "Admit only those who know this; C2C_RELAY_TOKEN does the same" },
  ...TOKEN_FILE_FLAG,
  "tls-cert": { value: "FILE", help: "Serve HTTPS with this certificate chain" },
  "tls-key": { value: "FILE", help: "Its private key" },
  "behind-proxy": { help: "A proxy stands before it: trust its X-Forwarded-For, and take no unsigned request" },
  storage: { value: "sqlite|memory|nats", help: "Where to keep mail (sqlite)" },
  "persist-dir": { value: "DIR", help: "The folder for SQLite's file" },
  "db-path": { value: "FILE", help: "SQLite's file" },
  "nats-url": { value: "URL,URL", help: "The NATS nodes (nats://127.0.0.1:4222); C2C_RELAY_NATS_URL does the same" },
  "nats-replicas": { value: "N", help: "How many nodes hold each write (1; 3 if that many nodes are named)" },
  "nats-creds": { value: "FILE", help: "A NATS credentials file" },
  "rate-limit": { value: "N", help: "Requests a second for each key (2000)" },
} as const;

const serve = command({
  summary: "Run a relay",
  flags: FLAGS,
  examples: [
    "c2c relay serve --listen 0.0.0.0:7331 --token-file token --tls-cert cert.pem --tls-key key.pem",
    "c2c relay serve --behind-proxy --token-file token --storage nats --nats-url nats://a,nats://b,nats://c",
  ],
  access: "open",
  async run({ call, flags }) {
    const address = parseListen(flags.listen ?? "127.0.0.1:7331");
    const given = tokenFrom(flags) ?? call.env("C2C_RELAY_TOKEN");
    const token = given === undefined ? undefined : parseToken(given);
    if (token === "") throw new BadCombination("The token is empty: give one, or leave --token out");
    const requestsPerSecond = parseCount("--rate-limit", flags["rate-limit"]) ?? 2000;
    if (requestsPerSecond === 0) {
      throw new BadCombination("A --rate-limit of 0 would refuse everything: give 1 or more");
    }
    const tls = tlsFrom(flags), stopping = stopSignal();
    const { serveRelay } = await import("../../../relay/server/serve.ts");
    const { missionRoutes } = await import("../../../mission/server/routes.ts");
    await using storage = await openStorage({ call, flags });
    revokePermissions("programs");
    await serveRelay(storage, {
      ...{ ...address, token, tls, requestsPerSecond, stopping, behindProxy: flags["behind-proxy"] },
      moreRoutes: missionRoutes(),
      log: note,
      onListen: (url) =>
        print(flags.json ? JSON.stringify({ ok: true, url }) : `c2c relay serving on ${url} (${storage.kind})`),
    });
  },
});

function parseListen(text: string): { hostname: string; port: number } {
  const [, name, bracketed, port] = /^(?:([^\s:[\]]+)|\[([\da-f:.]+)\]):(\d{1,5})$/i.exec(text) ?? [];
  if (Number(port) <= 65535) return { hostname: (name ?? bracketed)!, port: Number(port) };
  throw new UsageError(`Cannot listen on ${quoted(text)}: give HOST:PORT, such as 0.0.0.0:7331`);
}

function tlsFrom(
  { "tls-cert": cert, "tls-key": key }: FlagValues<typeof FLAGS>,
): { cert: string; key: string } | undefined {
  if (cert === undefined && key === undefined) return undefined;
  if (cert === undefined || key === undefined) throw new BadCombination("Give both --tls-cert and --tls-key");
  return { cert: fileText("--tls-cert", cert), key: fileText("--tls-key", key) };
}

async function openStorage({ call, flags }: Pick<Invocation<typeof FLAGS>, "call" | "flags">): Promise<RelayStorage> {
  const { storage: kind = flags["nats-url"] ? "nats" : "sqlite" } = flags;
  if (kind === "nats") {
    const urls = (flags["nats-url"] ?? call.env("C2C_RELAY_NATS_URL") ?? "nats://127.0.0.1:4222").split(",");
    const replicas = parseCount("--nats-replicas", flags["nats-replicas"]) ?? (urls.length >= 3 ? 3 : 1);
    const credentials = flags["nats-creds"] && fileText("--nats-creds", flags["nats-creds"]);
    keepFiles({ write: [] });
    return await (await import("../../../relay/storage/nats.ts")).NatsStorage.open({ urls, replicas, credentials });
  }
  if (kind !== "sqlite" && kind !== "memory") {
    throw new UsageError(`There is no storage ${quoted(kind)}: give sqlite, memory or nats`);
  }
  const folder = flags["persist-dir"] ?? `${call.roots.stateHome}/relay-server`;
  const path = kind === "sqlite" ? resolve(call.cwd, flags["db-path"] ?? `${folder}/relay.db`) : undefined;
  if (path) makePrivateFolder(dirname(path));
  keepFiles({ write: path ? [dirname(path)] : [] });
  return new (await import("../../../relay/storage/sqlite.ts")).SqliteStorage(path);
}

export default { "relay serve": serve };
