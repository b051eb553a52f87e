import { requireSender } from "../../delivery/registration.ts";
import { git } from "../../platform/git.ts";
import { asksHeldBy } from "../../store/asks.ts";
import { unreadCount } from "../../store/inbox.ts";
import { type Peer, updatePeer } from "../../store/peers.ts";
import { waitsOf } from "../../store/waits.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { type WaitRow, waitRow } from "../coordination/waits.ts";
import { present, text } from "../fields.ts";
import { type Call, operation } from "../operation.ts";

/** What a peer is working on, and what waits for it. */
export interface Presence {
  task?: string;
  worktree?: string;
  branch?: string;
  unread: number;
  open_asks: number;
  waits: WaitRow[];
}

const MAX_TASK_CHARACTERS = 200;

/** Sets the caller's task line. */
export const setTask = operation({
  name: "set_task",
  description: "Say in one line what you are working on, for others to see in the list.",
  tool: "preApproved",
  input: v.object({ task: text("The line; empty clears it") }),
  run(call, { task }) {
    if (task.length > MAX_TASK_CHARACTERS) {
      throw new UserError(`The task line is over the limit of ${MAX_TASK_CHARACTERS} characters: shorten it`);
    }
    updatePeer(call.store, requireSender(call).id, { task: task.trim() || null });
    return { ok: true, task: task.trim() };
  },
});

/** The caller's task line. */
export const showTask = operation({
  name: "show_task",
  description: "The line that says what you are working on.",
  input: v.object({}),
  run: (call) => ({ ok: true, task: requireSender(call).task ?? "" }),
});

/** Tells what peers are doing. It asks git once for each worktree of a running peer. */
export function presenceReader(call: Call): (peer: Peer, isRunning: boolean) => Presence {
  const { store } = call;
  const branches = new Map<string, string | undefined>();
  const branchOf = (worktree: string): string | undefined => {
    if (!branches.has(worktree)) {
      branches.set(worktree, git(worktree, ["branch", "--show-current"]));
    }
    return branches.get(worktree) || undefined;
  };
  return (peer, isRunning) => {
    const worktree = peer.cwd === null ? null : peer.worktree; // It may have asked for its folder not to be shown.
    return {
      ...present({
        task: peer.task,
        worktree,
        branch: isRunning && worktree ? branchOf(worktree) : null,
      }),
      unread: unreadCount(store, peer.id),
      open_asks: asksHeldBy(store, peer.id).length,
      waits: waitsOf(store, peer.id).map(waitRow),
    };
  };
}
