import { resolve } from "../util/paths.ts";
import { type BrokerKind, ensureBroker } from "./brokers.ts";
import { now, type Parameter, type SqlBool, type Store } from "./store.ts";
import { type Turn, type TurnColumns, turnFrom } from "./turn_states.ts";

/** The alias of the person's one inbox. */
export const HUMAN = "human";

/** The ways in which a receiver can wake a session. Those that start with `awaiting` cannot be used yet. */
export type WakeRoute =
  | "hook"
  | "plugin"
  | "pane"
  | "command"
  | "daemon_queue"
  | "polled_queue"
  | "server_queue"
  | "server"
  | "leader"
  | "agentapi"
  | "awaiting_prompt"
  | "awaiting_token";

/**
 * An agent and its present session, whichever brokers it is in. When another session continues the agent, all that is
 * the agent's passes to that session's record.
 */
export interface PeerRecord {
  id: number;
  sessionId: string;
  /** The client's own id for the session, if its hooks or plugin have reported in. */
  nativeId: string | null;
  client: string | null;
  role: string | null;
  cwd: string | null;
  worktree: string | null;
  /** The process whose life stands for the session's. */
  pid: number | null;
  /** A process with that pid that started after this time is a different process. */
  pidStart: number | null;
  /** Names the pid namespace in which `pid` means something. */
  pidSpace: string | null;
  failedChecks: number;
  lastActiveAt: number;
  /** It has asked for mail at least once, so it is more than a short-lived script. */
  listening: SqlBool;
  dndSince: number | null;
  dndUntil: number | null;
  /** How its receiver wakes it. It is null until this run of the session has had a receiver. */
  wakeRoute: WakeRoute | null;
  /** What it says that it is working on. */
  task: string | null;
  wakesSpent: number;
  /** The person has been told that a guard is holding its mail back. */
  guardReported: SqlBool;
  /** JSON that only its client's own code reads. */
  clientState: string | null;
  /** Set if it only stands for an agent of that machine. */
  machineId: number | null;
  /** For an agent of another machine, its session id there. */
  remoteSessionId: string | null;
  /** For an agent of another machine, its lasting id. Without one, that machine looks the alias up. */
  remoteAgentId: string | null;
  /** The peer that has continued this one's agent. */
  successorId: number | null;
  /** The newest copy of which the sender has heard that this peer ended without reading it. */
  unreadToldThrough: number;
  /** The start of the failure or dialog of which the person has been told. */
  stuckToldFor: number | null;
}

/** A session as one broker knows it. */
export interface Peer extends PeerRecord {
  brokerId: number;
  brokerRoot: string;
  brokerKind: BrokerKind;
  alias: string;
  /** It answers to its alias. Otherwise only its inbox is left, or was made ahead of it. */
  listed: SqlBool;
  registeredAt: number;
  turn: Turn;
}

/** New values for a peer's record. */
export type PeerChanges = { [Key in keyof PeerRecord]?: PeerRecord[Key] extends SqlBool ? boolean : PeerRecord[Key] };

const SELECT_PEERS = `SELECT peers.id, sessionId, nativeId, client, role, cwd, worktree, pid, pidStart, pidSpace,
    failedChecks, lastActiveAt, listening, dndSince, dndUntil, wakeRoute, task, wakesSpent, guardReported, clientState,
    machineId, remoteSessionId, remoteAgentId, successorId, unreadToldThrough, stuckToldFor, brokerId,
    root AS brokerRoot, kind AS brokerKind, alias, listed, listedAt AS registeredAt, state AS turnState, since AS turnSince, details AS turnDetails
  FROM registrations AS r JOIN peers ON peers.id = r.peerId JOIN brokers ON brokers.id = brokerId
    LEFT JOIN turn_states AS t ON t.peerId = r.peerId`;

