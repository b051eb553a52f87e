// An agent outlives its sessions. Its record is that of its latest session, to which everything passes.
import { recheckClaims } from "./claims.ts";
import type { Store } from "./store.ts";

/** Every column that names the agent to which a row belongs, apart from those of mail. */
const REFERENCES = [
  ["asks", "assigneeId"],
  ["asks", "askerId"],
  ["todos", "assigneeId"],
  ["todos", "askerId"],
  ["todos", "targetId"],
  ["waits", "peerId"],
  ["waits", "senderId"],
  ["claims", "peerId"],
  ["jobs", "parentId"],
  ["schedules", "ownerId"],
  ["schedules", "targetId"],
  ["agent_ids", "peerId"],
  ["former_aliases", "peerId"],
  ["peers", "successorId"],
] as const;

/** Gives one peer's mail, history and open work to another, which goes on as the same agent. Call it inside a write. */
export function continueAgent(store: Store, { from, to }: { from: number; to: number }): void {
  store.run("UPDATE copies SET peerId = ?, leasedBy = NULL, previewed = 0 WHERE peerId = ?", to, from);
  // Where both have used one key, it goes on standing for the successor's message.
  store.run("UPDATE OR IGNORE messages SET senderId = ? WHERE senderId = ?", to, from);
  store.run("UPDATE messages SET senderId = ?, key = NULL WHERE senderId = ?", to, from);
  for (const [table, column] of REFERENCES) {
    store.run(`UPDATE ${table} SET ${column} = ? WHERE ${column} = ?`, to, from);
  }
  recheckClaims(store);
  store.run("UPDATE registrations SET listed = 0 WHERE peerId = ?", from);
  store.run("UPDATE peers SET successorId = iif(id = ?1, NULL, ?1) WHERE id IN (?1, ?2)", to, from);
  store.run(
    `UPDATE peers SET unreadToldThrough = (SELECT max(unreadToldThrough) FROM peers WHERE id IN (?1, ?2))
     WHERE id = ?1`,
    to,
    from,
  );
}

/**
 * The ids by which other machines know an agent, oldest first. The first is made on demand. An agent has more than one
 * if it took an ended agent's alias after it had been given its own.
 */
export function agentIdsOf(store: Store, peerId: number): string[] {
  const stored = (): string[] =>
    store.all<{ agentId: string }>("SELECT agentId FROM agent_ids WHERE peerId = ? ORDER BY rowid", peerId)
      .map(({ agentId }) => agentId);
  const ids = stored();
  if (ids.length > 0) return ids;
  store.run("INSERT INTO agent_ids VALUES (?, ?)", crypto.randomUUID(), peerId);
  return stored();
}

/** The id of the peer that is now the agent with one of {@link agentIdsOf}. */
export function peerIdOfAgent(store: Store, agentId: string): number | undefined {
  return store.get<{ peerId: number }>("SELECT peerId FROM agent_ids WHERE agentId = ?", agentId)?.peerId;
}
