import { basename, dirname, isWithin, resolve } from "../util/paths.ts";
import type { SqlBool, Store } from "./store.ts";

/** A scope of names and rooms. `person` holds only the inbox of `human`, and `relay` other machines' agents. */
export type BrokerKind = "repo" | "sessions" | "island" | "person" | "relay";

/** How far a pause reaches. */
export type Pause = "machine" | "repository";

/** Where a broker is. */
export interface BrokerPlace {
  /** The folder of its doorbells. */
  root: string;
  kind: BrokerKind;
  repoPath?: string | null;
}

/** A broker that the store knows. */
export interface Broker extends BrokerPlace {
  id: number;
  paused: SqlBool;
  /** Set if it has become part of another broker. Only its root is then left, where doorbells still ring. */
  mergedInto: number | null;
}

/** The broker at `place`, added if it is new. */
export function ensureBroker(store: Store, place: BrokerPlace): Broker {
  const known = brokerAt(store, place.root);
  if (known && (known.repoPath || !place.repoPath || known.root !== place.root)) return known;
  store.run(
    `INSERT INTO brokers (root, kind, repoPath) VALUES (?, ?, ?)
     ON CONFLICT (root) DO UPDATE SET repoPath = coalesce(repoPath, excluded.repoPath)`,
    storedRoot(store, place.root),
    place.kind,
    place.repoPath,
  );
  return brokerAt(store, place.root)!;
}

/** The broker that has `root` among its roots, if the store knows it. */
export function brokerAt(store: Store, root: string): Broker | undefined {
  const broker = store.get<Broker>("SELECT * FROM brokers WHERE root = ?", storedRoot(store, root));
  return broker && (broker.mergedInto === null ? { ...broker, root } : brokerById(store, broker.mergedInto));
}

/** The broker with this id, or the one that it has become part of. */
export function brokerById(store: Store, id: number): Broker {
  const broker = store.get<Broker>("SELECT * FROM brokers WHERE id = ?", id)!;
  if (broker.mergedInto !== null) return brokerById(store, broker.mergedInto);
  return { ...broker, root: resolve(store.folder, broker.root) };
}

/** The roots of the brokers that have become part of this one. */
export function otherRootsOf(store: Store, id: number): string[] {
  return store.all<{ root: string }>("SELECT root FROM brokers WHERE mergedInto = ?", id)
    .map(({ root }) => resolve(store.folder, root));
}

/** Every root of a broker, its own first. */
export function rootsOf(store: Store, id: number): string[] {
  return [brokerById(store, id).root, ...otherRootsOf(store, id)];
}

/** Which version of upstream's registry in a root was imported last. */
export function importStampOf(store: Store, root: string): string | null | undefined {
  const sql = "SELECT importStamp FROM brokers WHERE root = ?";
  return store.get<{ importStamp: string | null }>(sql, storedRoot(store, root))?.importStamp;
}

/** Records {@link importStampOf}. */
export function setImportStamp(store: Store, root: string, stamp: string): void {
  store.run("UPDATE brokers SET importStamp = ? WHERE root = ?", stamp, storedRoot(store, root));
}

/** The fingerprint of a repository's broker, which names the folder above its root. */
export function fingerprintOf(broker: BrokerPlace): string | undefined {
  return broker.kind === "repo" ? basename(dirname(broker.root)) : undefined;
}

/** Stops or resumes waking for everyone in a broker. */
export function setPaused(store: Store, broker: Broker, paused: boolean): void {
  store.run("UPDATE brokers SET paused = ? WHERE id = ?", paused, broker.id);
}

/** Whether everything is paused. The person's own broker holds that switch, since nothing wakes a person. */
export function isMachinePaused(store: Store): boolean {
  return store.get("SELECT 1 FROM brokers WHERE kind = 'person' AND paused") !== undefined;
}

/** Which pause holds an agent's mail back, if one does. The machine's is named first. */
export function pauseOf(store: Store, peerId: number): Pause | undefined {
  const { isMachine } = store.get<{ isMachine: SqlBool | null }>(
    `SELECT max(kind = 'person') AS isMachine FROM brokers
     WHERE paused AND (kind = 'person' OR id IN (SELECT brokerId FROM registrations WHERE peerId = ?))`,
    peerId,
  )!;
  return isMachine === null ? undefined : isMachine ? "machine" : "repository";
}

/**
 * A root inside the store's folder is stored as a relative path, so that the folder can be moved or mounted elsewhere.
 */
function storedRoot({ folder }: Store, root: string): string {
  return isWithin(root, folder) ? `.${root.slice(folder.length)}` : root;
}
