// What each agent should know, given what the watcher has found.
import type { Worker } from "../../coordination/workers.ts";
import type { Claim } from "../../store/claims.ts";
import { HUMAN } from "../../store/peers.ts";
import { matches } from "../../util/glob.ts";
import { sha256Hex } from "../../util/hash.ts";
import { basename } from "../../util/paths.ts";
import { type Conflict, conflictsOf, type Findings } from "../conflicts/findings.ts";
import type { Edit, EditLog } from "./_edits.ts";
import type { Concern } from "./_ledger.ts";
import { claimCrossedNotice, conflictNotice, type Opponent, sharedEditNotice, trespassNotice } from "./_wording.ts";

/** All that the watcher knows at one moment. */
export interface Situation {
  workers: readonly Worker[];
  findings: Findings;
  log: EditLog;
  /** The claims on paths that are in force, each with its holder's alias. */
  claims: readonly (Claim & { alias: string })[];
}

// A hook's shell compares each name with the tool's whole payload.
const MOST_CONTESTED_NAMES = 64;

/** The concerns of the given workers, and those of the person, who may hold claims. */
export function concernsOf(situation: Situation, listeners: readonly Worker[]): Concern[] {
  const persons = situation.claims.filter(({ alias }) => alias === HUMAN).map(({ peerId }) => peerId);
  const ids = new Set([...listeners.map(({ peer }) => peer.id), ...persons]);
  const conflicts = listeners.flatMap((worker) =>
    conflictsOf(situation.findings.conflicts, worker.worktree)
      .map((conflict) => conflictConcern(situation, { worker, conflict }))
  );
  return [...conflicts, ...claimConcerns(situation), ...clashConcerns(situation)]
    .filter(({ peerId }) => ids.has(peerId));
}

/** The names of the files in which an edit by a worker could collide with somebody, the likeliest first. */
export function contestedNames({ findings, log, claims }: Situation, { peer, worktree }: Worker): string[] {
  const own = findings.worktrees.find(({ path }) => path === worktree), changedHere = new Set(own?.changed);
  const elsewhere = [
    ...findings.worktrees.flatMap((other) => other === own ? [] : other.changed),
    ...own?.incoming ?? [],
  ];
  const stillChanged = new Set(elsewhere);
  const recent = log.edits.filter(({ editorId = peer.id, ...edit }) =>
    edit.worktree === worktree ? editorId !== peer.id : stillChanged.has(edit.path)
  );
  const paths = [
    // Of a glob, the part before its first wildcard is what a command or an edit would spell out.
    ...claims.filter(({ peerId }) => peerId !== peer.id).map(({ target }) => target.replace(/\/?[^/]*[*?{].*/s, "")),
    ...elsewhere.filter((path) => changedHere.has(path)),
    ...recent.map(({ path }) => path).reverse(),
    ...elsewhere,
  ];
  return [...new Set(paths.map(basename))].filter((name) => /^.+$/.test(name)).slice(0, MOST_CONTESTED_NAMES);
}

function conflictConcern(
  { workers, findings }: Situation,
  { worker, conflict: { theirs, files } }: { worker: Worker; conflict: Conflict },
): Concern {
  const opponent: Opponent = theirs.type === "base" ? theirs : {
    type: "workers",
    workers: workers.filter(({ worktree }) => worktree === theirs.path),
    branch: findings.worktrees.find(({ path }) => path === theirs.path)?.branch,
  };
  return {
    peerId: worker.peer.id,
    subject: theirs.type === "base" ? `base ${theirs.branch}` : `worktree ${theirs.path}`,
    files: files.map(({ path, kind, hunks }) => ({
      path,
      hunks: hunks.length,
      digest: sha256Hex(JSON.stringify([kind, hunks.map(({ ours, theirs }) => [ours.text, theirs.text])])).slice(0, 16),
    })),
    describe: (paths) => conflictNotice(files.filter(({ path }) => paths.has(path)), opponent),
  };
}

function claimConcerns({ workers, log, claims }: Situation): Concern[] {
  const { edits } = log;
  return claims.flatMap((claim) => {
    const crossings = edits.filter((edit) => edit.at >= claim.since && matches(claim.target, edit.path))
      .flatMap((edit) => suspectsOf(edit, { workers, holderId: claim.peerId }).map((worker) => ({ worker, ...edit })));
    return [...Map.groupBy(crossings, ({ worker }) => worker)].flatMap(([worker, own]) => {
      const subject = `claim ${claim.id} ${claim.since} ${worker.peer.id}`, paths = own.map(({ path }) => path);
      return [
        plainConcern({ peerId: worker.peer.id, subject, paths }, (some) => trespassNotice(some, claim.alias)),
        plainConcern({ peerId: claim.peerId, subject, paths }, (some) => claimCrossedNotice(some, worker.peer.alias)),
      ];
    });
  });
}

/** Who, other than a claim's holder, made an edit. If its editor is not known, that is its worktree's only agent. */
function suspectsOf(edit: Edit, { workers, holderId }: { workers: readonly Worker[]; holderId: number }): Worker[] {
  const there = workers.filter(({ worktree, isRunning }) => isRunning && worktree === edit.worktree);
  return there.filter(({ peer }) => peer.id !== holderId && (there.length === 1 || peer.id === edit.editorId));
}

function clashConcerns({ workers, log }: Situation): Concern[] {
  return [...Map.groupBy(log.clashes, ({ peerIds }) => `${peerIds}`).values()].flatMap((clashes) => {
    const pair = workers.filter(({ peer }) => clashes[0]!.peerIds.includes(peer.id)).map(({ peer }) => peer);
    const paths = clashes.map(({ path }) => path);
    return pair.length < 2
      ? []
      : [pair, pair.toReversed()].map(([own, other]) =>
        plainConcern({ peerId: own!.id, subject: `edit ${other!.id}`, paths }, (some) =>
          sharedEditNotice(some, other!.alias))
      );
  });
}

function plainConcern(
  { paths, ...about }: Pick<Concern, "peerId" | "subject"> & { paths: readonly string[] },
  describe: (paths: string[]) => string,
): Concern {
  const files = [...new Set(paths)].map((path) => ({ path, hunks: 0, digest: "" }));
  return { ...about, files, describe: (some) => describe([...some]) };
}
