import type { ClientIdentity } from "../identity/client_identity.ts";
import type { Context } from "../identity/context.ts";
import type { Env } from "../platform/env.ts";
import type { Process } from "../platform/processes.ts";
import type { Peer, WakeRoute } from "../store/peers.ts";
import type { TextForm } from "../util/text_form.ts";
import type { ScreenReader } from "./pane/screen.ts";
import type { TurnEvent } from "./turn/events.ts";
import type { Observer } from "./turn/observe.ts";
import type { PreparedHook } from "./turn/prepared.ts";

/** A coding agent, as delivery sees it. Its heavier parts load only when they are used. */
export interface Client extends ClientIdentity {
  /** How much of a shell command's output reaches its model whole, by `outputSize`. */
  shellOutputLimit: number;
  /** Its rules for approved commands do not cover a command with a here-document. */
  needsQuotedText?: boolean;
  /** The file in which `install` pre-approves c2c's commands. */
  approvalsFile?(env: Env): string;
  /** A published plugin for it shows its model whatever a poll returns, whatever the wake policy says. */
  hasPollingPlugin?: boolean;
  /** The advice to show when nothing can wake one of its sessions. */
  remedy?: string;
  /** `env` holds the running hook's variables, for a client whose hooks depend on what has started it. */
  hooks?: (env?: Env) => Promise<HookAdapter>;
  /** How to read its screen, if it may be woken by typing into its pane. */
  screen?: () => Promise<ScreenReader>;
  /** Words after `c2c hook` that upstream wrote into its configs, and that must still lead to its hooks. */
  formerHookNames?: readonly string[];
  /** Reads the calling session's id from a tool call's `_meta`, where one MCP server serves several sessions. */
  sessionIdOfToolCall?(meta: Record<string, unknown>): string | undefined;
  /** Whether a process serves several terminals, in which case its variables identify no single session. */
  isSharedProcess?(process: Process): boolean;
  /** Unless a launcher has named it, a session gets a generated alias, never an inherited or remembered alias. */
  keepsItsPrefix?: boolean;
  /** Runs before every command except hooks, to collect what the client tells only its shells. It must not throw. */
  onCommand?(context: Context): Promise<void> | undefined;
  /** Why a session will not wake even though it has a receiver, and what to do about it. */
  obstacle?(peer: Peer): string | undefined;
  /** Its own wake routes, in words for people. */
  routeNames?: Partial<Record<WakeRoute, string>>;
  /** What its files show that a session's turn state lacks, such as Esc or a dialog. It is asked every second. */
  observe?(peer: Peer, context: Context): TurnEvent[];
  /** The name that the client gives to MCP servers, and its timeout for a tool call. */
  mcp?: { clientName: string; timeoutSeconds: number };
}

/** A session, as its client's hook or plugin reports it. */
export interface SessionFacts {
  /** The client's own id for it. */
  nativeId: string;
  cwd?: string;
  /** Its process, where the client tells; otherwise it is sought among the ancestors. */
  pid?: number;
  /** The event marks a start, which revives a session that had ended. */
  isStarting?: boolean;
  /** It takes the place of the previous session of the same process, so alias and mail carry over to a new id. */
  isContinuation?: boolean;
  /** Its start may be reported after its first prompt, so the first hook from a new conversation stands for the start. */
  mayStartLate?: boolean;
  /** The peer whose conversation its terminal has left for this one, where the process alone does not tell. */
  predecessorId?: number;
  /** It runs beside the session that its process was launched for, so the identity in its variables is not its own. */
  isSeparate?: boolean;
  /** The session is a short, non-interactive run. */
  isHeadless?: boolean;
}

/** What a hook reports: an event of the turn machine, or that this process is to be the session's receiver. */
export type HookEvent =
  & (Exclude<TurnEvent, { type: "settle" | "wakeSent" | "wakeFailed" | "wakeErrorCleared" | "obstacle" }> | {
    type: "listen";
  })
  & {
    session: SessionFacts;
    /** c2c's own words for the model, put before any mail. At a stop they keep the turn going. */
    advice?: string;
    /** Replaces the peer's `clientState`, which is how a hook tells the receiver something. */
    clientState?: string;
  };

