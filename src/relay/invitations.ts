import { namesIn, removeFile } from "../platform/files.ts";
import { relayFolder } from "../store/machines.ts";
import { now, type Store } from "../store/store.ts";
import * as v from "../util/schema.ts";
import { readJsonFile, writeJsonFile } from "./json_file.ts";
import type { PairingCode } from "./pairing_code.ts";

const INVITATION = v.object({ code: v.string(), expiresAt: v.number() });

function folderOf(store: Store): string {
  return `${relayFolder(store)}/invitations`;
}

/** Keeps a code that this machine made, for the connector to check the answer with. */
export function saveInvitation(store: Store, code: PairingCode, expiresAt: number): void {
  writeJsonFile(`${folderOf(store)}/${code.id}`, { code: code.text, expiresAt });
}

/** The text of a code that has not expired. Expiry is checked here, since the relay is not trusted to enforce it. */
export function openInvitation(store: Store, id: string): string | undefined {
  const invitation = readJsonFile(`${folderOf(store)}/${id}`, { schema: INVITATION, remedy: "remove it" });
  if (invitation && invitation.expiresAt > now()) return invitation.code;
  forgetInvitation(store, id);
}

/** Deletes a code, so that it can be used only once. */
export function forgetInvitation(store: Store, id: string): void {
  removeFile(`${folderOf(store)}/${id}`);
}

/** Whether any code is waiting to be entered. */
export function hasOpenInvitation(store: Store): boolean {
  return namesIn(folderOf(store)).filter((id) => !id.includes(".") && openInvitation(store, id)).length > 0;
}
