// What the dashboard's operations give. The page imports these too, so this file imports nothing that needs Deno.
import type { FileConflict } from "../../repository/conflicts/findings.ts";

export type { ConflictKind, Excerpt } from "../../repository/conflicts/findings.ts";

/** A condition that an agent is in. `running` is for an agent whose turns nothing reports, and `gone` for
 * one that has ended lately, perhaps by a crash. */
export type Status =
  | "gone"
  | "approval"
  | "failing"
  | "deaf"
  | "spent"
  | "busy"
  | "idle"
  | "running"
  | "dnd"
  | "paused"
  | "ended";

/** What each status is called, the most pressing first. */
export const STATUS_NAMES: Record<Status, string> = {
  approval: "Needs approval",
  failing: "Failing",
  gone: "Just ended",
  deaf: "Won’t wake",
  spent: "Budget spent",
  busy: "Working",
  idle: "Idle",
  running: "Running",
  dnd: "Do not disturb",
  paused: "Paused",
  ended: "Ended",
};

/** A session, in its home broker. */
export interface Agent {
  id: number;
  alias: string;
  broker_id: number;
  /** The client's name for people. */
  client?: string;
  /** The main status: what the agent is doing or, if it is idle, what holds its mail back. */
  status: Status;
  /** The other statuses that apply. A machine with an older c2c does not send them. */
  also?: Status[];
  /** Whether a message would wake it; if not, the reason ends with the remedy. */
  wake: { expected: boolean | null; reason: string };
  /** What it wants approved, if c2c knows. */
  approval?: string;
  task?: string;
  worktree?: string;
  branch?: string;
  dnd: boolean;
  unread: number;
  open_asks: number;
  wakes_spent: number;
  /** 0 is no limit. */
  wake_budget: number;
  last_active_at: number;
  /** Left out if nothing has recorded its end yet. */
  ended_at?: number;
}

/** A paired machine, with the agents that it last said were running. */
export interface PairedMachine {
  name: string;
  /** Why it cannot be reached. Then nothing is known of how its agents are. */
  problem?: string;
  agents: { alias: string; client?: string; task?: string; statuses: Status[]; wake: Agent["wake"] }[];
}

/** A repository's broker, or the machine-wide one. */
export interface Place {
  id: number;
  name: string;
  path?: string;
  /** Its own pause, whatever the machine's is. */
  paused: boolean;
}

/** A sender or a recipient. A party that is not a session of this machine has no id. */
export interface Party {
  alias: string;
  id?: number;
}

/** How far a recipient's copy has come. */
export type Progress =
  | "stored"
  | "handed"
  | "seen"
  | "answered"
  | "returned"
  | "expired"
  | "retracted"
  | "withdrawn"
  | "replaced";

/** A message on the timeline. */
export interface Entry {
  /** Its place in the order of storing, by which the timeline is paged. */
  row: number;
  message_id: string;
  ts: number;
  from: Party;
  to: (Party & { state: Progress })[];
  kind: "direct" | "broadcast" | "room";
  room?: string;
  intent?: string;
  in_reply_to?: string;
  /** Empty if the message is ephemeral. */
  content: string;
  /** `content` is only a part of the body. */
  truncated?: true;
  ephemeral?: true;
  /** It wakes nobody. */
  note?: true;
  ask?: { holder: Party; outcome: "open" | "acked" | "declined" | "expired" | "retracted" };
}

/** Some of the timeline, oldest first. */
export interface Page {
  entries: Entry[];
  has_more: boolean;
}

/** An ask that one agent owes another, or the person. */
export interface AskSummary {
  message_id: string;
  ts: number;
  from: Party;
  holder: Party;
  content: string;
}

/** Mail with a due time. */
export interface ScheduleSummary {
  schedule_id: string;
  from_peer: string;
  to_peer: string;
  kind: string;
  text: string;
  fire_at?: string;
  cron?: string;
  interval_s?: number;
  /** An older c2c does not send it. */
  to_id?: number;
}

/** One side of a conflict. The base branch has no worktree and no agents. */
export interface ConflictSide {
  agents: Party[];
  worktree?: string;
  branch?: string;
}

