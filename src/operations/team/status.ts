import { summarizeTodos } from "../../coordination/todos_merging.ts";
import { agentStatus, type StatusFields, statusFields } from "../../delivery/status/status.ts";
import { changesOf } from "../../repository/work/changes.ts";
import { aliasOwner } from "../../store/peers.ts";
import { hasKeeper } from "../../store/team.ts";
import { findInstance } from "../../supervisor/places.ts";
import { CONFIG_NAME } from "../../team/config.ts";
import { homeOf, isRunning, worktreeOf } from "../../team/places.ts";
import { readRecord } from "../../team/record.ts";
import { TeamSession } from "../../team/tmux.ts";
import { messageOf } from "../../util/errors.ts";
import { sameAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { present } from "../fields.ts";
import { operation } from "../operation.ts";
import { configOf } from "./planning.ts";

/** One member, as JSON. */
export interface MemberRow extends Partial<StatusFields> {
  alias: string;
  client?: string;
  role?: string;
  status: "running" | "stopped";
  /** The file no longer names it, but it runs or has a worktree. */
  former?: true;
  worktree?: string;
  branch?: string;
  /** The files in which its worktree has what the base branch lacks; `null` if that cannot be read. */
  unmerged_files: string[] | null;
  todo?: { message_id: string; title: string; state: string };
  tmux_session?: string;
}

/** The team. */
export const team = operation({
  name: "team",
  description: "The members of this repository's team: what each is doing, and what it has not merged.",
  input: v.object({}),
  async run(call): Promise<MemberRow[]> {
    const config = await configOf(call), members = config?.members ?? [], { aliases } = readRecord(call);
    const former = aliases.filter((alias) => !members.some((member) => sameAlias(member.alias, alias)))
      .filter((alias) => worktreeOf(call, alias) || isRunning(call, alias));
    if (members.length + former.length === 0) return [];
    const { store } = call, brokerId = call.broker.id, { root, base } = await homeOf(call, config?.base);
    const todos = summarizeTodos(store, brokerId).filter(({ state }) => ["held", "merging"].includes(state)),
      { name } = new TeamSession(call),
      rows: MemberRow[] = [];
    for (const alias of [...members.map((member) => member.alias), ...former]) {
      const member = members.find((each) => each.alias === alias), worktree = worktreeOf(call, alias);
      const found = findInstance(call, alias), isUp = found?.isRunning;
      const peer = isUp ? aliasOwner(store, brokerId, alias) : undefined;
      const changes = worktree && await changesOf(worktree, { target: `refs/heads/${base}` }).catch((error) => {
        call.note(`warning: cannot read the worktree of ${alias}, as from inside a sandbox: ${messageOf(error)}`);
        return null;
      });
      const todo = todos.find((each) => sameAlias(each.alias!, alias));
      rows.push({
        alias,
        status: isUp ? "running" : "stopped",
        ...peer && statusFields(agentStatus(call, peer)),
        ...present({
          client: isUp || !member ? found?.record.client : member.client,
          role: member?.role,
          former: member ? undefined : true as const,
          worktree: member && !member.branch ? root : worktree?.path,
          branch: worktree?.branch,
          todo: todo && { message_id: todo.messageId, title: todo.title, state: todo.state },
          tmux_session: isUp ? name : undefined,
        }),
        unmerged_files: changes === null ? null : changes?.files.map(({ path }) => path) ?? [],
      });
    }
    if (rows.some(({ status }) => status === "running") && config?.merge === "auto" && !hasKeeper(store, brokerId)) {
      call.note(`warning: nothing merges by itself, though ${CONFIG_NAME} says so: run \`c2c team up\``);
    }
    return rows;
  },
});