/** What c2c has to say to a hook. */
export interface HookAnswer {
  /** Text for the model. */
  text?: string;
  /** The same mail in a line each, for the person. */
  glance?: string;
  /** The prompt is a pointer whose mail has gone, so the turn may be dropped. */
  isStalePointer?: boolean;
}

/** One run of a hook. */
export interface HookCall {
  /** The words after `c2c hook CLIENT`. */
  args: readonly string[];
  payload: Record<string, unknown>;
  env: Env;
}

/** Translates between one client's hooks and c2c. */
export interface HookAdapter {
  /** How many characters of a hook's text reach the model whole. */
  outputLimit: number;
  /** That limit is in UTF-8 bytes. */
  countsBytes?: boolean;
  /** The client keeps no hook running, so any hook that finds no receiver starts one as a process of its own. */
  detachesReceiver?: boolean;
  /** Nothing can start a turn in one of its sessions, so its model is not told that mail will. */
  cannotWake?: boolean;
  /** How often in a row a stop hook may keep a turn going. */
  maxExtensions: number;
  /** A stop hook keeps a turn going only if the session has no receiver to start a new turn. */
  prefersNewTurn?: boolean;
  /** The event behind a call; `undefined` for a call that must take no mail, such as a subagent's. */
  read(call: HookCall): HookEvent | undefined;
  /** Completes what an event says of its session, while programs may still run; `undefined` turns the call away. */
  identify?(
    context: Context,
    event: HookEvent,
    call: HookCall,
  ): SessionFacts | undefined | Promise<SessionFacts | undefined>;
  /** Corrects an event by what the store knows of its session. It runs inside the write. */
  refine?(context: Context, peer: Peer, event: HookEvent): HookEvent;
  /** The form of shell command to teach this session now, where that depends on more than the client. */
  textForm?(context: Context, call: HookCall): TextForm;
  /** Some of the client's turns end with no hook, so each hook first applies what {@link Client.observe} shows. */
  catchesUp?: boolean;
  /** What to print, if anything. */
  reply(call: HookCall, answer: HookAnswer): string | undefined;
  /**
   * The receiver's waker; `undefined` if this session cannot be woken. The permissions to run programs and use the
   * network are revoked after this call, so it should open here any connection or held program that it needs.
   */
  waker(context: Context<Client>, peer: Peer): Waker | undefined | Promise<Waker | undefined>;
  /** Asks the client about running sessions that no hook has reported. Sessions that it cannot confirm are left out. */
  discover?(context: Context, nativeIds: readonly string[]): Promise<SessionFacts[]>;
}

/** How a wake went. `sent` is no proof of anything: only the hook that follows hands mail over. */
export type WakeResult =
  | { type: "sent" }
  /** Sent by ending this process with `code`. The client's next hook starts a new receiver. */
  | { type: "exit"; code: number }
  /** `reason` is what `trace` and receipts then say. */
  | { type: "retry"; afterMs: number; reason?: string };

/** Starts a turn in one idle session. */
export interface Waker {
  route: WakeRoute;
  /** The permissions that it needs besides the store. The receiver revokes the others. */
  needs?: { programs?: boolean; network?: boolean };
  /** The hook that follows its wake, if that can print an answer which the receiver has prepared. */
  preparedHook?: PreparedHook;
  /** Runs every second, before the waker is asked anything. */
  tick?(peer: Peer): void;
  /** Whether the agent's process has ended. Asked every second. */
  hasAgentGone(peer: Peer): boolean;
  /** What its server or its screen shows, where {@link Client.observe} shows nothing. It is asked every second. */
  observe?: Observer;
  /** Whether to send a wake during what seems to be a turn: the turn cannot be checked, and the client queues wakes. */
  mayQueueWake?(peer: Peer): boolean;
  /** Whether to send no wake for now. Asked every second while mail waits. */
  isHoldingBack?(peer: Peer): boolean;
  /** How long the client wants the next wake put off. */
  delayMs?(peer: Peer): number;
  /** Runs inside the write that announces a wake, so that its own notes need no second commit. */
  beforeWake?(peer: Peer): void;
  wake(pointer: string, peer: Peer): Promise<WakeResult>;
}
