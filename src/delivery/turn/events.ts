// The vocabulary of the turn machine: what hooks, plugins and log readers report, and what the runner is told to do.
import type { FailureKind } from "../../store/turn_states.ts";
import type { Moment } from "../policy/policy.ts";

/** Who began a turn. A pointer is c2c's wake, and a notification is the client's own, as when a background task ends. */
export type PromptOrigin = "person" | "pointer" | "notification";

/** Something that has happened to a session. With a `turnId`, the end of a turn counts only for that turn. */
export type TurnEvent =
  /**
   * The session has a new context. With `midTurn`, a running turn goes on in it. With `isLate`, that context may hold
   * mail already, so the event changes only a session that had ended.
   */
  | { type: "start"; midTurn?: boolean; isLate?: boolean }
  | {
    type: "prompt";
    origin: PromptOrigin;
    turnId?: string;
    prompt?: string;
    /** No text can be added to this prompt. */
    cannotInject?: boolean;
    /** The ids of the messages that the prompt itself holds. */
    carries?: readonly string[];
  }
  /** Tools have run, so the model has seen what it was handed, unless `isNoProof` says otherwise. */
  | { type: "tool"; turnId?: string; isNoProof?: boolean }
  /** A dialog that asks the person for approval opens or closes. */
  | { type: "approval"; isOpen: boolean; token?: string }
  /** The model has answered, and has seen these messages. */
  | { type: "settle"; ids: readonly string[] }
  /** The turn is over. `hasAdvice` says that c2c has words of its own for which to keep it going. */
  | { type: "stop"; turnId?: string; isNoProof?: boolean; hasAdvice?: boolean; answer?: string }
  /** The person has stopped the turn. With `delaysAllMail`, the client wants no wake for later mail either. */
  | { type: "abort"; turnId?: string; delaysAllMail?: boolean }
  | {
    type: "fail";
    kind: FailureKind;
    message?: string;
    turnId?: string;
    /** The turn goes on, since the client tries again by itself. */
    willRetry?: boolean;
    /** The client keeps the failed turn's text in its history, and sends it again with the next request. */
    keepsText?: boolean;
  }
  /** With `mayContinue`, the client may also report this when its terminal only opens a new conversation. */
  | { type: "end"; mayContinue?: boolean }
  /** A receiver is about to wake the session. With `isQueued`, the client holds a wake until its turn is over. */
  | { type: "wakeSent"; isQueued?: boolean }
  /** The wake that `wakeSent` announced could not be sent. */
  | { type: "wakeFailed"; reason?: string }
  /** Why an earlier wake failed no longer matters: a later one was sent, or the mail has gone. */
  | { type: "wakeErrorCleared" }
  /** Something keeps turns from being started. Without a `reason`, the obstacle is gone. */
  | { type: "obstacle"; reason?: string };

/** What the machine may know besides a session's state. All of it is as it stood before the event. */
export interface Facts {
  now: number;
  /** How often in a row mail may keep a turn going. */
  maxExtensions: number;
  /** The client names the messages that its model has seen, so no other event is proof of that. */
  settlesById: boolean;
  /** The agent holds mail that is not settled. */
  holdsMail: boolean;
  /** Some mail should start a turn. */
  hasWakingMail: boolean;
  /** Some mail that should start a turn is newer than the copies that the state's delay holds back. */
  hasNewerWakingMail: boolean;
  /** Some mail should go with the start of a turn, besides what the prompt carries. */
  hasTurnMail: boolean;
  /** The oldest mail that should start a turn costs no budget. */
  isWakeFree: boolean;
  /** A reminder of open asks is due, and may keep a turn going. */
  hasReminder: boolean;
  /** A notice of a conflict is due. It starts no turn, but keeps one going, so that no work ends in ignorance of it. */
  hasConflictNotice: boolean;
  /** The id of the newest copy that the agent holds; 0 if it holds none. */
  newestHeldCopyId: number;
}

/** What the runner is to do, in order. */
export type Effect =
  | { type: "handOver"; moment: Extract<Moment, "turn" | "tool"> }
  /** Leases messages that reach the model in the prompt itself. */
  | { type: "lease"; ids: readonly string[] }
  /** Settles these messages or, without `ids`, all that the agent holds. */
  | { type: "settle"; ids?: readonly string[] }
  /** Takes back what the agent holds. With `keepsText`, its text is still in the client's history. */
  | { type: "release"; keepsText?: boolean }
  /** The client's history no longer holds the text of any mail. */
  | { type: "forgetHistory" }
  | { type: "spendWake" }
  | { type: "refundWake" }
  /** A person is at work, which refills wake budgets. */
  | { type: "creditPrompt" }
  /** Mails the agent its open asks. With `isRetry`, they are the reason to wake it again, however recently it was told. */
  | { type: "remind"; isRetry?: boolean }
  | { type: "captureStart"; origin: PromptOrigin; prompt?: string }
  | { type: "captureEnd"; answer?: string }
  /** Sets the flag that makes the hook after the next tool call start c2c. */
  | { type: "markPending" }
  /** Tells the receiver to look, if there is mail to wake for. */
  | { type: "ring" }
  /** Tells the receiver to exit, and tells the askers that nobody is working on their asks. */
  | { type: "retire" };
