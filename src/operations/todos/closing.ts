// The ways in which a to-do leaves its holder. `reply`, `ack`, `decline` and `delegate` come here too.
import {
  completeTodo,
  dismissHolder,
  finishTodo,
  giveTodo,
  giveUpOn,
  makeReady,
  returnTodo,
} from "../../coordination/todos.ts";
import { cancelTodo } from "../../coordination/todos_cancelling.ts";
import { fits, hasRefused, takerOf, whyOccupied } from "../../coordination/todos_fit.ts";
import { listedIn, nameTodo } from "../../coordination/todos_holding.ts";
import { MAX_REPORT_CHARACTERS } from "../../coordination/todos_merging.ts";
import { signatureOf } from "../../delivery/dispatch.ts";
import { requireSender } from "../../delivery/registration.ts";
import type { Forecast } from "../../delivery/status/forecast.ts";
import { agentStatus } from "../../delivery/status/status.ts";
import { handOutTodos } from "../../delivery/todo_offers.ts";
import { encodeBody, MAX_BODY_BYTES, oversizeBody } from "../../store/bodies.ts";
import { clonesIn } from "../../store/clones.ts";
import { jobOfPeer } from "../../store/jobs.ts";
import { notify } from "../../store/notices.ts";
import { humanPeer, type Peer, peerById } from "../../store/peers.ts";
import { spendTodoProof } from "../../store/proofs.ts";
import type { Store } from "../../store/store.ts";
import { unlessOutage } from "../../store/store_errors.ts";
import { hasKeeper } from "../../store/team.ts";
import { isHeld, recordBranch, type Todo, todoOf, updateTodo } from "../../store/todos.ts";
import { isFailing } from "../../store/turn_states.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import type { TodoRow } from "../dashboard/views.ts";
import { optionalText, present, text } from "../fields.ts";
import { lookUp } from "../mail/recipient.ts";
import { type Call, operation } from "../operation.ts";
import { idOf, lookForMerges, requireTodo, scriptOf } from "./_checks.ts";
import { describeRow, rowOf } from "./rows.ts";

/** Where a to-do stands after a call, and a sentence that says so. */
export interface TodoReceipt extends Pick<TodoRow, "message_id" | "state" | "holder" | "merged"> {
  ok: true;
  summary: string;
}

const TODO_ID = text("The to-do's id");
// The adder's mail also holds the report of the merge.
const MAX_RESULT_BYTES = MAX_BODY_BYTES - 4 * MAX_REPORT_CHARACTERS;
const MAX_REASON_CHARACTERS = 1000;
const MAX_HOLDERS = 8;

/** Finishes a to-do. The person may also say that one which is finished has been merged. */
export const doneTodo = operation({
  name: "todo_done",
  description: "Finish a to-do that you hold, once its work is done. Whoever added it is told.",
  tool: "preApproved",
  input: v.object({ id: TODO_ID, content: optionalText("The result") }),
  async run(call, { id, content }): Promise<TodoReceipt> {
    const { store } = call, caller = partyOf(call), result = content || "Done.";
    if (encodeBody(result).length > MAX_RESULT_BYTES) throw oversizeBody();
    const worktree = worktreeOf(call, caller, requireTodo(store, id));
    const todo = store.write(() => {
      const found = requireTodo(store, id);
      if (isPerson(caller) && found.state === "unmerged") return completeTodo(store, found);
      if (isPerson(caller) && found.state === "merging" && !hasKeeper(store, found.brokerId)) {
        return completeTodo(store, found);
      }
      return finishTodo(store, requireHeld(call, found, caller), { result, worktree });
    });
    if (todo.state === "unmerged") await lookForMerges(call, todo.brokerId);
    return receiptOf(store, todo);
  },
});

/** Gives a to-do back. From the person it starts afresh. */
export const dropTodo = operation({
  name: "todo_drop",
  description: "Give back a to-do that you hold. It goes to another agent, and is not offered to you again.",
  tool: "preApproved",
  input: v.object({ id: TODO_ID, reason: optionalText("Why, for its next holder") }),
  run(call, { id, reason }): TodoReceipt {
    const { store } = call, caller = partyOf(call);
    const todo = store.write(() => {
      const found = requireTodo(store, id);
      if (isPerson(caller) && ["held", "human", "ready"].includes(found.state)) return requeue(store, found, caller);
      const leaving = { reason: `dropped it${quotedReason(reason)}`, hasRefused: true };
      return returnTodo(store, requireHeld(call, found, caller), leaving);
    });
    return receiptOf(store, todo);
  },
});

