import { decodeBody, encodeBody } from "./bodies.ts";
import type { Message } from "./messages.ts";
import { now, type SqlBool, type Store } from "./store.ts";

/**
 * Where a to-do is. It is `waiting` for its prerequisites, `human` once c2c has given up on it, `merging` while the
 * team's keeper has it, and `unmerged` from when it is finished until its changes are in the base branch.
 */
export type TodoState = "waiting" | "ready" | "held" | "human" | "merging" | "unmerged" | "done" | "cancelled";

/** A holder that did not finish a to-do. */
export interface FormerHolder {
  /** Its lasting id, which needs no change when another session continues it. */
  agentId: string;
  alias: string;
  branch?: string;
  /** What happened, in words that follow its alias. */
  reason: string;
  /** It gave the to-do up, and is not offered it again. */
  hasRefused?: boolean;
}

/** A message that waits in a repository's queue. While somebody holds it, it is also an open ask. */
export interface Todo {
  messageRow: number;
  messageId: string;
  ts: number;
  brokerId: number;
  /** Who added it. For a script's, that is the person. */
  askerId: number;
  /** The alias, role or client that it is for. */
  audience: string | null;
  /** The agent that `audience` names, if that is no member of the team. */
  targetId: number | null;
  /** The ids of the to-dos that must be in the base branch first. */
  prerequisites: string[];
  state: TodoState;
  /** When it entered that state. */
  since: number;
  /** Who holds it, or has finished it. */
  assigneeId: number | null;
  /** The branch on which that agent was last seen. */
  branch: string | null;
  /** Where it was finished. */
  worktree: string | null;
  /** Since when its holder has not been running. */
  goneAt: number | null;
  formerHolders: FormerHolder[];
  returns: number;
  failedMerges: number;
  /** Why its changes do not count as merged yet, or why it is with the person. */
  obstacle: string | null;
  /** Those who wait for its merge know that it will not come by itself. */
  isDelayTold: SqlBool;
}

/** What a new to-do is made from. */
export type NewTodo = Pick<Todo, "brokerId" | "askerId" | "audience" | "targetId" | "prerequisites" | "state">;

/** New values for a to-do. */
export type TodoChanges = Partial<Omit<Todo, "messageRow" | "messageId" | "ts" | "prerequisites" | "since">>;

/** What a worktree held that its base branch lacked, when a to-do was finished there. */
export interface RecordedWork {
  /** The main worktree of its clone, which outlasts a linked one. */
  clone: string;
  /** A commit with those changes, whose one parent is in the base branch. */
  commit: string;
  parent: string;
  /** A git pack of the objects that the commit adds. */
  pack: Uint8Array;
  /** The tip of the base branch that was last found to lack it. */
  lackedBy?: string;
}

/** The states in which a to-do still has work ahead of it. */
export const OPEN_STATES: readonly TodoState[] = ["waiting", "ready", "held", "human", "merging"];

/** A condition on `todos`: one that has yet to start comes after it. */
export const IS_AWAITED = `messageRow IN (SELECT id FROM messages WHERE messageId IN (
  SELECT value FROM todos AS later, json_each(later.prerequisites) WHERE later.state = 'waiting'))`;

const SELECT_TODOS = `SELECT messageRow, messageId, ts, brokerId, askerId, audience, targetId, prerequisites, state,
  since, assigneeId, todos.branch, worktree, goneAt, formerHolders, returns, failedMerges, obstacle, isDelayTold
  FROM todos CROSS JOIN messages ON id = messageRow`;
const PAGE_SIZE = 8;

/** Whether an agent or the person holds a to-do. */
export function isHeld({ state }: Todo): boolean {
  return state === "held" || state === "human";
}

/** Records that a stored message is a to-do. */
export function insertTodo(store: Store, { messageRow }: Message, todo: NewTodo): Todo {
  store.insert("todos", { ...todo, messageRow, prerequisites: JSON.stringify(todo.prerequisites), since: now() });
  return todoOf(store, { messageRow })!;
}

/** The to-do that a message is. */
export function todoOf(store: Store, { messageRow }: Pick<Message, "messageRow">): Todo | undefined {
  return select(store, "messageRow = ?", messageRow)[0];
}