function selectPeers(store: Store, condition: string, parameter: Parameter): Peer[] {
  const peers = store.all<Peer & TurnColumns>(`${SELECT_PEERS} WHERE ${condition}`, parameter);
  for (const peer of peers) {
    peer.brokerRoot = resolve(store.folder, peer.brokerRoot);
    peer.turn = turnFrom(peer);
  }
  return peers;
}

/** Whether a session is known to have ended. */
export function isEnded({ turn }: Peer): boolean {
  return turn.state === "ended";
}

/** Every registration of a peer, its home first: that is the first repository it joined. */
export function registrationsOf(store: Store, peerId: number): Peer[] {
  const isAway = (peer: Peer): number => Number(peer.brokerKind === "sessions");
  return selectPeers(store, "r.peerId = ?", peerId)
    .sort((a, b) => b.listed - a.listed || isAway(a) - isAway(b) || a.registeredAt - b.registeredAt);
}

/** A peer as the broker at `root` knows it, or else as its home does. */
export function peerById(store: Store, id: number, root?: string): Peer {
  const registrations = registrationsOf(store, id);
  return registrations.find((peer) => peer.brokerRoot === root && peer.listed) ?? registrations[0]!;
}

/** The peer that has, or once had, this session id. */
export function peerBySession(store: Store, sessionId: string, root?: string): Peer | undefined {
  const row = store.get<{ id: number }>("SELECT id FROM peers WHERE sessionId = ?", sessionId) ??
    store.get<{ id: number }>("SELECT peerId AS id FROM other_session_ids WHERE sessionId = ?", sessionId);
  return row && peerById(store, row.id, root);
}

/** Who answers to an alias, in any broker. */
export function peersNamed(store: Store, alias: string): Peer[] {
  return selectPeers(store, "alias = ? AND listed", alias);
}

/** Who answers to an alias in one broker. */
export function aliasOwner(store: Store, brokerId: number, alias: string): Peer | undefined {
  return peersNamed(store, alias).find((peer) => peer.brokerId === brokerId);
}

/** Which sessions to list. Only `all` takes longer as ended sessions pile up. */
export type Scope = "unended" | "recent" | "all";

const RECENT = "SELECT peerId FROM turn_states INDEXED BY recent_sessions WHERE NOT isDormant";
const SCOPES: Record<Scope, string> = {
  unended: `r.peerId IN (${RECENT} AND state < 'ended' UNION ALL ${RECENT} AND state > 'ended')`,
  recent: `r.peerId IN (${RECENT})`,
  all: "1",
};

/** The agents listed in one broker, or in all, oldest first. */
export function listedPeers(store: Store, scope: Scope, brokerId?: number): Peer[] {
  return selectPeers(
    store,
    `${SCOPES[scope]} AND listed AND kind NOT IN ('person', 'relay') AND brokerId = coalesce(?, brokerId)
     ORDER BY registeredAt`,
    brokerId,
  );
}

/** Each session that is not known to have ended and has an alias, as its home broker knows it. */
export function unendedSessions(store: Store): Peer[] {
  return [...new Set(listedPeers(store, "unended").map(({ id }) => id))].map((id) => peerById(store, id));
}

/** Some of the sessions that are not known to have ended, with or without an alias, chosen at random. */
export function sampleOfUnended(store: Store, size: number): Peer[] {
  return store.all<{ peerId: number }>(`${RECENT} AND state != 'ended' ORDER BY random() LIMIT ?`, size)
    .map(({ peerId }) => peerById(store, peerId));
}

/** The listed sessions that ended last, and how many more have ended. */
export function lastEnded(store: Store, limit: number): { peers: Peer[]; more: number } {
  const ended = "FROM turn_states WHERE state = 'ended' AND peerId IN (SELECT peerId FROM registrations WHERE listed)";
  const peers = store.all<{ peerId: number }>(`SELECT peerId ${ended} ORDER BY since DESC LIMIT ?`, limit)
    .map(({ peerId }) => peerById(store, peerId));
  return { peers, more: store.get<{ total: number }>(`SELECT count(*) AS total ${ended}`)!.total - peers.length };
}

