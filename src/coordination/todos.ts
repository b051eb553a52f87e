// How a to-do moves from state to state. Each function runs inside a write.
import { agentIdsOf } from "../store/agents.ts";
import { ring } from "../store/doorbell.ts";
import { markAnswered } from "../store/inbox.ts";
import { isInboxFull, post } from "../store/mail.ts";
import { copyOf, messageById, uniqueShortId } from "../store/messages.ts";
import { addressedTo, notify } from "../store/notices.ts";
import { humanPeer, type Peer, peerById } from "../store/peers.ts";
import { spendTodoProof } from "../store/proofs.ts";
import type { Store } from "../store/store.ts";
import { dependentsOf, prerequisitesOf, resultOf, saveResult, type Todo, updateTodo } from "../store/todos.ts";
import { firstOf } from "../util/lists.ts";
import { tellThoseWaiting } from "./todos_cancelling.ts";
import { candidatesFor, hasRefused } from "./todos_fit.ts";
import { hold, holderAlias, isKeptBy, letGo, nameTodo, takeAway } from "./todos_holding.ts";

/** Why a holder does not finish a to-do. */
export interface Leaving {
  /** In words that follow its alias. */
  reason: string;
  /** It has given the to-do up itself. */
  hasRefused?: boolean;
}

/** After this many returns, a to-do goes to the person. */
const MAX_RETURNS = 3;

const FORMER_HOLDERS_NAMED = 5;

/** Gives a to-do that has no holder to a peer, with a note of what that should know before it begins. */
export function giveTodo(store: Store, todo: Todo, { holder, lead }: { holder: Peer; lead?: string }): Todo {
  const before = prerequisitesOf(store, todo).filter(({ state, worktree }) => state === "done" && worktree !== null);
  const builds = before.length > 0 && !isKeptBy(store, todo.brokerId, holder.id) &&
    `It builds on ${firstOf(before.map(({ messageId }) => uniqueShortId(store, messageId)))}, whose work is now in ` +
      "the base branch: bring that into your worktree first.";
  const note = [lead, builds, ...historyOf(todo)].filter(Boolean).join(" ");
  return hold(store, todo, { holder, note });
}

/** A sentence for each of a to-do's latest former holders. */
export function historyOf({ formerHolders }: Todo): string[] {
  return formerHolders.slice(-FORMER_HOLDERS_NAMED).map(({ alias, branch, reason }) =>
    `${alias} had it${branch ? ` on the branch ${branch}` : ""}, and ${reason}.`
  );
}

/** Takes a to-do from its holder, and records who that was. The caller sets the next state. */
export function dismissHolder(store: Store, todo: Todo, leaving: Leaving): Todo {
  takeAway(store, todo);
  const agentId = agentIdsOf(store, todo.assigneeId!)[0]!;
  const former = { agentId, alias: holderAlias(store, todo), branch: todo.branch ?? undefined, ...leaving };
  const formerHolders = [...todo.formerHolders, former];
  return updateTodo(store, todo, { formerHolders, assigneeId: null, branch: null, goneAt: null, failedMerges: 0 });
}

/** Puts a to-do back in the queue or, after too many returns, gives it to the person. */
export function returnTodo(store: Store, held: Todo, { hasEnded, ...leaving }: Leaving & { hasEnded?: boolean }): Todo {
  const todo = updateTodo(store, dismissHolder(store, held, leaving), { returns: held.returns + 1 });
  if (todo.returns >= MAX_RETURNS) return giveUpOn(store, todo, `has come back ${MAX_RETURNS} times`);
  const ready = makeReady(store, todo);
  // A team's member comes back with `team up`, but nothing starts any other agent again.
  const isStranded = (hasEnded && todo.targetId === held.assigneeId) ||
    candidatesFor(store, ready).every(({ peer }) => hasRefused(store, ready, peer));
  const body = `The to-do ${nameTodo(store, todo)} is back in the queue. ${historyOf(todo).at(-1)}` +
    (isStranded ? " Nobody else would be woken for it, so it waits for `c2c todo take` or `c2c delegate`." : "");
  const urgency = isStranded ? { intent: "answer" } as const : { deferred: true };
  if (todo.askerId !== held.assigneeId) notify(store, todo.askerId, { body, replyTo: todo.messageId, ...urgency });
  return ready;
}

