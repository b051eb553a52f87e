import { removeWorktree, unmergedWork } from "../../repository/work/worktree.ts";
import { hasKeeper } from "../../store/team.ts";
import { findInstance } from "../../supervisor/places.ts";
import { dismissKeeper } from "../../team/keeper.ts";
import { isRunning, worktreeOf } from "../../team/places.ts";
import { readRecord, updateRecord } from "../../team/record.ts";
import { KEEPER_WINDOW, TeamSession } from "../../team/tmux.ts";
import { BadCombination } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { waitUntil } from "../../util/wait.ts";
import { flag, present } from "../fields.ts";
import { operation, perform } from "../operation.ts";
import { stop } from "../setup/instances.ts";

/** What became of one member. */
export interface Stop {
  alias: string;
  was_running: boolean;
  /** Its worktree, if that is still there. */
  worktree?: string;
  branch?: string;
  /** What that holds which would be lost with it. */
  unmerged?: string;
  removed?: true;
}

const KEEPER_TIMEOUT_MS = 30_000;

/** Stops the team. It goes by what was started, so it works whatever has become of the file. */
export const teamDown = operation({
  name: "team_down",
  description: "Stop the team's members. Their mail, conversations and unmerged work are kept.",
  input: v.object({
    remove: flag("Also remove the worktrees that hold no unmerged work"),
    force: flag("With `remove`, discard unmerged work too"),
  }),
  async run(call, { remove, force }): Promise<{ ok: true; members: Stop[] }> {
    if (force && !remove) throw new BadCombination("--force discards unmerged work, and needs --remove");
    const { aliases, plan } = readRecord(call), branches = plan ? [plan.base] : [];
    const running = aliases.filter((alias) => isRunning(call, alias));
    const session = new TeamSession(call);
    const isKept = (): boolean => hasKeeper(call.store, call.broker.id) && !session.hasEnded(KEEPER_WINDOW);
    if (isKept()) dismissKeeper(call);
    await Promise.all(aliases.filter((name) => findInstance(call, name)).map((name) => perform(call, stop, { name })));
    // Closing its window in the middle of a merge could leave the main worktree half updated.
    await waitUntil(() => !isKept(), { timeoutMs: KEEPER_TIMEOUT_MS, everyMs: 100 });
    session.close();
    const members: Stop[] = [];
    for (const alias of aliases) {
      const worktree = worktreeOf(call, alias), row = { alias, was_running: running.includes(alias) };
      const unmerged = worktree && await unmergedWork(worktree, branches);
      if (worktree && remove && (force || !unmerged)) {
        updateRecord(
          call,
          ({ lastBranches }) => ({ lastBranches: { ...lastBranches, [worktree.path]: worktree.branch } }),
        );
        await removeWorktree(worktree, { force, branches });
        members.push({ ...row, removed: true });
      } else if (worktree || row.was_running) {
        members.push({ ...row, ...present({ worktree: worktree?.path, branch: worktree?.branch, unmerged }) });
      }
    }
    return { ok: true, members };
  },
});