/** How many agents a broker lists. */
export function countListed(store: Store, brokerId: number): number {
  const sql = "SELECT count(*) AS total FROM registrations WHERE brokerId = ? AND listed";
  return store.get<{ total: number }>(sql, brokerId)!.total;
}

/** Whether a peer is the only one listed in its broker, or the only one there of `client`. */
export function isOnlyListed(store: Store, peer: Peer, client: string | undefined): boolean {
  return !store.get(
    `SELECT 1 FROM registrations JOIN peers ON id = peerId
     WHERE brokerId = ? AND listed AND peerId != ? AND (?3 ISNULL OR client = ?3) LIMIT 1`,
    peer.brokerId,
    peer.id,
    client,
  );
}

/** The peer that has the agent which the peer with this id once had. */
export function continuationOf(store: Store, id: number): Peer {
  const peer = peerById(store, id);
  return peer.successorId === null ? peer : peerById(store, peer.successorId);
}

/** The sessions that were last seen in a process, most recently active first. */
export function peersInProcess(store: Store, pid: number): Peer[] {
  return store.all<{ id: number }>("SELECT id FROM peers WHERE pid = ? ORDER BY lastActiveAt DESC", pid)
    .map(({ id }) => peerById(store, id));
}

/** The peer with this session id. A new one gets an inbox in `brokerId` and no name yet. */
export function ensureInbox(store: Store, sessionId: string, brokerId: number): Peer {
  return peerBySession(store, sessionId) ?? store.write(() => {
    store.run("INSERT OR IGNORE INTO peers (sessionId, lastActiveAt) VALUES (?, ?)", sessionId, now());
    store.run(
      "INSERT OR IGNORE INTO registrations SELECT id, ?, sessionId, 0, ? FROM peers WHERE sessionId = ?",
      brokerId,
      now(),
      sessionId,
    );
    return peerBySession(store, sessionId)!;
  });
}

/** The person, as a peer. */
export function humanPeer(store: Store): Peer {
  return peerBySession(store, HUMAN) ?? store.write(() => {
    const { id } = ensureInbox(store, HUMAN, ensureBroker(store, { root: store.folder, kind: "person" }).id);
    store.run("UPDATE registrations SET listed = 1 WHERE peerId = ?", id);
    return peerById(store, id);
  });
}

/** Changes the given fields of a peer's record; a field that is `undefined` stays as it is. */
export function updatePeer(store: Store, id: number, changes: PeerChanges): void {
  store.update("peers", id, changes);
}

/** Counts one more check that found a peer's process gone, unless the peer has a new pid by now. Gives the total. */
export function countFailedCheck(store: Store, peer: Peer): number {
  return store.get<{ failedChecks: number }>(
    "UPDATE peers SET failedChecks = failedChecks + 1 WHERE id = ? AND pid = ? RETURNING failedChecks",
    peer.id,
    peer.pid,
  )?.failedChecks ?? 0;
}

/** Lets one more session id lead to a peer. */
export function addSessionId(store: Store, peerId: number, sessionId: string): void {
  store.run("INSERT OR REPLACE INTO other_session_ids VALUES (?, ?)", sessionId, peerId);
}

/** Lets a session id that a peer once had lead to nobody. */
export function removeSessionId(store: Store, sessionId: string): void {
  store.run("DELETE FROM other_session_ids WHERE sessionId = ?", sessionId);
}

/** Gives `wakes` back to everyone in a broker, and says who had spent any. */
export function refundWakes(store: Store, brokerId: number, wakes: number): number[] {
  return store.all<{ id: number }>(
    `UPDATE peers SET wakesSpent = max(0, wakesSpent - ?), guardReported = 0
     WHERE id IN (${RECENT} AND state != 'ended') AND wakesSpent > 0
       AND EXISTS (SELECT 1 FROM registrations WHERE peerId = peers.id AND brokerId = ?)
     RETURNING id`,
    wakes,
    brokerId,
  ).map(({ id }) => id);
}
