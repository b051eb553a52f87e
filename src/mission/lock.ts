import { makePrivateFolder, readText } from "../platform/files.ts";
import { ProcessTable } from "../platform/processes.ts";
import { messageOf, unlessMissing, UserError } from "../util/errors.ts";
import * as v from "../util/schema.ts";
import { shellCommand } from "../util/shell.ts";
import { writePrivateJson } from "./private_files.ts";
import { fromJson, Instant, Uuid } from "./protocol.ts";

const Owner = v.object({ lock_id: Uuid, pid: v.number(), created_at: Instant });

/** The process that holds the lock on a state folder. */
export type LockOwner = v.InferOutput<typeof Owner>;

function lockFolder(state: string): string {
  return `${state}/wake/lock`;
}

/** The recorded owner of a state folder's lock, whether or not it is still running. */
export function lockOwner(state: string): LockOwner | undefined {
  // The file is read only once, since the lock may change hands at any moment.
  const path = `${lockFolder(state)}/owner.json`, text = readText(path);
  const owner = fromJson(Owner, text ?? "");
  if (owner || text === undefined) return owner;
  throw new UserError(`${path} is damaged: once no receiver runs on this state, remove its folder`);
}

/**
 * Makes this process the only owner of a state folder. The lock survives a crash, so that a person must check the state
 * before it is used again.
 */
export function lockState(state: string): Disposable {
  const owner: LockOwner = { lock_id: crypto.randomUUID(), pid: Deno.pid, created_at: new Date().toISOString() };
  const draft = `${lockFolder(state)}.${owner.lock_id}`;
  makePrivateFolder(draft);
  writePrivateJson(`${draft}/owner.json`, owner);
  // A kernel file lock shows that the owner is alive, even to processes that cannot see its pid.
  const held = Deno.openSync(`${draft}/owner.json`);
  held.lockSync(true);
  try {
    Deno.renameSync(draft, lockFolder(state)); // Fails if the lock folder exists and is not empty.
  } catch (error) {
    held.close();
    Deno.removeSync(draft, { recursive: true });
    const other = lockOwner(state);
    if (!other && !/not empty/i.test(messageOf(error))) throw error;
    if (!other) throw new UserError("Another process owned this state a moment ago: try again");
    const remedy = shellCommand(["c2c", "mission", "recover-lock", "--state", state, "--lock-id", other.lock_id]);
    throw new UserError(`Process ${other.pid} owns this state: wait for it or, if it has crashed, run \`${remedy}\``);
  }
  return {
    [Symbol.dispose](): void {
      using _ = held;
      if (lockOwner(state)?.lock_id === owner.lock_id) remove(state, owner);
    },
  };
}

/** Removes the lock that a crashed process left. */
export function recoverLock(state: string, lockId: string): LockOwner {
  // The file stays locked until the removal is done, so that a concurrent recovery cannot remove the next owner's lock.
  using file = unlessMissing(() => Deno.openSync(`${lockFolder(state)}/owner.json`));
  const isHeld = file && !file.tryLockSync(true);
  const owner = file && lockOwner(state);
  if (!owner) throw new UserError("This state has no lock: there is nothing to recover");
  if (owner.lock_id !== lockId) {
    throw new UserError(`That is not this lock's id: read it from ${lockFolder(state)}/owner.json`);
  }
  // A process that is younger than the lock has merely been given the same pid.
  const startedAt = new ProcessTable().get(owner.pid)?.startedAt ?? Infinity;
  if (isHeld || startedAt * 1000 <= Date.parse(owner.created_at)) {
    throw new UserError(`Process ${owner.pid}, which owns the lock, is still running: let it end first`);
  }
  remove(state, owner);
  return owner;
}

function remove(state: string, { lock_id }: LockOwner): void {
  const aside = `${lockFolder(state)}.${lock_id}`;
  Deno.renameSync(lockFolder(state), aside);
  Deno.removeSync(aside, { recursive: true });
}
