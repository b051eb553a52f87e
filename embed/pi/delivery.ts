import { type Link, type MailBatch, wordsOf } from "../attach/link.ts";
import type { Context, CustomMessage, Events, Pi } from "./api.ts";

const MESSAGE_TYPE = "c2c";
// pi lends this package to its extensions.
const PI_TUI = "@earendil-works/pi-tui";
const AT_ONCE = { triggerTurn: true, deliverAs: "steer" } as const;
const IDLE_CHECK_MS = 1000;

/** Carries one peer's mail into one pi session. */
export class MailCarrier {
  readonly #pi: Pi;
  readonly #link: Link;
  readonly #context: Context;
  /** How many session entries have been examined. Those hold no mail that is still to be settled. */
  #entriesSeen: number;
  /** c2c has been told of a turn, and not yet of its end. */
  #isInTurn = false;
  #isTyped = false;
  #prompt?: string;
  #answer?: string;
  /** The provider's error, if the latest request failed. */
  #error?: string;
  #isStopped = false;
  #idleCheck?: ReturnType<typeof setInterval>;

  constructor(pi: Pi, { link, context }: { link: Link; context: Context }) {
    this.#pi = pi;
    this.#link = link;
    this.#context = context;
    this.#entriesSeen = context.sessionManager.getEntries().length;
  }

  /** Starts a turn with the waiting mail. During a compaction pi is not idle, and c2c will ask again. */
  async wake(): Promise<void> {
    if (this.#isStopped || this.#isInTurn || !this.#context.isIdle()) return;
    this.#isInTurn = true;
    this.#isTyped = false;
    const batch = await this.#link.fetch("turn", { origin: "wake" });
    if (!batch) return void (this.#isInTurn = false);
    this.#steer(batch);
    this.#endOnceIdle();
  }

  /** Notes who is about to prompt. A prompt that is typed during a turn begins no turn, but shows a person at work. */
  async input(source: string, text: string): Promise<void> {
    this.#prompt = wordsOf([{ type: "text", text }]);
    this.#isTyped = source !== "extension";
    if (!this.#isTyped || !this.#isInTurn || this.#context.isIdle()) return;
    this.#steer(await this.#link.fetch("turn", { origin: "person", prompt: this.#prompt }));
  }

  /** Reports a turn that c2c did not ask for, and gives the mail that goes with its prompt. */
  async begin(): Promise<CustomMessage | undefined> {
    if (this.#isInTurn && !this.#isTyped) return undefined;
    const origin = this.#isTyped ? "person" : "other";
    this.#isInTurn = true;
    this.#isTyped = false;
    const batch = await this.#link.fetch("turn", { origin, prompt: this.#prompt });
    this.#endOnceIdle();
    return batch && messageOf(batch);
  }

  /**
   * Puts mail behind the tools' results. It is not queued sooner, since pi drops what is queued when Esc is pressed.
   */
  async afterTools(): Promise<void> {
    if (!this.#context.signal?.aborted) this.#steer(await this.#link.fetch("take"));
  }

  /** The model is answering, so it has been given the mail in the session's entries. */
  settle(): void {
    const ids = this.#takeNewMailIds();
    if (ids.length > 0) this.#link.attempt("settle", { ids });
  }

  /** The model has said something and called no tool. */
  noteAnswer(content: Events["turn_end"]["message"]["content"]): void {
    this.#answer = wordsOf(content);
  }

  /** A request is over. If it failed, pi may try again before it ends the turn. */
  noteRequest({ stopReason, errorMessage = "" }: Events["message_end"]["message"]): void {
    this.#error = stopReason === "error" ? errorMessage : undefined;
    if (this.#error !== undefined) this.#link.attempt("fail", { message: this.#error, will_retry: true });
  }

  /** pi asks for no approval itself, but an extension may stop a turn with a dialog. */
  noteDialog(isOpen: boolean): void {
    if (this.#isInTurn) this.#link.attempt("approval", { waiting: isOpen });
  }

  /** The turn is over. */
  end({ aborted = false } = {}): void {
    clearInterval(this.#idleCheck);
    this.#isInTurn = this.#isTyped = false;
    const keeps_text = this.#takeNewMailIds().length > 0;
    if (aborted) this.#link.endTurn({ type: "abort" });
    else if (this.#error !== undefined) this.#link.endTurn({ type: "fail", message: this.#error, keeps_text });
    else this.#link.endTurn({ type: "idle", answer: this.#answer });
    this.#prompt = this.#answer = this.#error = undefined;
  }

  /** The session is being replaced, after which pi must not be called. */
  stop(): void {
    this.#isStopped = true;
    clearInterval(this.#idleCheck);
  }

  #takeNewMailIds(): string[] {
    const entries = this.#context.sessionManager.getEntries(), fresh = entries.slice(this.#entriesSeen);
    this.#entriesSeen = entries.length;
    return fresh.flatMap(({ customType, details }) => customType === MESSAGE_TYPE ? details?.ids ?? [] : []);
  }

  /** Polls until pi is idle and then ends the turn, since a turn that fails before it begins fires no event. */
  #endOnceIdle(): void {
    clearInterval(this.#idleCheck);
    if (this.#isStopped) return;
    this.#idleCheck = setInterval(() => {
      if (isStale(this.#context)) this.stop();
      else if (this.#context.isIdle()) this.end();
    }, IDLE_CHECK_MS);
    this.#idleCheck.unref();
  }

  #steer(batch: MailBatch | undefined): void {
    if (batch && !this.#isStopped) this.#pi.sendMessage(messageOf(batch), AT_ONCE);
  }
}

/** Has pi show a line for each message. Expanding the tools' output shows all that the model got. */
export async function showMailBriefly(pi: Pi): Promise<void> {
  const { Text } = await import(PI_TUI);
  pi.registerMessageRenderer(MESSAGE_TYPE, ({ details }, { expanded }, theme) => {
    if (expanded || !details?.glance) return undefined;
    return new Text(details.glance.replace(/^/gm, theme.fg("customMessageLabel", "c2c · ")), 1, 0);
  });
}

/** Whether a session has been replaced or disposed of. */
export function isStale(context: Context): boolean {
  try {
    context.isIdle();
    return false;
  } catch {
    return true;
  }
}

function messageOf({ text, ids, glance }: MailBatch): CustomMessage {
  return { customType: MESSAGE_TYPE, content: text, display: true, details: { ids, glance } };
}
