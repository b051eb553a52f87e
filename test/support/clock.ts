import { DatabaseSync } from "node:sqlite";
import { storePath } from "./layout.ts";
import type { World } from "./world.ts";

const TIMES_IN_A_TURN = ["startedAt", "failingSince", "failure.since", "failure.at", "delay.from", "delay.until"];

/** Makes a session's turn state, its to-dos and all its mail as much older as if that many seconds had passed. */
export function age(world: World, alias: string, seconds: number) {
  using database = new DatabaseSync(storePath(world));
  const peer = `(SELECT peerId FROM registrations WHERE alias = '${alias}')`;
  const details = TIMES_IN_A_TURN.map((path) => `'$.${path}', (details ->> '$.${path}') - ${seconds}`).join();
  database.exec(`PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE;
    UPDATE turn_states SET since = since - ${seconds}, blockedSince = blockedSince - ${seconds},
      details = json_replace(details, ${details}) WHERE peerId = ${peer};
    UPDATE peers SET stuckToldFor = stuckToldFor - ${seconds} WHERE id = ${peer};
    UPDATE asks SET stuckToldFor = stuckToldFor - ${seconds} WHERE assigneeId = ${peer};
    UPDATE todos SET since = since - ${seconds}, goneAt = goneAt - ${seconds} WHERE assigneeId = ${peer};
    UPDATE messages SET ts = ts - ${seconds} WHERE id IN (SELECT messageRow FROM copies WHERE peerId = ${peer});
    COMMIT`);
}

/** Makes a session that is failing have done so for ten minutes, after which it loses its to-do. */
export function failForTenMinutes(world: World, alias: string) {
  age(world, alias, 600);
}

/** Ends the time in which a session's mail starts no turn, as after Esc or a failure. */
export function endDelay(world: World, alias: string) {
  using database = new DatabaseSync(storePath(world));
  database.exec(`PRAGMA busy_timeout = 10000; UPDATE turn_states SET details = json_remove(details, '$.delay')
    WHERE peerId = (SELECT peerId FROM registrations WHERE alias = '${alias}')`);
}

/** Moves the end of every session that has ended, and the last sign of life of every other, that far into the past. */
export function ageSessions(world: World, seconds: number) {
  using database = new DatabaseSync(storePath(world));
  database.exec(`PRAGMA busy_timeout = 10000; UPDATE turn_states SET since = since - ${seconds} WHERE state = 'ended';
    UPDATE peers SET lastActiveAt = lastActiveAt - ${seconds}`);
}