/** `decline`, for a to-do. An agent gives it back, and the person cancels it. */
export function declineTodo(call: Call, id: string, reason: string): TodoReceipt {
  const { store } = call, caller = partyOf(call);
  if (!isPerson(caller)) return dropTodo.run(call, { id, reason });
  const todo = store.write(() => {
    const held = requireHeld(call, requireTodo(store, id), caller),
      what = `was declined by human${quotedReason(reason)}`;
    const body = `The to-do ${nameTodo(store, held)} ${what}.`;
    if (held.askerId !== caller.id) notify(store, held.askerId, { body, intent: "answer", replyTo: held.messageId });
    return cancelTodo(store, held, what);
  });
  return receiptOf(store, todo);
}

/** `delegate`, for a to-do. Only the person may give one to an agent that it is not for, or start one that is blocked. */
export function delegateTodo(
  call: Call,
  id: string,
  { name, note }: { name: string; note?: string },
): TodoReceipt & { holder: string; wake: Forecast } {
  const { store } = call, caller = partyOf(call), find = lookUp(call, caller, name);
  const { isUsersWord } = signatureOf(call, caller);
  const { todo, holder } = store.write(() => {
    let todo = requireTodo(store, id);
    const row = rowOf(store, todo);
    const mayMove = isPerson(caller)
      ? isHeld(todo) || row.state === "ready" || row.state === "blocked"
      : (todo.state === "held" || todo.state === "ready") && [todo.askerId, todo.assigneeId].includes(caller.id);
    if (!mayMove) throw new UserError(`Cannot pass on the to-do ${idOf(store, todo)}, which is ${describeRow(row)}`);
    const holder = requireFit(store, todo, { peer: find(), caller });
    if (todo.assigneeId === caller.id) recordBranch(store, caller.id, () => call.branch);
    if (isHeld(todo)) {
      todo = unseat(store, todoOf(store, todo)!, { caller, reason: `${caller.alias} gave it to ${holder.alias}` });
    }
    if (isPerson(caller)) todo = updateTodo(store, todo, { returns: 0, obstacle: null });
    if (!isUsersWord) spendTodoProof(store, todo);
    if (isPerson(holder) && !isPerson(caller)) {
      return { todo: giveUpOn(store, todo, `was passed on by ${caller.alias}${quotedReason(note)}`), holder };
    }
    const lead = note && `${caller.alias} says${quotedReason(note)}.`;
    return { todo: giveTodo(store, todo, { holder, lead }), holder };
  });
  return { ...receiptOf(store, todo), holder: holder.alias, wake: agentStatus(call, holder).wake };
}

/** A script may act for the person, as it may with the person's asks. */
function partyOf(call: Call): Peer {
  return scriptOf(call) ? humanPeer(call.store) : requireSender(call);
}

function isPerson({ brokerKind }: Peer): boolean {
  return brokerKind === "person";
}

/** Where the caller has worked, if its to-do belongs to a git repository. */
function worktreeOf(call: Call, caller: Peer, { brokerId }: Todo): string | undefined {
  const [clone] = clonesIn(call.store, brokerId);
  if (!clone) return undefined;
  // A tool's server may be in another folder than its agent, while a command runs where the agent has gone.
  const isOwnFolder = !call.options.sessionId && call.options.peerId === undefined && call.headFile !== undefined;
  const { path, worktree } = isOwnFolder ? call.repository : { path: undefined, worktree: undefined };
  const isInClone = clonesIn(call.store, brokerId).some((each) => each.path === path);
  // An agent with a worktree of its own may have stepped into the main one only to look.
  if (isInClone && (worktree !== path || caller.worktree === null)) return worktree;
  return caller.worktree ?? clone.path;
}