/** Changes a to-do, and gives it as it then is. Setting its state, even to the same one, also sets `since`. */
export function updateTodo(store: Store, todo: Todo, changes: TodoChanges): Todo {
  const { state, formerHolders } = changes;
  const entries = Object.entries({
    ...changes,
    formerHolders: formerHolders && JSON.stringify(formerHolders),
    since: state && now(),
  }).filter(([, value]) => value !== undefined);
  const assignments = entries.map(([column]) => `${column} = ?`).join();
  store.run(`UPDATE todos SET ${assignments} WHERE messageRow = ?`, ...entries.map(([, v]) => v), todo.messageRow);
  if (state && state !== "merging") {
    store.run("UPDATE todos SET result = NULL, work = NULL, pack = NULL WHERE messageRow = ?", todo.messageRow);
  }
  return todoOf(store, todo)!;
}

/** Every to-do of a broker, oldest first. */
export function todosIn(store: Store, brokerId: number): Todo[] {
  return select(store, "brokerId = ?", brokerId);
}

/** The to-dos of a broker that were last done or cancelled. */
export function latestFinishedTodos(store: Store, brokerId: number, limit: number): Todo[] {
  const rows = "SELECT messageRow FROM todos WHERE state IN ('done', 'cancelled') AND brokerId = ? ORDER BY since DESC";
  return select(store, `messageRow IN (${rows} LIMIT ?)`, brokerId, limit === Infinity ? -1 : limit);
}

/** The to-dos in some states, of one broker or of all, oldest first. */
export function todosInStates(store: Store, states: readonly TodoState[], brokerId?: number): Todo[] {
  return select(store, `state IN (${listOf(states)}) AND brokerId = coalesce(?, brokerId)`, brokerId);
}

/** How many open to-dos each broker has, among those that have ever had one. */
export function openTodosByBroker(store: Store): Record<number, number> {
  const sql = `SELECT brokerId, sum(state IN (${listOf(OPEN_STATES)})) AS total FROM todos GROUP BY brokerId`;
  return Object.fromEntries(
    store.all<{ brokerId: number; total: number }>(sql).map((row) => [row.brokerId, row.total]),
  );
}

/** How many of a broker's to-dos are in some states. */
export function countTodos(store: Store, brokerId: number, states: readonly TodoState[]): number {
  const sql = `SELECT count(*) AS total FROM todos WHERE state IN (${listOf(states)}) AND brokerId = ?`;
  return store.get<{ total: number }>(sql, brokerId)!.total;
}

/** The to-dos that a peer holds, or whose merge it waits for. */
export function todosHeldBy(store: Store, peerId: number): Todo[] {
  return select(store, "state IN ('held', 'human', 'merging') AND assigneeId = ?", peerId);
}

/** The to-dos that one comes after, less those that have been purged. */
export function prerequisitesOf(store: Store, { prerequisites }: Pick<Todo, "prerequisites">): Todo[] {
  const rows = "SELECT id FROM messages WHERE messageId IN (SELECT value FROM json_each(?))";
  return prerequisites.length === 0 ? [] : select(store, `messageRow IN (${rows})`, JSON.stringify(prerequisites));
}

/** The to-dos that wait for one. */
export function dependentsOf(store: Store, { messageId }: Todo): Todo[] {
  return select(store, "state = 'waiting' AND instr(prerequisites, ?)", JSON.stringify(messageId));
}

/** Each broker that has a ready to-do, once for every agent outside its team that one is for, and once for the rest. */
export function readyQueues(store: Store): Pick<Todo, "brokerId" | "targetId">[] {
  return store.all("SELECT DISTINCT brokerId, targetId FROM todos WHERE state = 'ready'");
}

/** Which to-dos somebody fits. */
export interface Fit {
  peerId: number;
  /** The audiences that include it, in lower case. The empty one stands for the to-dos that name nobody. */
  audiences: readonly string[];
}