/** Gives the person a to-do that has no holder. `what` says why, in words that follow its name. */
export function giveUpOn(store: Store, todo: Todo, what: string): Todo {
  const person = humanPeer(store), id = uniqueShortId(store, todo.messageId), history = historyOf(todo).join(" ");
  const outcome = `${what}, and is now with human`;
  const told = tellThoseWaiting(store, todo, (ids) => `${outcome}. Until it is done, these will not start: ${ids}.`);
  if (todo.askerId !== person.id && !told.includes(todo.askerId)) {
    const body = `The to-do ${nameTodo(store, todo)} ${outcome}. ${history}`;
    notify(store, todo.askerId, { body, intent: "answer", replyTo: todo.messageId });
  }
  const note = `The to-do ${id} ${what}. ${history} \`c2c todo drop ${id}\` queues it afresh, ` +
    `\`c2c delegate ${id} ALIAS\` gives it to an agent, \`c2c todo done ${id}\` finishes it and ` +
    `\`c2c decline ${id} TEXT\` cancels it.`;
  return updateTodo(store, hold(store, todo, { holder: person, note, state: "human" }), { obstacle: `it ${what}` });
}

/** Queues a to-do that has no holder, and rings those whose timers may hand it out. */
export function makeReady(store: Store, todo: Todo): Todo {
  const ready = updateTodo(store, todo, { state: "ready", obstacle: null });
  // Any one receiver hands it to whoever is free, but those of the others must learn that the queue is in use.
  for (const { peer } of candidatesFor(store, ready)) ring(store, peer.id);
  return ready;
}

/** Finishes a to-do for its holder. Without a `worktree` there is nothing to merge. */
export function finishTodo(
  store: Store,
  held: Todo,
  { result, worktree }: { result: string; worktree?: string },
): Todo {
  const copy = copyOf(store, messageById(store, held.messageId)!, held.assigneeId!);
  if (copy) markAnswered(store, copy);
  letGo(store, held);
  const isKept = isKeptBy(store, held.brokerId, held.assigneeId!);
  const state = isKept ? "merging" : "unmerged";
  const todo = updateTodo(store, held, { state, worktree: worktree ?? null, obstacle: null, isDelayTold: 0 });
  if (isKept) return saveResult(store, todo, result), todo;
  spendTodoProof(store, todo);
  answerAdder(store, todo, result);
  return worktree === undefined ? completeTodo(store, todo) : todo;
}

/** Records that a finished to-do's changes are in the base branch, and queues what waited only for that. */
export function completeTodo(store: Store, finished: Todo, { summary }: { summary?: string } = {}): Todo {
  if (finished.state === "merging") {
    answerAdder(store, finished, [resultOf(store, finished), summary].filter(Boolean).join("\n\n"));
  }
  spendTodoProof(store, finished);
  const todo = updateTodo(store, finished, { state: "done", obstacle: null });
  for (const dependent of dependentsOf(store, todo)) {
    if (prerequisitesOf(store, dependent).every(({ state }) => state === "done")) makeReady(store, dependent);
  }
  return todo;
}

function answerAdder(store: Store, todo: Todo, body: string): void {
  const { messageId, askerId, assigneeId, branch } = todo;
  if (askerId === assigneeId) return;
  const answer = { intent: "answer", replyTo: messageId } as const, fromAlias = holderAlias(store, todo);
  // The queue must go on even if the adder's inbox is full, which still takes a notice.
  if (isInboxFull(store, askerId)) return void notify(store, askerId, { ...answer, body: `${fromAlias}: ${body}` });
  post(
    store,
    {
      ...answer,
      body,
      fromAlias,
      senderId: assigneeId!,
      kind: "direct",
      conversationId: messageId,
      branch: branch ?? undefined,
    },
    [addressedTo(peerById(store, askerId))],
  );
}
