import { makePrivateFolder, namesIn, writeDurably } from "../../platform/files.ts";
import { forEachRow, isRow, number, type Row, rowsIn, text } from "../../platform/rows.ts";
import { unlessMissing } from "../../util/errors.ts";
import { sha256Hex } from "../../util/hash.ts";
import { copiesOf, insertMessage, isStatusChatter, messageById } from "../messages.ts";
import type { Peer } from "../peers.ts";
import { now, type Store } from "../store.ts";

const PENDING = ".pending";

/** Whether the content of an inbox file holds no mail. */
export function isEmptyInbox(content: Uint8Array): boolean {
  return /^\s*(\[\s*\])?\s*$/.test(new TextDecoder().decode(content));
}

/** Moves an inbox file of upstream's into the root's `imported` folder, and stores its mail as unread. */
export function importInbox(store: Store, peer: Peer, path: string): void {
  const folder = `${peer.brokerRoot}/imported`;
  makePrivateFolder(folder);
  // The file is read before the move, so that a crash after the move loses nothing. It is read again after the move,
  // for mail that arrived in between.
  importMail(store, peer, path);
  const moved = `${folder}/${peer.sessionId}.inbox.${crypto.randomUUID()}.json${PENDING}`;
  unlessMissing(() => Deno.renameSync(path, moved));
  finishImports(store, peer);
}

/** Finishes importing a peer's moved inbox files, including any whose import a crash interrupted. */
export function finishImports(store: Store, peer: Peer): void {
  const folder = `${peer.brokerRoot}/imported`;
  const prefix = `${peer.sessionId}.inbox.`;
  for (const name of namesIn(folder).filter((name) => name.startsWith(prefix) && name.endsWith(PENDING))) {
    importMail(store, peer, `${folder}/${name}`, { quiet: true });
    dropEphemeralRows(`${folder}/${name}`);
    unlessMissing(() => Deno.renameSync(`${folder}/${name}`, `${folder}/${name.slice(0, -PENDING.length)}`));
  }
}

/** Removes ephemeral messages from an imported file, so that their bodies do not remain there once they are read. */
function dropEphemeralRows(path: string): void {
  const rows = rowsIn(path);
  const isStoredEphemeral = (row: unknown): boolean =>
    isRow(row) && row.ephemeral === true && text(row, "from_alias") !== undefined && text(row, "content") !== undefined;
  const lasting = rows.filter((row) => !isStoredEphemeral(row));
  if (lasting.length < rows.length) writeDurably(path, new TextEncoder().encode(JSON.stringify(lasting)));
}

/** Stores the rows of an inbox or an archive file that are not stored yet. Archived rows are stored as already seen. */
export function importMail(store: Store, peer: Peer, path: string, options: { quiet?: boolean } = {}): void {
  const isArchive = path.endsWith(".jsonl");
  const occurrences = new Map<string, number>();
  const idFor = (row: Row): string => {
    const digest = sha256Hex(JSON.stringify([peer.brokerRoot, peer.sessionId, row]));
    occurrences.set(digest, (occurrences.get(digest) ?? 0) + 1);
    return sha256Hex(`${digest}${occurrences.get(digest)}`).slice(0, 32);
  };
  const take = (row: Row): boolean => {
    const [fromAlias, body] = [text(row, "from_alias"), text(row, "content")];
    if (fromAlias === undefined || body === undefined) return false;
    // Upstream may give the copies of one post the same id; each copy after the first gets a new id.
    const given = text(row, "message_id");
    const namesake = given ? messageById(store, given) : undefined;
    if (namesake && copiesOf(store, namesake).some((copy) => copy.peerId === peer.id)) return true;
    const messageId = given && !namesake ? given : idFor(row);
    if (messageById(store, messageId)) return true;
    const [toAlias = peer.alias, suffix] = text(row, "to_alias")?.split("#") ?? [];
    const room = suffix && !/^[0-9a-f]{12}$/.test(suffix) ? suffix : undefined;
    const seenAt = isArchive ? number(row, "drained_at") ?? now() : undefined;
    insertMessage(store, {
      messageId,
      fromAlias,
      body,
      room,
      kind: room ? "room" : "direct",
      ts: number(row, "ts") ?? seenAt,
      topic: isStatusChatter(body) ? `status ${fromAlias}` : undefined,
      deferred: row.deferrable === true,
      ephemeral: row.ephemeral === true && !isArchive,
    }, [{ peerId: peer.id, brokerId: peer.brokerId, toAlias, reach: "repo", addressed: !room, seenAt }]);
    return true;
  };
  store.write(() => forEachRow(path, take, options.quiet ? undefined : store.warn));
}
