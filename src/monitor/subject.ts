import { survey } from "../delivery/status/survey.ts";
import { findCaller } from "../identity/caller.ts";
import type { Context } from "../identity/context.ts";
import { defaultAliasFile } from "../identity/default_session.ts";
import { readText } from "../platform/files.ts";
import { brokerById } from "../store/brokers.ts";
import { aliasOwner, HUMAN, humanPeer, type Peer, peerById, peerBySession, peersNamed } from "../store/peers.ts";
import { UserError } from "../util/errors.ts";
import { parseSessionId } from "../util/names.ts";

/** Whose mail a monitor follows. It need not be registered yet. */
export interface Subject {
  name?: string;
  /** Where the name came from, such as `flag`, `env` or `session`. */
  source: string;
  /** The peer as it stands now. */
  find(): Peer | undefined;
}

/** Works out whose mail to follow, in upstream's order. */
export function subjectOf(call: Context, { alias, all }: { alias?: string; all: boolean }): Subject {
  const { store, broker, env } = call;
  const known = (source: string, { id, alias }: Peer): Subject => (
    { name: alias, source, find: () => peerById(store, id, broker.root) }
  );
  const named = (source: string, name: string): Subject => {
    if (name === HUMAN) return known(source, humanPeer(store));
    parseSessionId(name);
    let latest: Peer | undefined;
    const anywhere = (): Peer | undefined => {
      const matches = peersNamed(store, name);
      return matches.every(({ id }) => id === matches[0]!.id) ? matches[0] : undefined;
    };
    // One of upstream's plugins gives a session id here. A peer that has renamed itself is still followed.
    const find = (): Peer | undefined =>
      latest = aliasOwner(store, brokerById(store, broker.id).id, name) ??
        (latest && peerById(store, latest.id, broker.root)) ??
        peerBySession(store, name, broker.root) ?? anywhere();
    return { name, source, find };
  };

  if (alias !== undefined) return named("flag", alias);
  const caller = findCaller(call);
  const wanted = env("C2C_MCP_AUTO_REGISTER_ALIAS");
  // After a rename the variable is stale, and the session's own registration is the truth.
  if (wanted && (aliasOwner(store, broker.id, wanted) || !caller?.listed)) return named("env", wanted);
  if (caller?.listed) return known("session", caller);
  const usual = readText(defaultAliasFile(call))?.trim();
  if (usual) return named("default-alias", usual);
  const { sessionId } = call;
  if (sessionId) return named("session-id", sessionId);
  const running = survey(call, "unended", broker).filter(({ state }) => state === "alive");
  if (running.length === 1) return known("only-live-peer", running[0]!.peer);
  if (all) return { source: "none", find: () => undefined };
  const candidates = running.map(({ peer }) => peer.alias).join(", ") || "nobody";
  throw new UserError(`Cannot tell whose mail to follow: give --alias or --all. Running here: ${candidates}`);
}
