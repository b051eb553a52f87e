import type { Store } from "./store.ts";

/** What a session, or the user for all sessions, has chosen about being woken. */
export interface Settings {
  /** Wake for all mail, not only for what is addressed to the session. */
  autoWake: boolean;
  /** Wake for mail that names the session. */
  wakeOnDirect: boolean;
  /** How far away a sender may be and still wake the session. */
  wakeFrom: "repo" | "host" | "paired";
  /** How long a chain of replies may grow and still wake. */
  maxHops: number;
  /** How many wakes may pass without a person's prompt; 0 is no limit. */
  wakeBudget: number;
  /** Type into the session's pane, where nothing else can wake it. */
  paneNudge: boolean;
  /** Keep the prompt and the final answer of each turn, for the dashboard. */
  captureTurns: boolean;
  /** Show a notice on the desktop when the session asks `human`. */
  desktopNotice: boolean;
  /** Tell the session of its merge conflicts, and of changes that cross a claim or another agent's edit. */
  conflictNotices: boolean;
  /** Which tools a plugin offers. It asks before its session is known, so this is only ever set for everyone. */
  tools: "core" | "all";
}

/** The settings that hold until someone changes them. */
export const DEFAULT_SETTINGS: Settings = {
  autoWake: false,
  wakeOnDirect: true,
  wakeFrom: "paired",
  maxHops: 6,
  wakeBudget: 50,
  paneNudge: true,
  captureTurns: false,
  desktopNotice: true,
  conflictNotices: true,
  tools: "core",
};

/** The settings in force for a peer, or for any peer that has none of its own. */
export function settingsFor(store: Store, peerId?: number): Settings {
  return { ...DEFAULT_SETTINGS, ...storedSettings(store, peerId) };
}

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