/** The to-do, if the caller holds it, with the branch that the caller is on. */
function requireHeld(call: Call, todo: Todo, caller: Peer): Todo {
  const { store } = call;
  if (isHeld(todo) && todo.assigneeId === caller.id) {
    recordBranch(store, caller.id, () => call.branch);
    return todoOf(store, todo)!;
  }
  const step = isPerson(caller)
    ? "`c2c delegate ID human` makes it yours, and `c2c retract ID` cancels it"
    : todo.state === "ready" && todo.formerHolders.length === 0
    ? "Take it first, with `c2c todo take ID`"
    : "Leave it";
  const standing = describeRow({ ...rowOf(store, todo), reason: undefined });
  throw new UserError(`You do not hold the to-do ${idOf(store, todo)}, which is ${standing}. ${step}`);
}

function requireFit(store: Store, todo: Todo, { peer, caller }: { peer: Peer; caller: Peer }): Peer {
  const refusal = (why: string): UserError =>
    new UserError(`Cannot give the to-do ${idOf(store, todo)} to ${peer.alias}, who ${why}: choose another agent`);
  if (todo.assigneeId === peer.id) throw refusal("has it already");
  if (isPerson(peer)) return peer;
  const listed = listedIn(store, todo.brokerId, peer.id);
  if (!listed || jobOfPeer(store, peer.id)) throw refusal("is no agent of its repository");
  const taker = takerOf(store, todo.brokerId, listed),
    occupation = taker.member && whyOccupied(store, todo.brokerId, taker);
  if (occupation) throw refusal(occupation);
  if (isPerson(caller)) return listed;
  if (!fits(todo, taker)) throw refusal(`is not among ${todo.audience ?? "the members that take to-dos"}`);
  if (hasRefused(store, todo, listed)) throw refusal("has given it up");
  if (todo.formerHolders.length >= MAX_HOLDERS) {
    throw new UserError(`This to-do has had ${MAX_HOLDERS} holders, which is the limit: finish it, or drop it`);
  }
  return listed;
}

/** Takes a to-do from its holder, who is told unless it is the caller. A failing one is woken, to see if it works. */
function unseat(store: Store, todo: Todo, { caller, reason }: { caller: Peer; reason: string }): Todo {
  const isOwn = todo.assigneeId === caller.id,
    left = dismissHolder(store, todo, { reason, hasRefused: isOwn && !isPerson(caller) });
  if (isOwn) return isPerson(caller) ? updateTodo(store, left, { formerHolders: todo.formerHolders }) : left;
  const body = `The to-do ${nameTodo(store, todo)} is no longer yours, since ${reason}. Leave it.`;
  notify(store, todo.assigneeId!, {
    body,
    replyTo: todo.messageId,
    addressed: isFailing(peerById(store, todo.assigneeId!).turn),
  });
  return left;
}

/** The person's drop. Unless it takes the to-do from an agent, everyone may be offered it again. */
function requeue(store: Store, todo: Todo, caller: Peer): Todo {
  const isAgents = todo.state === "held" && todo.assigneeId !== caller.id;
  const left = todo.state === "ready" ? todo : unseat(store, todo, { caller, reason: "human took it back" });
  const formerHolders = left.formerHolders.map((former, at, all) => ({
    ...former,
    hasRefused: isAgents && (former.hasRefused || at === all.length - 1),
  }));
  return makeReady(store, updateTodo(store, left, { returns: 0, formerHolders }));
}

function quotedReason(reason?: string): string {
  return reason?.trim() ? `: ${JSON.stringify(reason.slice(0, MAX_REASON_CHARACTERS).toWellFormed())}` : "";
}

function receiptOf(store: Store, changed: Todo): TodoReceipt {
  unlessOutage(() => handOutTodos(store));
  const todo = todoOf(store, changed)!, row = rowOf(store, todo), { message_id, state, holder, merged } = row;
  const advice = state === "merging" ? ". End your turn: mail wakes you if that fails" : "";
  const summary = `The to-do ${idOf(store, todo)} is ${
    merged === false ? `done, but ${row.reason}` : describeRow(row)
  }${advice}.`;
  return { ok: true, message_id, state, ...present({ holder, merged }), summary };
}