/** Who conflicts with whom. */
export interface ConflictSummary {
  broker_id: number;
  ours: ConflictSide;
  theirs: ConflictSide;
  files_total: number;
}

/** A conflict with its first files, and their first hunks. */
export interface ConflictDetail extends ConflictSummary {
  files: (FileConflict & { hunks_total: number })[];
}

/** What the watchers have found. */
export interface ConflictReport {
  conflicts: ConflictDetail[];
  conflicts_total: number;
  /** How many worktrees are being watched. */
  watched: number;
  /** What could not be checked, and why. */
  problems: string[];
}

/** A path, glob or name that an agent holds, or is queued for. */
export interface ClaimSummary {
  id: number;
  agent: Party;
  target: string;
  state: "held" | "queued";
  since: number;
  expires_at?: number;
  /** Those who are ahead of a queued claim. */
  waits_for: Party[];
}

/** The lists of the overview that are cut short, unless more of them is asked for. */
export type ListName = "inbox" | "asks" | "schedules" | "ended";

/** Everything that the dashboard's main page shows. */
export interface Overview {
  /** The machine's clock, which may not be the browser's. */
  now: number;
  agents: Agent[];
  /** How many sessions that ended long ago are left out. */
  more_ended: number;
  places: Place[];
  /** The person's open asks, then their unread mail. */
  inbox: Entry[];
  inbox_total: number;
  asks: AskSummary[];
  asks_total: number;
  schedules: ScheduleSummary[];
  /** A machine with an older c2c sends neither of these, and cannot be asked for longer lists. */
  schedules_total?: number;
  paused?: boolean;
  /** A machine with an older c2c sends neither of these, and cannot be asked for `conflicts`. */
  conflicts?: ConflictSummary[];
  claims?: ClaimSummary[];
  /** How many open to-dos each place has, by its id. An older c2c does not send it, and cannot be asked for `todos`. */
  todos?: Record<number, number>;
}

/** One message whole, with each recipient's trace. */
export interface Detail {
  entry: Entry;
  hop: number;
  copies: {
    to: string;
    state: Progress;
    stored_at: number;
    handed_at?: number;
    seen_at?: number;
    answered_at?: number;
    attempts: number;
    reason: string;
  }[];
}

/** How many messages one party has sent another. */
export interface Flow {
  from: Party;
  to: Party;
  count: number;
}

/** A session's captured turns, oldest first. */
export interface Chat {
  is_capturing: boolean;
  turns: {
    id: number;
    cause: "person" | "mail" | "client";
    prompt?: string;
    answer?: string;
    started_at: number;
    ended_at?: number;
    withheld: boolean;
  }[];
}

/** What came of something that the person did, in words for them. */
export interface ActionResult {
  text: string;
  /** It was done, but not to the effect that they may expect. */
  is_warning?: boolean;
  /** The action that takes it back. */
  undo?: { name: string; input: object };
}

/** A to-do. */
export interface TodoRow {
  message_id: string;
  /** It is `blocked` if a prerequisite has failed, and `human` once c2c has given it to the person. */
  state: "waiting" | "blocked" | "ready" | "held" | "human" | "merging" | "done" | "cancelled";
  /** The start of its text. */
  content: string;
  from: string;
  ts: number;
  /** When it entered its state. */
  since: number;
  for?: string;
  /** The ids of its prerequisites. */
  after?: string[];
  /** Who holds it, or has finished it. */
  holder?: string;
  branch?: string;
  /** For one that is done: whether its changes are in the base branch. */
  merged?: boolean;
  /** Why it gets no further. */
  reason?: string;
  /** A sentence for each former holder. */
  history?: string[];
}

/** One column of the board, with its first cards. */
export interface TodoColumn {
  name: "waiting" | "ready" | "doing" | "merging" | "done";
  cards: TodoRow[];
  total: number;
}

/** One repository's queue. */
export interface TodoBoard {
  columns: TodoColumn[];
  /** The roles and aliases of its team. */
  audiences: string[];
}
