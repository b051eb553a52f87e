import { todosToFollow } from "../../coordination/todos_following.ts";
import { startWatcherIfNeeded } from "../../delivery/conflict_watch.ts";
import { callerKind, findCaller, requireScript, type Script } from "../../identity/caller.ts";
import { ensureSigchldHandler } from "../../platform/children.ts";
import { selfCommand } from "../../platform/self.ts";
import { brokerById } from "../../store/brokers.ts";
import { type Message, requireMessage, uniqueShortId } from "../../store/messages.ts";
import type { Store } from "../../store/store.ts";
import { type Todo, todoOf } from "../../store/todos.ts";
import { hasWatcher } from "../../store/watchers.ts";
import { UserError } from "../../util/errors.ts";
import type { Call } from "../operation.ts";

/** The to-do with this id, or with a unique start of it. */
export function requireTodo(store: Store, id: string): Todo {
  const message = requireMessage(store, id), todo = todoOf(store, message);
  if (todo) return todo;
  throw new UserError(`Message ${idOf(store, message)} is no to-do: \`c2c todo\` lists those`);
}

/** The script that makes a call, if one does. It adds to-dos under a name that is nobody's, for the person. */
export function scriptOf(call: Call): Script | undefined {
  const { scriptName } = call.options;
  if (scriptName === undefined && (callerKind(call) !== "script" || findCaller(call))) return undefined;
  return requireScript(call, scriptName ?? "script");
}

/** A to-do's id as people and models are shown it. */
export function idOf(store: Store, { messageId }: Pick<Message, "messageId">): string {
  return uniqueShortId(store, messageId);
}

/**
 * Has a child look at the worktrees of a broker's finished to-dos, which this process has given up the right to read. If
 * that fails, the watcher does it later.
 */
export async function lookForMerges({ store }: Call, brokerId: number): Promise<void> {
  if (todosToFollow(store, brokerId).length === 0) return;
  const broker = brokerById(store, brokerId);
  const [program, ...args] = [...selfCommand(), "check-todos", "--broker-root", broker.root];
  try {
    ensureSigchldHandler();
    await new Deno.Command(program!, { args, cwd: "/", stdin: "null", stdout: "null", stderr: "null" }).output();
    if (!hasWatcher(store, brokerId)) startWatcherIfNeeded(store, broker);
  } catch {
    // What the caller has stored stands, so this must not look like a failure.
  }
}
