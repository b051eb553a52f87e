import { unlessMissing } from "../util/errors.ts";
import { type Ask, askOf } from "./asks.ts";
import { type Broker, brokerById } from "./brokers.ts";
import { turnsFile } from "./captured_turns.ts";
import type { Store } from "./store.ts";

// Questions about the whole store, across its brokers.

/** Every broker that this machine's agents can be in. */
export function allBrokers(store: Store): Broker[] {
  return store.all<{ id: number }>(
    "SELECT id FROM brokers WHERE kind NOT IN ('person', 'relay') AND mergedInto IS NULL",
  )
    .map(({ id }) => brokerById(store, id));
}

/** The open asks, whoever holds them, oldest first. */
export function allOpenAsks(store: Store): Ask[] {
  return store.all<{ messageRow: number }>(
    "SELECT messageRow FROM asks INDEXED BY open_asks WHERE outcome IS NULL ORDER BY messageRow",
  ).map((row) => askOf(store, row)!);
}

/** A token that changes whenever anything is written. Only tokens from the same connection can be compared. */
export function revisionOf(store: Store): string {
  const { data_version: byOthers } = store.get<{ data_version: number }>("PRAGMA data_version")!;
  const { own } = store.get<{ own: number }>("SELECT total_changes() AS own")!;
  return [Deno.pid, byOthers, own, unlessMissing(() => Deno.statSync(turnsFile(store)).mtime?.getTime())].join(" ");
}
