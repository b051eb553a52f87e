import { holdsTodo, reportMerge, summarizeTodos, todosAwaitingMerge } from "../../coordination/todos_merging.ts";
import { checkLandings } from "../../repository/todo_landings.ts";
import { describeMerge, type MergeOutcome, mergeWork } from "../../repository/work/merge.ts";
import { aliasOwner } from "../../store/peers.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { mergeCheck } from "../../team/commands.ts";
import type { Commands } from "../../team/config.ts";
import { commitMessage } from "../../team/commit_message.ts";
import { catchUpMembers, homeOf, isRunning, worktreeOf } from "../../team/places.ts";
import { readRecord } from "../../team/record.ts";
import { UserError } from "../../util/errors.ts";
import { quoted, sameAlias } from "../../util/names.ts";
import type { Call } from "../operation.ts";

/** Merges a member's work into the base branch, if that passes the check. */
export async function teamMerge(
  call: Call,
  { alias: given, message, commands, base: named }: {
    alias: string;
    message?: string;
    commands: Commands;
    base?: string;
  },
): Promise<MergeOutcome & { ok: true; alias: string }> {
  const { store } = call, brokerId = call.broker.id, { aliases } = readRecord(call);
  const alias = aliases.find((known) => sameAlias(known, given)), worktree = alias && worktreeOf(call, alias);
  if (!worktree) {
    const others = aliases.filter((known) => worktreeOf(call, known));
    const remedy = others.length > 0 ? `choose ${others.join(", ")}` : "`c2c team up` makes them";
    throw new UserError(`No member ${quoted(given)} has a worktree of its own: ${remedy}`);
  }
  const { base } = await homeOf(call, named), check = mergeCheck(call, commands);
  const finished = todosAwaitingMerge(store, brokerId).filter((todo) => sameAlias(todo.alias, alias));
  const isAtWork = (name: string): boolean => {
    const peer = aliasOwner(store, brokerId, name);
    return Boolean(peer && isInTurn(peer.turn) && isRunning(call, name));
  };
  if (finished.length === 0 && (isAtWork(alias) || holdsTodo(store, { brokerId, alias }))) {
    call.note(`note: ${alias} is still at work, so this takes its files as they are now`);
  }
  const unmerged = summarizeTodos(store, brokerId)
    .filter((todo) => ["unmerged", "merging"].includes(todo.state) && sameAlias(todo.alias!, alias));
  const outcome = await mergeWork(worktree, {
    into: base,
    message: message ?? commitMessage(alias, unmerged),
    check,
  });
  if (outcome.state !== "merged" && outcome.state !== "nothing") {
    throw new UserError(describeMerge(outcome), { json: { ok: false, alias, ...outcome } });
  }
  const free = aliases.filter((other) =>
    other === alias && finished.length > 0 || !isAtWork(other) && !holdsTodo(store, { brokerId, alias: other })
  );
  await catchUpMembers(call, { members: free.map((other) => ({ alias: other })), base, onProblem: call.note });
  for (const todo of finished) reportMerge(store, todo, { type: "merged", summary: describeMerge(outcome) });
  await checkLandings(call, brokerId);
  return { ok: true, alias, ...outcome };
}
