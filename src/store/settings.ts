import type { Store } from "./store.ts";

const EVERYONE = 0;

/** The settings that were set for everyone, overlaid with those set for one peer. */
export function storedSettings(store: Store, peerId?: number): Record<string, unknown> {
  const rows = store.all<{ key: string; value: string }>(
    "SELECT key, value FROM settings WHERE peerId IN (?, ?) ORDER BY peerId",
    EVERYONE,
    peerId,
  );
  return Object.fromEntries(rows.map(({ key, value }) => [key, JSON.parse(value)]));
}

/** Sets a value for one peer, or for everyone. */
export function storeSetting(store: Store, setting: { peerId?: number; key: string; value: unknown }): void {
  const { peerId = EVERYONE, key, value } = setting;
  store.run("INSERT OR REPLACE INTO settings VALUES (?, ?, ?)", peerId, key, JSON.stringify(value));
}
