import { DatabaseSync } from "node:sqlite";
import { storePath } from "../support/layout.ts";
import { type Json, Peer } from "../support/peer.ts";
import type { Machine } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";

/** Starts a session with an id of its own under an alias. */
export function start(world: World, alias: string, cwd?: string, env?: Record<string, string>) {
  return Peer.register(world, alias, { sessionId: crypto.randomUUID(), cwd, env });
}

/** Kills a session, and looks at it until c2c has recorded its end. */
export async function end(world: World, ...sessions: Peer[]) {
  for (const session of sessions) await session.kill();
  for (const _ of [1, 2, 3]) await world.c2c(["list", "--global"]);
}

/** The rows of a query on a world's store. */
export function rowsIn(world: World, sql: string): Json[] {
  using database = new DatabaseSync(storePath(world));
  database.exec("PRAGMA busy_timeout = 10000");
  return database.prepare(sql).all().map((row) => ({ ...row }));
}

/** Waits until a machine has heard that a session of the other one runs under an alias. */
export function untilReported(machine: Machine, { sessionId }: Peer, alias: string) {
  const roster = () => JSON.parse(rowsIn(machine.world, "SELECT roster FROM machines")[0].roster ?? "[]");
  return until(
    `${alias} to be reported`,
    () => roster().findLast((entry) => entry.alias === alias && entry.session_id === sessionId),
  );
}

/** Waits for a session's next mail, and takes it. */
export function next(session: Peer): Promise<Json[]> {
  return session.json(["wait-inbox", "--timeout", "60"]);
}
