// Which broker a repository's agents are in. Clones of one project share it, and a change of remote keeps it.
import { type Broker, brokerAt, brokerById, ensureBroker, fingerprintOf } from "../store/brokers.ts";
import { type Clone, cloneAt, clonesIn, clonesOf, saveClone } from "../store/clones.ts";
import { importRoot } from "../store/compat/root.ts";
import { listedPeers } from "../store/peers.ts";
import { now, type Store } from "../store/store.ts";
import { StoreError, unlessOutage } from "../store/store_errors.ts";
import type { Context } from "./context.ts";
import { mergeBrokers } from "./merge.ts";
import { fingerprintFor, hasCommit, projectAt, repositoryAt } from "./repository.ts";

const SECONDS_TO_TRUST_A_HEAD = 24 * 3600;

/** The broker of the repository that a call is made in. Where that turns out to have several, they are merged. */
export function repositoryBroker(context: Context): Broker {
  const { store, roots, repository: { fingerprint, path, head = null } } = context;
  const place = { root: roots.ofRepository(fingerprint), kind: "repo", repoPath: path } as const;
  importRoot(store, place);
  if (path === undefined) return ensureBroker(store, place);
  const known = cloneAt(store, path);
  if (known?.fingerprint === fingerprint) {
    // Git may drop an old commit that no branch has any more.
    const isOld = known.head === null || now() - known.seenAt > SECONDS_TO_TRUST_A_HEAD;
    if (isOld && head) unlessOutage(() => saveClone(store, { ...known, head, seenAt: now() }));
    return brokerById(store, known.brokerId);
  }
  try {
    return placeClone(context, { path, fingerprint, head, project: projectAt(path) ?? null, seenAt: now() });
  } catch (error) {
    const readable = error instanceof StoreError &&
      (known ? brokerById(store, known.brokerId) : brokerAt(store, place.root));
    if (readable) return readable; // Looking at a broker must work on a store that cannot be written.
    throw error;
  }
}

type NewClone = Omit<Clone, "brokerId">;

/** Records a clone that is new, or has a new origin, and gives its broker. */
function placeClone(context: Context, clone: NewClone): Broker {
  const { store, roots } = context, { path, fingerprint, project } = clone;
  const root = roots.ofRepository(fingerprint);
  importRoot(store, { root: roots.ofRepository(fingerprintFor(path)), kind: "repo", repoPath: path });
  const ofProject = (): Clone[] => project === null ? [] : clonesOf(store, project);
  const examined = ofProject().map((other) => other.path);
  const related = relatedBrokers(context, clone); // This runs git, so it comes before the store is locked.
  const atRoot = brokerAt(store, root);
  const isRootTaken = atRoot && !related.includes(atRoot.id) && hasMovedOn(store, atRoot, clone);
  return store.write(() => {
    const meanwhile = cloneAt(store, path);
    if (meanwhile?.fingerprint === fingerprint) return brokerById(store, meanwhile.brokerId);
    const newcomers = ofProject().filter((other) => !examined.includes(other.path));
    const ids = [...related, ...newcomers.map(({ brokerId }) => brokerId)];
    if (!isRootTaken || ids.length === 0) {
      const free = isRootTaken ? roots.ofRepository(fingerprintFor(crypto.randomUUID())) : root;
      ids.push(ensureBroker(store, { root: free, kind: "repo", repoPath: path }).id);
    }
    const [oldest, ...others] = [...new Set(ids.map((id) => brokerById(store, id).id))].sort((a, b) => a - b);
    for (const id of others) mergeBrokers(context, { from: brokerById(store, id), into: brokerById(store, oldest!) });
    saveClone(store, { ...clone, brokerId: oldest! });
    return brokerById(store, oldest!);
  });
}

/** The brokers that a clone has been in, and those of the other clones of its project. */
function relatedBrokers({ store, roots }: Context, { path, project }: NewClone): number[] {
  const known = cloneAt(store, path);
  const isSameRepository = known && (known.head === null || hasCommit(path, known.head));
  // Upstream, and a c2c that recorded no clones, went by the path until an origin was added.
  const own = known
    ? isSameRepository && known.brokerId
    : brokerAt(store, roots.ofRepository(fingerprintFor(path)))?.id;
  if (project === null) return own ? [own] : known ? [] : brokersBeforeRename(store, path);
  const clones = clonesOf(store, project).filter((other) => other.path !== path && isUnchanged(other));
  const unrecorded = brokersInUse(store)
    .map((id) => brokerById(store, id)).filter((broker) =>
      broker.repoPath && clonesIn(store, broker.id).length === 0 && projectAt(broker.repoPath) === project &&
      repositoryAt(broker.repoPath).fingerprint === fingerprintOf(broker)
    );
  return [...own ? [own] : [], ...clones.map(({ brokerId }) => brokerId), ...unrecorded.map(({ id }) => id)];
}

function brokersInUse(store: Store): number[] {
  return [...new Set(listedPeers(store, "unended").map(({ brokerId }) => brokerId))];
}

/** The brokers whose agents still run in a repository that is now at `path`, and has no origin to be known by. */
function brokersBeforeRename(store: Store, path: string): number[] {
  return brokersInUse(store).filter((id) =>
    clonesIn(store, id).some((old) =>
      old.project === null && old.head !== null && repositoryAt(old.path).path !== old.path && hasCommit(path, old.head)
    )
  );
}

/** Whether a broker has a clone's fingerprint only from an origin that it has left, as a copy of a template does. */
function hasMovedOn(store: Store, broker: Broker, { path, fingerprint }: NewClone): boolean {
  const clones = clonesIn(store, broker.id);
  return clones.length > 0 &&
    !clones.some((other) => other.path !== path && other.fingerprint === fingerprint && isUnchanged(other));
}

/** Whether a clone has the origin that is recorded for it. One that has been moved or deleted counts as having it. */
function isUnchanged({ path, fingerprint }: Clone): boolean {
  const found = repositoryAt(path);
  return found.path !== path || found.fingerprint === fingerprint;
}
