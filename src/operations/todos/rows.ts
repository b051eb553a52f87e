import { historyOf } from "../../coordination/todos.ts";
import { candidatesFor, hasRefused, membersIn, type Taker } from "../../coordination/todos_fit.ts";
import { holderAlias } from "../../coordination/todos_holding.ts";
import { whyPassedOver } from "../../delivery/todo_offers.ts";
import { excerptOf } from "../../store/asks.ts";
import { messageById } from "../../store/messages.ts";
import { peerById } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import { hasKeeper } from "../../store/team.ts";
import { prerequisitesOf, type Todo } from "../../store/todos.ts";
import { isFailing } from "../../store/turn_states.ts";
import { firstOf } from "../../util/lists.ts";
import type { TodoRow } from "../dashboard/views.ts";
import { present } from "../fields.ts";
import { idOf } from "./_checks.ts";

/** Describes the to-dos of one broker. It looks at each member once, however many to-dos wait for it. */
export class TodoRows {
  readonly #reasons = new Map<number, string | undefined>();
  readonly #failures = new Map<number, Todo | undefined>();
  #members?: Taker[];

  constructor(readonly store: Store, readonly brokerId: number) {}

  /** A to-do as JSON. */
  of(todo: Todo): TodoRow {
    const { store } = this, { state, assigneeId, targetId, prerequisites, formerHolders } = todo;
    const message = messageById(store, todo.messageId)!;
    const isFinished = state === "done" || state === "unmerged";
    return {
      message_id: todo.messageId,
      state: isFinished ? "done" : state === "waiting" && this.#failureBefore(todo) ? "blocked" : state,
      content: excerptOf(store, todo),
      from: message.senderId === null ? message.fromAlias : peerById(store, message.senderId).alias,
      ts: todo.ts,
      since: todo.since,
      ...present({
        for: targetId === null ? todo.audience : peerById(store, targetId).alias,
        after: prerequisites.length > 0 ? prerequisites : null,
        holder: assigneeId === null || state === "cancelled" ? null : holderAlias(store, todo),
        branch: todo.branch,
        merged: isFinished ? state === "done" : null,
        reason: this.#reasonFor(todo),
        history: formerHolders.length > 0 ? historyOf(todo) : null,
      }),
    };
  }

  /** Why a to-do gets no further, if that needs saying. */
  #reasonFor(todo: Todo): string | undefined {
    switch (todo.state) {
      case "waiting":
        return this.#whyWaiting(todo);
      case "ready":
        return this.#whyUntaken(todo);
      case "held":
        return this.#whyStalled(todo);
      case "merging":
        return hasKeeper(this.store, todo.brokerId) ? undefined : "the team's keeper is not running to merge it";
      case "unmerged":
        return todo.obstacle ?? "its changes have yet to be compared with the base branch";
      default:
        return todo.obstacle ?? undefined;
    }
  }

  #whyWaiting(todo: Todo): string {
    const { store } = this, failed = this.#failureBefore(todo);
    if (failed) {
      return `it comes after ${idOf(store, failed)}, which is ${failed.state === "human" ? "with human" : "cancelled"}`;
    }
    const awaited = prerequisitesOf(store, todo).filter(({ state }) => state !== "done").map((other) =>
      `${idOf(store, other)}${other.state === "unmerged" || other.state === "merging" ? " to be merged" : ""}`
    );
    return `it waits for ${firstOf(awaited)}`;
  }

  #whyUntaken(todo: Todo): string {
    const { store, brokerId } = this;
    const reasons = candidatesFor(store, todo, this.#members ??= membersIn(store, brokerId)).map((taker) => {
      const { id, alias } = taker.peer;
      if (hasRefused(store, todo, taker.peer)) return `${alias} has dropped it`;
      if (!this.#reasons.has(id)) this.#reasons.set(id, whyPassedOver(store, brokerId, taker));
      return `${alias} ${this.#reasons.get(id) ?? "is free"}`;
    });
    return reasons.join("; ") || "no member of a team fits it, so it waits for `c2c todo take`";
  }

  #whyStalled(todo: Todo): string | undefined {
    const { alias, turn } = peerById(this.store, todo.assigneeId!);
    if (todo.goneAt !== null || turn.state === "ended") {
      return `${alias} has ended, and loses it unless it starts again`;
    }
    if (turn.state === "approval") return `${alias} is waiting for approval`;
    if (isFailing(turn)) return `${alias} is failing`;
    const hasStopped = turn.state === "idle" && turn.startedAt !== undefined && turn.since > todo.since;
    return hasStopped ? `${alias} has ended its turn without finishing it` : undefined;
  }

  /** The prerequisite, however far back, that keeps a waiting to-do from ever starting by itself. */
  #failureBefore(first: Todo): Todo | undefined {
    const failures = this.#failures;
    // A chain may be thousands long, which is too deep for recursion.
    for (const stack = [first]; stack.length > 0;) {
      const todo = stack.at(-1)!, before = failures.has(todo.messageRow) ? [] : prerequisitesOf(this.store, todo);
      const unknown = before.filter(({ state, messageRow }) => state === "waiting" && !failures.has(messageRow));
      stack.push(...unknown);
      if (unknown.length > 0 || failures.has(stack.pop()!.messageRow)) continue;
      const causes = before.map((other) =>
        other.state === "cancelled" || other.state === "human" ? other : failures.get(other.messageRow)
      );
      failures.set(todo.messageRow, causes.find(Boolean));
    }
    return failures.get(first.messageRow);
  }
}

/** One to-do as JSON. */
export function rowOf(store: Store, todo: Todo): TodoRow {
  return new TodoRows(store, todo.brokerId).of(todo);
}

/** Where a to-do stands, in words that follow "is". */
export function describeRow({ state, holder, reason }: TodoRow): string {
  const standing = state === "held" || state === "human"
    ? `with ${holder}`
    : state === "merging"
    ? "being merged"
    : state;
  return reason ? `${standing}: ${reason}` : standing;
}
