// An instance's name belongs to a repository: a clone with all of its worktrees. The folders that are in no
// repository count as one more.
import type { Context } from "../identity/context.ts";
import { repositoryAt } from "../identity/repository.ts";
import { UserError } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import { quoted, sameAlias } from "../util/names.ts";
import {
  inBrokerOf,
  Instance,
  type InstanceRecord,
  isInstanceName,
  type RecordedInstance,
  recordedInstances,
} from "./instance.ts";

/** This repository's instance of a name, if it has ever been started. */
export function findInstance(context: Context, name: string): RecordedInstance & { isRunning: boolean } | undefined {
  // A Mac gives names that differ only in case one folder, so they name one instance everywhere, as aliases do.
  const named = recordedInstances(context, () => {}).filter(({ instance }) => sameAlias(instance.name, name));
  const here = named.filter(({ record }) => isHere(context, record));
  const found = here.find(({ instance }) => instance.isRunning) ??
    here.find(({ instance }) => instance.name === name) ?? here[0];
  return found && { ...found, isRunning: found.instance.isRunning };
}

/** The folder that a name has in this repository, or is to have. */
export function instanceFor(context: Context, name: string): Instance {
  if (!isInstanceName(name)) {
    throw new UserError(`Cannot use the name ${quoted(name)}: give letters, digits or ._- with no leading dot or ".."`);
  }
  const found = findInstance(context, name), { path } = context.repository;
  if (found) return found.instance;
  const isPlainNameFree = path === undefined &&
    !recordedInstances(context, () => {}).some(({ instance }) => sameAlias(instance.name, name));
  return new Instance(context, isPlainNameFree ? name : qualified(name, path));
}

/**
 * The instance that somebody means by an id, or by a name or else an alias in this repository. Outside any repository
 * there is no project to mistake it for, so one that only a single repository has will do too.
 */
export function requireInstance(context: Context, given: string): RecordedInstance {
  const all = recordedInstances(context);
  const byName = all.filter(({ instance }) => sameAlias(instance.name, given.split("@")[0]!));
  const byAlias = (): RecordedInstance[] => all.filter(({ record }) => sameAlias(aliasOf(context, record), given));
  const here = (some: RecordedInstance[]): RecordedInstance[] => some.filter(({ record }) => isHere(context, record));
  const searches = given.includes("@") ? [() => byName.filter((one) => sameAlias(idOf(one), given))] : [
    () => [findInstance(context, given) ?? []].flat(),
    () => here(byAlias()),
    ...placeOf(context) === undefined ? [() => byName, byAlias] : [],
  ];
  for (const search of searches) {
    const matches = search(), running = matches.filter(({ instance }) => instance.isRunning);
    // Among repositories, that only one is running does not show which was meant.
    const isOnePlace = new Set(matches.map(({ record }) => repositoryOf(record))).size === 1;
    const [found, ...others] = isOnePlace && running.length > 0 ? running : matches;
    if (found && others.length === 0) return found;
    if (found) throw new UserError(`Several instances are called ${quoted(given)}: give ${listed(matches)}`);
  }
  const elsewhere = byName.length > 0 ? byName : byAlias();
  throw new UserError(
    elsewhere.length > 0
      ? `There is no instance ${quoted(given)} in this repository. For another project's, give ${listed(elsewhere)}`
      : `There is no instance ${quoted(given)}: \`c2c instances --all\` lists them`,
  );
}

/** What names an instance from any folder. */
export function idOf({ instance, record }: RecordedInstance): string {
  return qualified(instance.name, record.repository ?? repositoryOf(record));
}

/** What to call an instance in a command that is to be run in the caller's folder. */
export function handleOf(context: Context, found: RecordedInstance): string {
  return isHere(context, found.record) ? found.instance.name : idOf(found);
}

/** An instance's alias, which may have been changed since it was started. */
export function aliasOf(context: Context, record: InstanceRecord): string {
  const peer = inBrokerOf(context, record).peer(record.sessionId);
  return peer?.listed ? peer.alias : record.alias;
}

function isHere(context: Context, record: InstanceRecord): boolean {
  return record.cwd === context.cwdIfAny || repositoryOf(record) === placeOf(context);
}

function placeOf(context: Context): string | undefined {
  return context.cwdIfAny === undefined ? undefined : context.repository.path;
}

// Git is asked first, since the folder may have become a repository, or its repository may have been moved.
function repositoryOf({ cwd, repository }: InstanceRecord): string | undefined {
  return repositoryAt(cwd).path ?? repository;
}

function qualified(name: string, repository: string | undefined): string {
  return `${name}@${sha256Hex(repository ?? "").slice(0, 8)}`;
}

function listed(instances: RecordedInstance[]): string {
  return instances.map((one) => `${idOf(one)} (in ${one.record.cwd})`).join(" or ");
}
