// What c2c knows of the person's phone. It is all in the protected folder: an agent that could change the account, or
// which mail a chat message stands for, could speak as the user.
import { isOlderThan, makePrivateFolder, namesIn, readText, removeFile, writeDurably } from "../platform/files.ts";
import { unlessMissing, UserError } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import { dirname } from "../util/paths.ts";
import { copiesOf, type Copy } from "./messages.ts";
import { now, type Store } from "./store.ts";
import { explainStoreError, StoreOutage } from "./store_errors.ts";

/** A bot, and the one account that it listens to. */
export interface Pairing {
  token: string;
  apiRoot: string;
  botName: string;
  userId: number;
  userName: string;
  /** The store whose mail goes there. */
  storeFolder: string;
  pairedAt: number;
}

/** How far a copy has got on its way to the phone. */
export interface Forwarding {
  partsSent: number;
  /** The chat message of the latest part. */
  lastChatId?: number;
  /** The chat shows only its start. */
  isCut?: boolean;
  /** When the last part went. */
  sentAt?: number;
  /** Why the service will not take it. */
  refusal?: string;
}

/** The mail that a chat message has shown. */
export interface Shown {
  messageId: string;
  /** Of its writer and its body, as they were then. */
  digest: string;
}

/** An ask that the chat shows, and has not yet said to be closed. */
export interface OpenQuestion {
  messageId: string;
  chatId: number;
}

/** What is wrong between c2c and the chat service. */
export interface PhoneProblem {
  code: "TOKEN" | "RIVAL" | "WEBHOOK" | "BLOCKED" | "OFFLINE";
  message: string;
  at: number;
}

/** The two directions, each of which can fail alone. */
export type Direction = "receiving" | "sending";

/** Mail that reached the person longer ago is not sent to the phone, and cannot be answered from it. */
export const PHONE_MEMORY_SECONDS = 30 * 24 * 3600;

/** The pairing, whichever store it is for. */
export function readPairing(store: Store): Pairing | undefined {
  return read(store, "pairing.json");
}

/** The pairing, if it is for this store. */
export function pairingOf(store: Store): Pairing | undefined {
  const pairing = readPairing(store);
  return pairing?.storeFolder === store.folder ? pairing : undefined;
}

/** Records a pairing. */
export function savePairing(store: Store, pairing: Pairing): void {
  write(store, "pairing.json", pairing);
}

/** Deletes the token, and all else about the phone. */
export function forgetPhone(store: Store): void {
  if (store.protectedFolder) unlessMissing(() => Deno.removeSync(phoneFolder(store), { recursive: true }));
}

/** The folder of all these records. */
export function phoneFolder(store: Store): string {
  return `${store.requireProtectedFolder()}/phone`;
}

/** How far a copy has got, if any of it has gone. */
export function forwardingOf(store: Store, copy: Copy): Forwarding | undefined {
  return read(store, nameOf(store, copy));
}

/** Records how far a copy has got. */
export function saveForwarding(store: Store, copy: Copy, forwarding: Forwarding): void {
  write(store, nameOf(store, copy), forwarding);
}

/** The mail that a chat message has shown, if any. */
export function shownIn(store: Store, chatMessageId: number): Shown | undefined {
  return read(store, `sent/chat-${chatMessageId}`);
}

/** Records the mail that a chat message has shown. */
export function saveShown(store: Store, chatMessageId: number, shown: Shown): void {
  write(store, `sent/chat-${chatMessageId}`, shown);
}

/** The asks that the chat shows as open, oldest first. */
export function openQuestions(store: Store): OpenQuestion[] {
  return namesIn(`${phoneFolder(store)}/open`).filter((name) => /^[\da-f]+$/.test(name))
    .flatMap((name) => read<OpenQuestion>(store, `open/${name}`) ?? []).sort((one, other) => one.chatId - other.chatId);
}

/** Whether the chat shows an ask as open. */
export function isShownOpen(store: Store, messageId: string): boolean {
  return read(store, `open/${sha256Hex(messageId)}`) !== undefined;
}

/** Records that the chat shows an ask. */
export function saveQuestion(store: Store, question: OpenQuestion): void {
  write(store, `open/${sha256Hex(question.messageId)}`, question);
}

/** Records that the chat has said how an ask has ended. */
export function forgetQuestion(store: Store, messageId: string): void {
  removeFile(`${phoneFolder(store)}/open/${sha256Hex(messageId)}`);
}

/** Deletes the records of mail that is too old for the phone. */
export function forgetOldForwardings(store: Store): void {
  const folder = `${phoneFolder(store)}/sent`;
  for (const name of namesIn(folder)) {
    if (isOlderThan(`${folder}/${name}`, now() - PHONE_MEMORY_SECONDS)) removeFile(`${folder}/${name}`);
  }
}

/** The last problem in one direction, unless it is over. */
export function problemOf(store: Store, direction: Direction): PhoneProblem | undefined {
  return read(store, `${direction}-problem.json`);
}

/** Records a problem, or that it is over. */
export function saveProblem(store: Store, direction: Direction, problem: PhoneProblem | undefined): void {
  if (problem) write(store, `${direction}-problem.json`, problem);
  else removeFile(`${phoneFolder(store)}/${direction}-problem.json`);
}

// An ask that comes back to the person is a new copy of the same message. A restore may give a copy another id.
function nameOf(store: Store, copy: Copy): string {
  const earlier = copiesOf(store, copy).filter(({ id, peerId }) => peerId === copy.peerId && id < copy.id);
  return `sent/copy-${sha256Hex(`${earlier.length} ${copy.messageId}`)}`;
}

function read<Value>(store: Store, name: string): Value | undefined {
  const text = store.protectedFolder && readText(`${phoneFolder(store)}/${name}`);
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    // The parser's message is left out, since it may quote the token.
    throw new UserError(`${phoneFolder(store)}/${name} is damaged: run \`c2c phone off\`, and set the phone up again`);
  }
}

function write(store: Store, name: string, value: object): void {
  const path = `${phoneFolder(store)}/${name}`;
  try {
    makePrivateFolder(dirname(path));
    writeDurably(path, new TextEncoder().encode(JSON.stringify(value)));
  } catch (error) {
    const explained = explainStoreError(error, path);
    throw explained instanceof StoreOutage ? explained : error;
  }
}
