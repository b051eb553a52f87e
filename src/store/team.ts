import { isFileLocked, takeFileLock } from "../platform/file_lock.ts";
import type { SqlBool, Store } from "./store.ts";

/** A place in a repository's team, as far as the queue of to-dos needs it. Whoever has the alias fills it. */
export interface TeamMember {
  alias: string;
  /** A word that `todo add --for` can name. */
  role: string | null;
  /** If not, it is given only the to-dos that are for its alias or its role. */
  takesTodos: SqlBool;
  /** The team's keeper merges its work at `todo done`. */
  isAutoMerged: SqlBool;
  /** A to-do has left it unfinished, and the keeper has yet to put that work aside. */
  hasLeftovers: SqlBool;
}

/** The members of a broker's team. */
export function teamMembers(store: Store, brokerId: number): TeamMember[] {
  return store.all<TeamMember>(
    "SELECT alias, role, takesTodos, isAutoMerged, hasLeftovers FROM team_members WHERE brokerId = ? ORDER BY alias",
    brokerId,
  );
}

/** Makes these the members of a broker's team. Call it inside a write. */
export function replaceTeam(
  store: Store,
  brokerId: number,
  members: readonly Omit<TeamMember, "hasLeftovers">[],
): void {
  const withLeftovers = teamMembers(store, brokerId).filter(({ hasLeftovers }) => hasLeftovers);
  store.run("DELETE FROM team_members WHERE brokerId = ?", brokerId);
  for (const member of members) store.insert("team_members", { ...member, brokerId });
  for (const { alias } of withLeftovers) markLeftovers(store, { brokerId, alias }, true);
}

/** Records whether a member's worktree may hold work for a to-do that it no longer has. */
export function markLeftovers(store: Store, member: { brokerId: number; alias: string }, hasLeftovers: boolean): void {
  const sql = "UPDATE team_members SET hasLeftovers = ? WHERE brokerId = ? AND alias = ?";
  store.run(sql, Number(hasLeftovers), member.brokerId, member.alias);
}

/** Whether the process that looks after the worktrees of a broker's team is running. */
export function hasKeeper(store: Store, brokerId: number): boolean {
  return isFileLocked(keeperLockFile(store, brokerId));
}

/** Takes the lock of a team's keeper. Gives `undefined` if another process has it. */
export function takeKeeperLock(store: Store, brokerId: number): Promise<Deno.FsFile | undefined> {
  return takeFileLock(keeperLockFile(store, brokerId));
}

function keeperLockFile({ folder }: Store, brokerId: number): string {
  return `${folder}/teams/${brokerId}.lock`;
}
