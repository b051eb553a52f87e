// The files that upstream's mail was imported from hold its text too, and a later import would bring it back.
import { isOlderThan, mayRead, namesIn, readText, removeFile, writeDurably } from "../../platform/files.ts";
import { isRow, number, parseOrNull, text } from "../../platform/rows.ts";
import { messageOf, unlessMissing } from "../../util/errors.ts";
import { importStampOf, rootsOf } from "../brokers.ts";
import { peerBySession } from "../peers.ts";
import type { Room } from "../rooms.ts";
import { now, type Store } from "../store.ts";
import { finishImports } from "./inbox_file.ts";

// No write takes this long, so an older draft was left by a crash.
const DRAFT_SECONDS = 60;

/** Drops the mail from before a time from a root's imported inboxes, archives and room histories. */
export function purgeOriginals(store: Store, root: string, before: number): void {
  const importStamp = importStampOf(store, root);
  if (!mayRead(root)) {
    if (importStamp === null) return;
    throw new Error("They are out of reach. Set C2C_SESSIONS_BROKER_ROOT to that folder");
  }
  const namesLike = (folder: string, pattern: RegExp): string[] =>
    namesIn(`${root}/${folder}`).filter((name) => pattern.test(name));
  const purgeFolder = (folder: string, pattern: RegExp): void => {
    for (const name of namesLike(folder, pattern)) dropRowsBefore(`${root}/${folder}/${name}`, before);
    for (const name of namesLike(folder, /\.[\da-f-]{36}\.tmp$/)) {
      if (isOlderThan(`${root}/${folder}/${name}`, now() - DRAFT_SECONDS)) removeFile(`${root}/${folder}/${name}`);
    }
  };
  for (const name of namesLike("imported", /\.pending$/)) {
    const peer = peerBySession(store, name.slice(0, name.lastIndexOf(".inbox.")));
    if (peer) finishImports(store, { ...peer, brokerRoot: root });
  }
  purgeFolder("imported", /\.inbox\.[\da-f-]{36}\.json$/);
  if (importStamp === null) return;
  purgeFolder("archive", /\.jsonl$/);
  for (const room of namesLike("rooms", /^[\w-]+$/)) purgeFolder(`rooms/${room}`, /^history\.jsonl$/);
}

/** Once the write that deletes a room is committed, removes the folder that it was imported from, as upstream does. */
export function removeOriginalRoom(store: Store, { brokerId, name }: Room): void {
  const imported = rootsOf(store, brokerId).filter((root) => importStampOf(store, root) !== null);
  store.afterCommit(() => {
    for (const folder of imported.map((root) => `${root}/rooms`)) {
      try {
        // The name is checked against the listing, since macOS would also match a room whose name differs only in case.
        if (namesIn(folder).includes(name)) Deno.removeSync(`${folder}/${name}`, { recursive: true });
      } catch (error) {
        store.warn(`The room is deleted, but its history is still in "${folder}/${name}": ${messageOf(error)}`);
      }
    }
  });
}

/** Removes the mail from before a time from one file. A row that is not mail was never imported, so it stays. */
function dropRowsBefore(path: string, before: number): void {
  const content = readText(path) ?? "", isOldFile = isOlderThan(path, before);
  const stays = (row: unknown): boolean => {
    if (!isRow(row) || text(row, "from_alias") === undefined || text(row, "content") === undefined) return true;
    const time = number(row, "drained_at") ?? number(row, "ts");
    return time === undefined ? !isOldFile : time >= before;
  };
  const replaceWith = (rest: string): void =>
    unlessMissing(() => writeDurably(path, new TextEncoder().encode(rest), Deno.statSync(path).mode! & 0o777));
  if (path.endsWith(".jsonl")) {
    const lines = content.split("\n"), rest = lines.filter((line) => stays(parseOrNull(line)));
    if (rest.length < lines.length) replaceWith(rest.join("\n"));
    return;
  }
  const rows = [parseOrNull(content)].flat(), rest = rows.filter(stays);
  if (rest.length === 0) removeFile(path);
  else if (rest.length < rows.length) replaceWith(JSON.stringify(rest));
}
