// The proof that the user wrote a message. A sandboxed agent can write the store and read any key, so a proof is no
// signature: it is a file in the protected folder, which such an agent cannot make, change or bring back.
import {
  exists,
  isOlderThan,
  makePrivateFolder,
  namesIn,
  readText,
  removeFile,
  writeDurably,
} from "../platform/files.ts";
import { messageOf } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import { bodyOf } from "./bodies.ts";
import { machineById, withoutHost } from "./machines.ts";
import { type Copy, type Message, messageById } from "./messages.ts";
import { HUMAN, type Peer, peerById } from "./peers.ts";
import { now, type Store } from "./store.ts";

/** What is on record for one recipient's copy. */
interface Proof {
  /** Of all that the user said. A spent proof keeps it only for an ask, which the user may yet pass on. */
  digest?: string;
  /** The sessions, or the machine, that it was written to. For a to-do they are the git folders of its repository. */
  readers: readonly string[];
  shownAt?: number;
  isSpent?: true;
}

/** Names a copy's proof. */
type CopyName = Pick<Copy, "messageId" | "toAlias"> & Partial<Pick<Copy, "intent">>;

const DAY_SECONDS = 24 * 3600;
const VALID_SECONDS = 7 * DAY_SECONDS;
// A failed turn may need the order again, and this outlasts any provider's quota.
const REPEAT_SECONDS = DAY_SECONDS;

/** A digest of what a message says, and of the text that it answers. It is the same on both of two machines. */
export function digestOfWords(store: Store, message: Message, body: string): string {
  const { messageId, ts, room, staleAt, replyTo } = message;
  const parent = replyTo === null ? undefined : messageById(store, replyTo);
  const answered = parent && !parent.ephemeral ? bodyOf(store, parent.messageRow) : null;
  return sha256Hex(JSON.stringify([messageId, ts, room, staleAt, replyTo, answered, body.toWellFormed()]));
}

/** What a proof calls a peer: its session's ids or, for an agent of another machine, that machine's keys and its id. */
export function readersOf(store: Store, { sessionId, nativeId, machineId, remoteAgentId }: Peer): string[] {
  if (machineId === null) return [sessionId, nativeId ?? sessionId];
  const { key, sealKey } = machineById(store, machineId);
  return [`${key} ${sealKey} ${remoteAgentId}`];
}

/** Records that the user wrote some copies, unless they have a record already. Call it before they are committed. */
export function recordProofs(store: Store, copies: readonly Copy[], digest: string): void {
  writeProofs(store, copies.map((copy) => [copy, { digest, readers: readersOf(store, peerById(store, copy.peerId)) }]));
}

/** Records that the user added a to-do. It has one proof, for whichever agent of these repositories holds it. */
export function recordTodoProof(
  store: Store,
  todo: Pick<Message, "messageId">,
  { digest, repositories }: { digest: string; repositories: readonly string[] },
): void {
  writeProofs(store, [[queueOf(todo), { digest, readers: repositories }]]);
}

/** Ends a to-do's proof, once the current write is committed. */
export function spendTodoProof(store: Store, todo: Pick<Message, "messageId">): void {
  store.afterCommit(() => {
    try {
      if (store.protectedFolder) removeFile(pathOf(store, queueOf(todo)));
    } catch {
      // A sandbox refuses this. It is done again when the to-do's merge is noticed.
    }
  });
}

function queueOf({ messageId }: Pick<Message, "messageId">): CopyName {
  return { messageId, toAlias: "", intent: "todo" };
}

function writeProofs(store: Store, proofs: readonly [CopyName, Proof][]): void {
  if (!store.protectedFolder) return;
  try {
    makePrivateFolder(`${store.protectedFolder}/proofs`);
    forgetProofs(store, now() - VALID_SECONDS - DAY_SECONDS);
    for (const [copy, proof] of proofs.filter(([copy]) => !exists(pathOf(store, copy)))) {
      writeDurably(pathOf(store, copy), new TextEncoder().encode(JSON.stringify(proof)));
    }
  } catch (error) {
    store.warn(`This arrives as ordinary mail, since c2c cannot record that you wrote it: ${messageOf(error)}`);
  }
}

/** Whether the user wrote this body to one of `readers`, and if so, whether it has been shown as theirs before. */
export function checkProof(
  store: Store,
  copy: Copy,
  { body, readers }: { body: string; readers: readonly string[] },
): "new" | "repeat" | undefined {
  const proof = proofOf(store, copy);
  if (!proof || proof.isSpent || !proof.readers.some((reader) => readers.includes(reader))) return undefined;
  const isCurrent = now() < copy.ts + VALID_SECONDS && now() < (proof.shownAt ?? Infinity) + REPEAT_SECONDS;
  if (!isCurrent || proof.digest !== digestOfWords(store, copy, body)) return undefined;
  return proof.shownAt === undefined ? "new" : "repeat";
}

/** Whether the user wrote an ask as it now stands, whatever has become of this copy. */
export function wasProven(store: Store, copy: Copy, digest: string): boolean {
  return proofOf(store, copy)?.digest === digest;
}

/** Records that a copy has been shown as the user's word, so that it never passes for a new order again. */
export function markProofShown(store: Store, copy: Copy): void {
  changeProof(store, copy, (proof) => ({ shownAt: now(), ...proof }));
}

/** Ends a copy's proof, once the current write is committed. */
export function spendProof(store: Store, copy: Copy): void {
  changeProof(store, copy, ({ digest }) => ({ readers: [], isSpent: true, ...copy.intent === "ask" && { digest } }));
}

/** Deletes the proofs that were last changed before a time. */
export function forgetProofs(store: Store, before: number): void {
  const folder = store.protectedFolder && `${store.protectedFolder}/proofs`;
  for (const name of folder ? namesIn(folder) : []) {
    if (isOlderThan(`${folder}/${name}`, before)) removeFile(`${folder}/${name}`);
  }
}

function pathOf({ protectedFolder }: Store, { messageId, toAlias, intent }: CopyName): string {
  return `${protectedFolder}/proofs/${sha256Hex(JSON.stringify([messageId, intent === "todo" ? "" : toAlias]))}`;
}

function proofOf(store: Store, copy: Copy): Proof | undefined {
  if (!store.protectedFolder || withoutHost(copy.fromAlias) !== HUMAN) return undefined;
  try {
    // A process that could not spend a proof, such as a poll in a sandbox, must not rely on it.
    Deno.openSync(pathOf(store, copy), { write: true }).close();
    return JSON.parse(readText(pathOf(store, copy))!);
  } catch {
    return undefined;
  }
}

function changeProof(store: Store, copy: Copy, change: (proof: Proof) => Proof): void {
  if (copy.intent === "todo") return; // Its proof lasts from one holder to the next.
  store.afterCommit(() => {
    const proof = proofOf(store, copy);
    try {
      if (proof) Deno.writeTextFileSync(pathOf(store, copy), JSON.stringify(change(proof)));
    } catch {
      // A write that fails has emptied the file, which then proves nothing.
    }
  });
}
