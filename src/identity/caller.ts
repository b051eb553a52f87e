import { HUMAN, humanPeer, listedPeers, type Peer, peerById } from "../store/peers.ts";
import { UserError } from "../util/errors.ts";
import { clientOfAlias } from "./aliases.ts";
import type { Context } from "./context.ts";

/** The caller's peer, listed or not. At a terminal, a caller without a session is the person. */
export function findCaller(context: Context): Peer | undefined {
  if (context.options.peerId !== undefined) return peerById(context.store, context.options.peerId);
  const { sessionId } = context;
  if (sessionId) return context.peer(sessionId);
  return context.options.atTerminal && !context.shellClient ? humanPeer(context.store) : undefined;
}

/** The caller's session id. */
export function requireSessionId(context: Context): string {
  const { sessionId } = context;
  if (sessionId) return sessionId;
  const aliases = listedPeers(context.store, "recent", context.broker.id).slice(-10).map(({ alias }) => alias);
  throw new UserError(
    "Cannot tell which session is calling: run this inside an agent, set C2C_MCP_SESSION_ID, or run `c2c init`" +
      (aliases.length > 0 ? `. Registered here: ${aliases.join(", ")} (\`c2c sessions\` shows their ids)` : ""),
  );
}

/** The caller, who must be registered. */
export function requireCaller(context: Context): Peer {
  const peer = findCaller(context);
  if (peer?.listed) return peer;
  throw new UserError(`Session ${requireSessionId(context)} has no alias yet: run \`c2c register\` or \`c2c init\``);
}

/** Refuses an identity that belongs to another client than the calling shell's: it was inherited. */
export function requireSameClient(context: Context, peer: Peer): void {
  const shell = context.shellClient;
  const owners = [clientOfAlias(context, peer.alias), context.client(peer.client)];
  const other = owners.find((owner) => owner && owner !== shell && !owner.sharesItsPrefix);
  if (!shell || !other || peer.sessionId === HUMAN) return;
  const error = `"${peer.alias}" belongs to ${other.title}, but this shell is ${shell.title}'s`;
  const fix_steps = ["unset C2C_MCP_SESSION_ID C2C_MCP_CLIENT_PID", "c2c init"];
  throw new UserError(`${error}: its identity was inherited. Run \`${fix_steps.join(" && ")}\``, {
    json: { error, candidate: peer.alias, fix_steps },
  });
}
