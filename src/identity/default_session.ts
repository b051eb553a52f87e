import type { Broker } from "../broker/brokers.ts";
import type { Peer } from "../broker/peers.ts";
import { forEachRow, text } from "../broker/upstream/rows.ts";
import { writeDurably } from "../files.ts";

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
