import { exists, namesIn } from "../../platform/files.ts";
import { forEachRow, number, type Row, text } from "../../platform/rows.ts";
import { unlessMissing } from "../../util/errors.ts";
import { isFileNameSafe } from "../../util/names.ts";
import { type Broker, type BrokerPlace, ensureBroker, importStampOf, setImportStamp } from "../brokers.ts";
import { collectUpstreamMail } from "../doorbell.ts";
import { claimAlias } from "../names.ts";
import { aliasOwner, ensureInbox, peerBySession, registrationsOf, updatePeer } from "../peers.ts";
import { addStanding, appendPost, hasPost, insertRoom, roomNamed, VISIBILITIES } from "../rooms.ts";
import { now, type Store } from "../store.ts";
import { importMail } from "./inbox_file.ts";

/** Whether an upstream c2c has kept a registry in this root. */
export function hasUpstreamRegistry(root: string): boolean {
  return exists(`${root}/registry.json`);
}

/** Imports upstream's files from a root, if its registry is new or has changed since the last time. */
export function importRoot(store: Store, place: BrokerPlace): void {
  const registry = unlessMissing(() => Deno.statSync(`${place.root}/registry.json`));
  const stamp = registry && `${registry.mtime?.getTime()} ${registry.size}`;
  if (!stamp || importStampOf(store, place.root) === stamp) return;
  const broker = { ...ensureBroker(store, place), root: place.root };
  store.write(() => {
    forEachRow(`${broker.root}/registry.json`, (row) => importRegistration(store, broker, row), store.warn);
    for (const sessionId of sessionsWithFiles(`${broker.root}/archive`, ".jsonl")) {
      const peer = { ...ensureInbox(store, sessionId, broker.id), brokerRoot: broker.root };
      importMail(store, peer, `${broker.root}/archive/${sessionId}.jsonl`);
    }
    for (const name of namesIn(`${broker.root}/rooms`).filter((name) => /^[\w-]+$/.test(name))) {
      importRoom(store, broker, name);
    }
  });
  for (const sessionId of sessionsWithFiles(broker.root, ".inbox.json")) {
    collectUpstreamMail(store, ensureInbox(store, sessionId, broker.id).id);
  }
  setImportStamp(store, place.root, stamp);
}

function sessionsWithFiles(folder: string, suffix: string): string[] {
  return namesIn(folder).filter((name) => name.endsWith(suffix)).map((name) => name.slice(0, -suffix.length))
    .filter(isFileNameSafe);
}

function importRegistration(store: Store, broker: Broker, row: Row): boolean {
  const [sessionId, alias] = [text(row, "session_id"), text(row, "alias")];
  if (!sessionId || !alias || !isFileNameSafe(sessionId) || !isFileNameSafe(alias)) return false;
  const known = peerBySession(store, sessionId);
  // What this store has learned since, such as a rename or a takeover, is newer than upstream's row.
  const wasImported = known &&
    registrationsOf(store, known.id).some((peer) => peer.brokerId === broker.id && peer.alias !== sessionId);
  if (wasImported || aliasOwner(store, broker.id, alias)) return true;
  const { id } = ensureInbox(store, sessionId, broker.id);
  const registeredAt = number(row, "registered_at") ?? now();
  claimAlias(store, { peerId: id, brokerId: broker.id, alias, registeredAt });
  if (known?.listed) return true;
  updatePeer(store, id, {
    client: text(row, "client_type"),
    role: text(row, "role"),
    cwd: text(row, "cwd"),
    pid: number(row, "pid"),
    pidStart: registeredAt,
    lastActiveAt: number(row, "last_activity_ts") ?? now(),
    listening: true,
    dndSince: row.dnd === true ? number(row, "dnd_since") ?? now() : undefined,
    dndUntil: number(row, "dnd_until"),
  });
  return true;
}

function importRoom(store: Store, broker: Broker, name: string): void {
  const folder = `${broker.root}/rooms/${name}`;
  let meta: Row = {};
  forEachRow(`${folder}/meta.json`, (row) => Boolean(meta = row), store.warn);
  const known = roomNamed(store, broker.id, name);
  const room = known ?? insertRoom(store, {
    brokerId: broker.id,
    name,
    // A visibility that c2c does not know, such as the old `invite_only`, must not open a closed room.
    visibility: VISIBILITIES.find((value) => value === (meta.visibility ?? "public")) ?? "private",
    createdBy: text(meta, "created_by") || null,
  });
  forEachRow(`${folder}/history.jsonl`, (row) => {
    const [ts, fromAlias, body] = [number(row, "ts"), text(row, "from_alias"), text(row, "content")];
    if (ts === undefined || fromAlias === undefined || body === undefined) return false;
    if (!known || !hasPost(store, room, { ts, fromAlias, body })) appendPost(store, room, { ts, fromAlias, body });
    return true;
  }, store.warn);
  if (known) return; // The room's membership may have changed here since the first import.
  forEachRow(`${folder}/members.json`, (row) => {
    const alias = text(row, "alias");
    if (alias) addStanding(store, room, { standing: "member", alias, since: number(row, "joined_at") });
    return Boolean(alias);
  }, store.warn);
  for (const alias of [meta.invited_members].flat()) {
    if (typeof alias === "string") addStanding(store, room, { standing: "invited", alias });
  }
  for (const knock of [meta.pending_knocks].flat() as (Row | undefined)[]) {
    const alias = knock && text(knock, "requester_alias");
    if (alias) addStanding(store, room, { standing: "knocking", alias, since: number(knock, "requested_at") });
  }
}
