// Mail from unpaired keys that waits, in files beside the store, for room in its recipient's inbox.
import { namesIn, removeFile } from "../platform/files.ts";
import { relayFolder } from "../store/machines.ts";
import type { Store } from "../store/store.ts";
import { readJsonFile, writeJsonFile } from "./json_file.ts";
import { PLAIN_ENTRY, type PlainEntry } from "./wire.ts";

/** With this many messages held, the relay is told to refuse more. */
export const MAX_HELD = 1000;

/** One message that is held. */
export interface HeldMail {
  path: string;
  /** Its recipient, in lower case. */
  alias: string;
}

let lastNumber = 0;

function folderOf(store: Store): string {
  return `${relayFolder(store)}/held`;
}

/** What is held, oldest first. */
export function heldMail(store: Store): HeldMail[] {
  return namesIn(folderOf(store)).flatMap((name) => {
    const alias = /^\d+-(.+)\.json$/.exec(name)?.[1];
    return alias ? [{ path: `${folderOf(store)}/${name}`, alias }] : [];
  });
}

/** Keeps a message on the disk. */
export function hold(store: Store, { alias, entry }: { alias: string; entry: PlainEntry }): HeldMail {
  lastNumber = Math.max(lastNumber + 1, Date.now() * 1000);
  const path = `${folderOf(store)}/${lastNumber}-${alias}.json`;
  writeJsonFile(path, entry);
  return { path, alias };
}

/** Reads a held message, and deletes it once the current write is committed. */
export function takeHeld(store: Store, { path }: HeldMail): PlainEntry | undefined {
  store.afterCommit(() => removeFile(path));
  return readJsonFile(path, { schema: PLAIN_ENTRY, remedy: "remove it" });
}
