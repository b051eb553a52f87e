import { isOn } from "../platform/env.ts";
import { HUMAN, humanPeer, listedPeers, type Peer, peerById, registrationsOf } from "../store/peers.ts";
import { UserError } from "../util/errors.ts";
import { parseAlias, sameAlias } from "../util/names.ts";
import { findAgentProcess, nearestClient } from "./agent_process.ts";
import { clientOfAlias } from "./aliases.ts";
import type { Context } from "./context.ts";
import { register, type Registration } from "./registration.ts";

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
  const aliases = listedPeers(context.store, context.broker.id).slice(-10).map(({ alias }) => alias);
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

/** Lists the calling session in the broker of this call, finding out its client and its process. */
export function registerCaller(context: Context, request: Partial<Registration> = {}): Peer {
  const { env } = context;
  const sessionId = request.sessionId ?? requireSessionId(context);
  const fromEnv = request.alias === undefined && env("C2C_MCP_AUTO_REGISTER_ALIAS");
  const alias = fromEnv || request.alias;
  const generated = request.generated ?? (Boolean(fromEnv) && isOn(env("C2C_MCP_AUTO_REGISTER_ALIAS_FROM_AUTO_GEN")));
  // A shell's variables may be inherited from an outer agent, so they count most when the session id is theirs too.
  const { shellClient } = context;
  const client = request.client ?? env("C2C_MCP_CLIENT_TYPE")?.toLowerCase() ?? (
    (shellClient?.sessionId(context) === sessionId ? shellClient : undefined) ??
      context.client(context.peer(sessionId)?.client) ?? clientOfAlias(context, alias ?? "") ??
      (env("C2C_MCP_CLIENT_PID") ? undefined : nearestClient(context)) ?? shellClient
  )?.name;
  const process = request.process ?? findAgentProcess(context, context.client(client));
  return register(context, context.broker, { ...request, sessionId, alias, generated, client, process });
}

/** Who a message is from: the caller, registered on the spot if need be. `claimed` must be its own alias. */
export function requireSender(context: Context, claimed?: string): Peer {
  let peer = findCaller(context);
  const mayImpersonate = isOn(context.env("C2C_COORDINATOR"));
  if (claimed && mayImpersonate && !sameAlias(parseAlias(claimed), peer?.alias ?? "")) {
    return impersonate(context, claimed, peer);
  }
  if (!peer?.listed && !claimed) {
    const sessionId = requireSessionId(context);
    if (isOn(context.env("C2C_NO_AUTO_REGISTER"))) return requireCaller(context);
    peer = registerCaller(context, { sessionId });
    context.note(`Registered this session as ${peer.alias}`);
  }
  const own = claimed
    ? peer && registrationsOf(context.store, peer.id).find((row) => row.listed && sameAlias(row.alias, claimed))
    : peer;
  if (!own) {
    const actual = peer?.listed ? `this session is "${peer.alias}"` : "this session has no alias";
    throw new UserError(
      `Cannot send as "${parseAlias(claimed!)}": ${actual}. Leave out --from, or run \`c2c register\` first`,
    );
  }
  requireSameClient(context, own);
  return own;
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

function impersonate(context: Context, alias: string, caller: Peer | undefined): Peer {
  const { store, broker } = context;
  const holder = listedPeers(store, broker.id).find((peer) => sameAlias(peer.alias, alias));
  return holder ?? { ...(caller ?? humanPeer(store)), alias };
}