/** The ready to-dos of a broker that somebody fits, oldest first. They are fetched as far as the caller reads. */
export function* readyTodosFor(store: Store, brokerId: number, { peerId, audiences }: Fit): Generator<Todo> {
  const sql = `${SELECT_TODOS} WHERE state = 'ready' AND brokerId = ? AND messageRow > ?
    AND coalesce(targetId = ?, lower(coalesce(audience, '')) IN (SELECT value FROM json_each(?)))
    ORDER BY messageRow LIMIT ${PAGE_SIZE}`;
  for (let after = 0;;) {
    const page = store.all<StoredTodo>(sql, brokerId, after, peerId, JSON.stringify(audiences));
    yield* page.map(parse);
    if (page.length < PAGE_SIZE) return;
    after = page.at(-1)!.messageRow;
  }
}

/** A broker's `unmerged` to-dos that another waits for, or that were finished after a time. */
export function unmergedTodos(store: Store, brokerId: number, finishedAfter: number): Todo[] {
  return select(store, `state = 'unmerged' AND brokerId = ? AND (since > ? OR ${IS_AWAITED})`, brokerId, finishedAfter);
}

/** Whether something in a broker's queue cannot go on until a merge has been noticed. */
export function isMergeAwaited(store: Store, brokerId: number): boolean {
  const some = "SELECT 1 FROM todos WHERE state IN ('merging', 'unmerged') AND brokerId = ?";
  return store.get(`${some} LIMIT 1`, brokerId) !== undefined &&
    store.get(`${some} AND (state = 'merging' OR ${IS_AWAITED}) LIMIT 1`, brokerId) !== undefined;
}

/** Records the branch that the holder of some to-dos is on. Unless that has changed, it takes no write lock. */
export function recordBranch(store: Store, peerId: number, branch: () => string | undefined): void {
  const held = "state = 'held' AND assigneeId = ?";
  const rows = store.all<Pick<Todo, "branch">>(`SELECT branch FROM todos WHERE ${held}`, peerId);
  const name = rows.length > 0 ? branch() : undefined;
  if (name === undefined || rows.every((row) => row.branch === name)) return;
  store.write(() => store.run(`UPDATE todos SET branch = ? WHERE ${held}`, name, peerId));
}

/** Keeps what the holder of a `merging` to-do has said, until its adder is told. */
export function saveResult(store: Store, { messageRow }: Todo, result: string): void {
  store.run("UPDATE todos SET result = ? WHERE messageRow = ?", encodeBody(result), messageRow);
}

/** What {@link saveResult} has kept. */
export function resultOf(store: Store, { messageRow }: Todo): string {
  const row = store.get<{ result: Uint8Array | null }>("SELECT result FROM todos WHERE messageRow = ?", messageRow);
  return row?.result ? decodeBody(row.result) : "";
}

/** Keeps the changes of a finished to-do until its state next changes, unless others are on record already. */
export function saveWork(store: Store, { messageRow }: Todo, { pack, ...work }: RecordedWork): void {
  const sql = "UPDATE todos SET work = ?, pack = ? WHERE messageRow = ? AND coalesce(work ->> 'commit' = ?, 1)";
  store.run(sql, JSON.stringify(work), pack, messageRow, work.commit);
}

/** What {@link saveWork} has kept. */
export function workOf(store: Store, { messageRow }: Todo): RecordedWork | undefined {
  const sql = "SELECT work, pack FROM todos WHERE messageRow = ? AND work NOTNULL";
  const row = store.get<{ work: string; pack: Uint8Array }>(sql, messageRow);
  return row && { ...JSON.parse(row.work), pack: row.pack };
}

type StoredTodo = Omit<Todo, "prerequisites" | "formerHolders"> & { prerequisites: string; formerHolders: string };

function select(store: Store, condition: string, ...parameters: (string | number | undefined)[]): Todo[] {
  return store.all<StoredTodo>(`${SELECT_TODOS} WHERE ${condition} ORDER BY +messageRow`, ...parameters).map(parse);
}

function parse(row: StoredTodo): Todo {
  return { ...row, prerequisites: JSON.parse(row.prerequisites), formerHolders: JSON.parse(row.formerHolders) };
}

function listOf(states: readonly TodoState[]): string {
  return states.map((state) => `'${state}'`).join();
}
