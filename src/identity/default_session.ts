import type { Env } from "../platform/env.ts";
import { writeDurably } from "../platform/files.ts";
import { forEachRow, text } from "../platform/rows.ts";
import type { Broker } from "../store/brokers.ts";
import type { Peer } from "../store/peers.ts";

/** The session that `c2c init` made for a shell that had none. */
export function readDefaultSession(broker: Broker, warn: (text: string) => void): string | undefined {
  let sessionId: string | undefined;
  forEachRow(`${broker.root}/default-session.json`, (row) => Boolean(sessionId = text(row, "session_id")), warn);
  return sessionId;
}

/** Lets later commands from shells without a session act as this peer. */
export function writeDefaultSession(peer: Peer): void {
  const record = {
    session_id: peer.sessionId,
    alias: peer.alias,
    client: peer.client,
    created_at: new Date().toISOString(),
  };
  writeDurably(`${peer.brokerRoot}/default-session.json`, new TextEncoder().encode(`${JSON.stringify(record)}\n`));
}

/** Where upstream lets a user name the alias that `monitor` follows. */
export function defaultAliasFile({ env }: { env: Env }): string {
  return `${env("HOME") ?? ""}/.config/c2c/default-alias`;
}
