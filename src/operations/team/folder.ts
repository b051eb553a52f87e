import { exists } from "../../platform/files.ts";
import { tipOf } from "../../repository/work/checkouts.ts";
import { disregardChanges } from "../../repository/work/snapshot.ts";
import { addWorktree, removeWorktree } from "../../repository/work/worktree.ts";
import { runCommand } from "../../team/commands.ts";
import type { Member } from "../../team/config.ts";
import { catchUpMembers, type Home, memberPath, worktreeOf } from "../../team/places.ts";
import { type Plan, readRecord, updateRecord } from "../../team/record.ts";
import { UserError } from "../../util/errors.ts";
import type { Call } from "../operation.ts";

/** Gives the folder in which a member works, having made it and run `setup` there if need be. */
export async function prepareFolder(
  call: Call,
  { member, plan, home }: { member: Member; plan: Plan; home: Home },
): Promise<string> {
  const { alias, branch } = member, { root, commonFolder, base } = home;
  if (!branch) return root;
  const path = memberPath(call, alias), start = await tipOf(commonFolder, base);
  let worktree = worktreeOf(call, alias);
  if (worktree && exists(path) && !exists(worktree.gitFolder)) {
    throw new UserError(`${path} is left from an earlier clone here: move that folder away, or delete it`);
  }
  // A member whose work has been set aside goes on with a number after its branch's name.
  const last = worktree?.branch ?? readRecord(call).lastBranches[path] ?? branch;
  const isRenamed = ![last, last.replace(/\.\d+$/, "")].includes(branch);
  if (worktree && isRenamed) {
    await removeWorktree(worktree, { branches: [base] }).catch((cause) => {
      if (!(cause instanceof UserError)) throw cause;
      throw new UserError(
        `Its branch has changed, and ${worktree!.branch} has unmerged work: run \`c2c team merge ${alias}\` first`,
        { cause },
      );
    });
  }
  if (!worktree || isRenamed || !exists(path)) {
    call.note(`Making the worktree of ${alias}`);
    updateRecord(call, ({ unprepared }) => ({ unprepared: [...new Set([...unprepared, alias])] }));
    worktree = await addWorktree(root, { path, branch: isRenamed ? branch : last, start });
  }
  await catchUpMembers(call, { members: [member], base, onProblem: call.note });
  if (plan.setup && readRecord(call).unprepared.includes(alias)) {
    call.note(`Running \`${plan.setup}\` for ${alias}`);
    const failure = await runCommand(call, { command: plan.setup, cwd: path, name: `setup-${alias}` });
    if (failure) {
      throw new UserError(`\`setup\` failed in ${path}. Fix that, and run \`c2c team up\` again:\n${failure}`);
    }
    await disregardChanges(worktree);
  }
  updateRecord(call, ({ unprepared }) => ({ unprepared: unprepared.filter((other) => other !== alias) }));
  return path;
}
