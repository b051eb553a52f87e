import { storedSettings } from "../store/settings.ts";
import type { Store } from "../store/store.ts";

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
};

/** The settings in force for a peer, or for any peer that has none of its own. */
export function settingsFor(store: Store, peerId?: number): Settings {
  return { ...DEFAULT_SETTINGS, ...storedSettings(store, peerId) };
}
