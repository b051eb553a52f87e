// Takes to-dos back from holders that get nowhere.
import { seemsEnded } from "../identity/liveness.ts";
import { hasVanished } from "../identity/vanished.ts";
import { copyOf, messageById } from "../store/messages.ts";
import { notify } from "../store/notices.ts";
import { isEnded, type Peer, peerById, registrationsOf } from "../store/peers.ts";
import { now, type Store } from "../store/store.ts";
import { hasKeeper } from "../store/team.ts";
import { type Todo, todoOf, todosInStates, updateTodo } from "../store/todos.ts";
import { isFailing, isInTurn } from "../store/turn_states.ts";
import { giveTodo, returnTodo } from "./todos.ts";
import { holderAlias, letGo, nameTodo } from "./todos_holding.ts";

/** A change to one to-do, to be made inside a write. */
type Step = () => unknown;

/** The holder of some to-dos, and the brokers in which it is running. */
interface Holder {
  peer: Peer;
  runsIn: number[];
}

// This outlasts a `/clear` or a restart.
const SECONDS_TO_COME_BACK = 20;
const MINUTES_OF_FAILING = 10;
const MINUTES_TO_WAKE = 5;
// Every receiver looks at every ring, and with this many held that would starve whoever waits for the write lock.
const MANY_HELD = 100;
const PAUSE_WITH_MANY_MS = 10_000;

let nextLookAt = 0;

/** Looks at the holder of every to-do, and does what is due. It runs no program, and mostly takes no write lock. */
export async function checkHolders(store: Store): Promise<void> {
  if (performance.now() < nextLookAt) return;
  const todos = todosInStates(store, ["held", "merging"]);
  if (todos.length > MANY_HELD) nextLookAt = performance.now() + PAUSE_WITH_MANY_MS;
  for (const [peerId, own] of Map.groupBy(todos, ({ assigneeId }) => assigneeId!)) {
    const seen = peerById(store, peerId);
    if (seen.brokerKind === "person") continue;
    const vanishedPid = await hasVanished(store, seen) ? seen.pid : undefined;
    const holder = holderOf(store, peerId, vanishedPid);
    for (const todo of own.filter((todo) => stepFor(store, todo, holder))) {
      store.write(() => {
        const current = todoOf(store, todo);
        if (current?.assigneeId === peerId) stepFor(store, current, holderOf(store, peerId, vanishedPid))?.();
      });
    }
  }
}

function holderOf(store: Store, peerId: number, vanishedPid?: number | null): Holder {
  const registrations = registrationsOf(store, peerId), peer = registrations[0]!;
  const isRunning = !seemsEnded(store, peer) && peer.pid !== vanishedPid;
  return { peer, runsIn: registrations.filter(({ listed }) => listed && isRunning).map(({ brokerId }) => brokerId) };
}

function stepFor(store: Store, todo: Todo, { peer: holder, runsIn }: Holder): Step | undefined {
  if (todo.state === "merging") {
    return todo.isDelayTold || hasKeeper(store, todo.brokerId) ? undefined : () => tellOfMissingKeeper(store, todo);
  }
  if (todo.state !== "held") return undefined;
  const { turn } = holder;
  const hasLasted = (since: number, minutes: number): boolean => now() - Math.max(since, todo.since) >= minutes * 60;
  if (!runsIn.includes(todo.brokerId)) {
    const goneAt = Math.min(todo.goneAt ?? Infinity, isEnded(holder) ? turn.since : Infinity);
    if (goneAt === Infinity) return () => updateTodo(store, todo, { goneAt: now() });
    return now() - goneAt < SECONDS_TO_COME_BACK ? undefined : () => takeBack(store, todo, "ended", { hasEnded: true });
  }
  if (todo.goneAt !== null) return () => updateTodo(store, todo, { goneAt: null });
  if (turn.state === "approval") return undefined;
  if (isFailing(turn)) {
    const reason = `was failing for ${MINUTES_OF_FAILING} minutes`;
    return hasLasted(turn.failure!.since, MINUTES_OF_FAILING) ? () => takeBack(store, todo, reason) : undefined;
  }
  const isNewSession = turn.state === "idle" && turn.startedAt === undefined && turn.since > todo.since;
  if (isInTurn(turn) || !(isNewSession || hasLasted(0, MINUTES_TO_WAKE))) return undefined;
  const { ending, attempts } = copyOf(store, messageById(store, todo.messageId)!, holder.id) ?? {};
  if (ending !== null) return isNewSession ? () => giveAgain(store, todo, holder) : undefined;
  return attempts === 0 && hasLasted(0, MINUTES_TO_WAKE) ? () => takeBack(store, todo, "did not wake") : undefined;
}

/**
 * The notice wakes a holder that is still running. That shows when it works again, and until then it is passed over for
 * having mail to read.
 */
function takeBack(store: Store, todo: Todo, reason: string, { hasEnded = false } = {}): void {
  returnTodo(store, todo, { reason, hasEnded });
  const body = `The to-do ${nameTodo(store, todo)} is no longer yours, since your session ${reason}. Leave it.`;
  notify(store, todo.assigneeId!, { body, replyTo: todo.messageId, deferred: hasEnded });
}

/** Nothing else would make a session that has just begun go on with its agent's to-do. */
function giveAgain(store: Store, todo: Todo, holder: Peer): void {
  letGo(store, todo);
  giveTodo(store, todo, {
    holder,
    lead: "You held this to-do before your session began anew, so some of it may be done.",
  });
}

function tellOfMissingKeeper(store: Store, todo: Todo): void {
  const alias = holderAlias(store, todo);
  const body = `${alias} has finished the to-do ${nameTodo(store, todo)}, but the team's keeper is not running to ` +
    `merge it. \`c2c team up\` starts that, and \`c2c team merge ${alias}\` merges it now.`;
  notify(store, todo.askerId, { body, intent: "answer", replyTo: todo.messageId });
  updateTodo(store, todo, { isDelayTold: 1 });
}
