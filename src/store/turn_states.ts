import type { Store } from "./store.ts";

/** Where a session is in its turns. */
export type TurnState = "idle" | "waking" | "working" | "approval" | "failing" | "ended";

/** Why a provider fails. */
export type FailureKind = "quota" | "authentication" | "network" | "other";

/** Failed model requests in a row. It stands until the model answers again. */
export interface Failure {
  /** The kind of the latest failure. */
  kind: FailureKind;
  /** The provider's or the client's own words, on one short line. */
  message?: string;
  /** When the first request failed. */
  since: number;
  /** When the latest request failed. */
  at: number;
}

/** An open dialog that asks the person for approval. */
export interface Dialog {
  /** The state that the session returns to when the dialog closes. */
  interrupts: "working" | "idle";
  /** Set if `c2c approval-reply` answers it. */
  token?: string;
}

/** A time in which mail starts no turn. */
export interface WakeDelay {
  cause: "abort" | "retry";
  from: number;
  until: number;
  /** Set if it holds back only the copies up to this id. */
  throughCopy?: number;
}

/** A session's turn state. Only `delivery/turn/runner.ts` stores a new one. */
export interface Turn {
  state: TurnState;
  /** When the session entered that state. */
  since: number;
  /** The client's id for the latest turn. */
  id?: string;
  startedAt?: number;
  /** A person began the running turn. */
  isByPerson?: boolean;
  /** How often mail has kept the latest turn going. */
  extensions: number;
  /** The running turn has yet to get the mail that its prompt's hook could not carry. */
  isOwedMail?: boolean;
  /** The wake that is under way was counted against the budget. */
  isWakeCharged?: boolean;
  dialog?: Dialog;
  failure?: Failure;
  /** How many turns in a row have failed, or have left their mail unsettled. */
  retries: number;
  /** When the first of some failed turns in a row failed, though the model may have answered in the later ones. */
  failingSince?: number;
  delay?: WakeDelay;
  /** Why the latest wake could not be sent. */
  wakeError?: string;
  /** Why no turn can be started, until the receiver that said so withdraws it. */
  obstacle?: string;
}

/** The stored form of a {@link Turn}. Its columns are null for a session that has reported none. */
export interface TurnColumns {
  turnState: TurnState | null;
  turnSince: number | null;
  turnDetails: string | null;
}

/** Reads a turn state from its columns. */
export function turnFrom({ turnState, turnSince, turnDetails }: TurnColumns): Turn {
  return {
    state: turnState ?? "idle",
    since: turnSince ?? 0,
    extensions: 0,
    retries: 0,
    ...JSON.parse(turnDetails ?? "{}"),
  };
}

/** Stores a session's turn state. */
export function saveTurn(store: Store, peerId: number, turn: Turn): void {
  const { state, since, ...details } = turn;
  const row = { peerId, state, since, blockedSince: blockedSince(turn), details: JSON.stringify(details) };
  store.insert("turn_states", row, { replace: true });
}

/** Whether a turn is running, or a dialog keeps one from starting. */
export function isInTurn({ state }: Turn): boolean {
  return state === "working" || state === "approval";
}

/**
 * Whether a session's provider is failing. A turn that its person has begun since counts as healthy until it fails too.
 */
export function isFailing({ failure, isByPerson, startedAt = 0 }: Turn): boolean {
  return failure !== undefined && !(isByPerson && failure.at <= startedAt);
}

/** Since when a session has been failing or waiting for approval, if it is. */
export function blockedSince(turn: Turn): number | undefined {
  return turn.state === "approval" ? turn.since : isFailing(turn) ? turn.failure!.since : undefined;
}

/** The sessions that are failing or waiting for approval. */
export function blockedSessions(store: Store): { peerId: number; blockedSince: number }[] {
  return store.all("SELECT peerId, blockedSince FROM turn_states WHERE blockedSince IS NOT NULL");
}

/** Gives a session that has reported nothing the state that it is read as, so that the index of sessions has it. */
export function ensureTurnState(store: Store, peerId: number): void {
  store.run("INSERT OR IGNORE INTO turn_states (peerId, state, since, details) VALUES (?, 'idle', 0, '{}')", peerId);
}
