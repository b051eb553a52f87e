import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { type Link, type MailBatch, type TurnEnd, within, wordsOf } from "../attach/link.ts";
import type { HookAnswer, Message, RunEvent, RunResult, SetupContext, Snapshot, ToolResult } from "./api.ts";
import {
  IS_IN_HUB,
  isAbandoned,
  isRunning,
  showsTurns,
  submitToHub,
  takeOver,
  type Terminal,
  terminalOf,
} from "./terminal.ts";

/** Cline ends a plugin whose hook takes 3 s. */
export const HOOK_TIMEOUT_MS = 2400;

// Mail stays out of a prompt, where it would count as the user's word, and `@path` would attach a file.
const POINTER = "c2c mail";
const KEEP_ALIVE = "c2c: still listening";
// Cline unloads a plugin that it has not called for this long, and only a run makes it call.
const UNLOADED_AFTER_MS = Number(process.env.CLINE_PLUGIN_IDLE_TIMEOUT_MS) || 30 * 60_000;
const RUN_START_MS = 15_000;
const DIALOG_AFTER_MS = 1000;
const TERMINAL_CHECK_MS = 10_000;
const TAKEOVER_ATTEMPTS = 100;
const TAKEOVER_PAUSE_MS = 200;
const ANSWERING = ["assistant-text-delta", "assistant-reasoning-delta", "tool-call-delta"];
const UNPROMPTED = "its home screen would not show the turn. Type a first prompt there";

type Timer = ReturnType<typeof setTimeout>;

/** Carries one peer's mail into one Cline session. */
export class MailCarrier {
  /** Settles once the session has joined the bus, or has failed to. */
  readonly joined: Promise<void>;
  readonly #link: Link;
  readonly #context: SetupContext;
  readonly #sessionId: string;
  readonly #firstRun = Promise.withResolvers<void>();
  #terminal?: Terminal;
  #hold?: { close(): void };
  #isClosed = false;
  #isShown: boolean;
  /** The lead agent, while it is in a run that c2c has been told of. */
  #lead?: string;
  /** The mail of a wake whose run has not begun. */
  #waking?: Promise<MailBatch | undefined>;
  /** The ids of the mail that is in the conversation, and that the model has not yet answered. */
  #unsettled: string[] = [];
  #isAsking = false;
  /** The latest prompt of c2c's has begun no run so far. */
  #isQueueStalled = false;
  readonly #timers: { runStart?: Timer; dialog?: Timer; keepAlive?: Timer; terminal?: Timer } = {};

  constructor(link: Link, { context, sessionId }: { context: SetupContext; sessionId: string }) {
    this.#link = link;
    this.#context = context;
    this.#sessionId = sessionId;
    this.#isShown = showsTurns(sessionId);
    this.joined = this.#join();
    this.#keepAlive();
  }

  /** Whether an agent is the one that the session's mail is for. */
  isLead(agentId: string): boolean {
    return agentId === this.#lead;
  }

  /** Starts a turn with the waiting mail. */
  async wake(): Promise<void> {
    if (this.#lead || this.#waking || !this.#terminal || this.#terminal.isHeadless || !isRunning(this.#terminal)) {
      return;
    }
    // Sent each time, since a c2c that has started again has forgotten it.
    if (!this.#isShown) return await this.#link.attempt("obstacle", { reason: UNPROMPTED });
    const waking = this.#waking = this.#fetchForWake(), batch = await waking;
    if (this.#waking !== waking) return; // The person's prompt has come first, and taken the mail along.
    if (!batch) return void (this.#waking = undefined);
    this.#submit(POINTER);
    this.#timers.runStart = setTimeout(() => {
      this.#waking = undefined;
      this.#link.endTurn({ type: "idle" });
    }, RUN_START_MS);
  }

  /** Gives the mail that goes with a prompt, and stops a run of c2c's own that has none. */
  async beforeRun({ agentId, parentAgentId, messages }: Snapshot): Promise<HookAnswer | undefined> {
    // A teammate has no parent either, but only the lead's prompts are wrapped.
    if (parentAgentId || this.#lead || !/<user_(input|command)/.test(wordsOf(messages.at(-1)?.content ?? []))) {
      return undefined;
    }
    const prompt = promptOf(messages.at(-1)), waking = this.#waking;
    this.#isQueueStalled = false;
    this.#keepAlive();
    if (prompt === KEEP_ALIVE || (prompt === POINTER && !waking)) return { stop: true };
    clearTimeout(this.#timers.runStart);
    this.#waking = undefined;
    this.#lead = agentId;
    this.noteFirstRun();
    const origin = prompt?.startsWith("System-delivered") ? "other" : "person";
    const batches: (MailBatch | undefined)[] = [];
    const gather = async (): Promise<void> => {
      batches.push(await waking);
      if (prompt === POINTER) return;
      await this.joined;
      if (this.#lead === agentId) batches.push(await this.#link.fetch("turn", { origin, prompt }));
    };
    await within(HOOK_TIMEOUT_MS, gather());
    return this.#hand(batches);
  }

  /** A run is about to begin, so the home screen has gone. */
  noteFirstRun(): void {
    this.#firstRun.resolve();
    if (this.#isShown) return;
    this.#isShown = true;
    this.#keepAlive();
    if (this.#link.identity) this.#link.attempt("obstacle");
  }

  /** No event tells of an approval dialog, but without one the tool starts at once. */
  beforeTool(): void {
    this.#setAsking(false);
    this.#timers.dialog = setTimeout(() => this.#setAsking(true), DIALOG_AFTER_MS);
  }

  /** Puts mail behind a tool's result, unless Esc has stopped the tool, after which no request follows. */
  async afterTool({ agentId }: Snapshot, { output }: ToolResult): Promise<HookAnswer | undefined> {
    const isStopped = [output].flat().some((entry) => /abort|cancel/i.test(`${entry?.error}`));
    return this.isLead(agentId) && !isStopped ? this.#hand([await this.#link.fetch("take")]) : undefined;
  }

  /** Follows what happens in a run. */
  observe({ type, snapshot, toolCall, metadata }: RunEvent): void {
    if (type === "tool-started") this.#setAsking(toolCall?.toolName === "ask_question");
    if (type === "tool-finished") this.#setAsking(false);
    if (!this.isLead(snapshot.agentId) || !this.#link.identity) return;
    if (ANSWERING.includes(type) && this.#unsettled.length > 0) {
      this.#link.attempt("settle", { ids: this.#unsettled.splice(0) });
    }
    if (metadata?.kind === "provider_error_retry") {
      this.#link.attempt("fail", { message: metadata.providerError, will_retry: true });
    }
    if (metadata?.kind?.endsWith("_compaction") && metadata.phase === "completed") {
      // The compaction may have left only a summary of that mail, which therefore comes again.
      this.#unsettled = [];
      this.#link.attempt("compacted");
    }
  }

  /** Reports the end of a turn. */
  async afterRun({ agentId }: Snapshot, result: RunResult): Promise<void> {
    this.#keepAlive();
    if (!this.isLead(agentId)) return;
    clearTimeout(this.#timers.dialog);
    this.#isAsking = false;
    this.#lead = undefined;
    const end = endOf(result, this.#unsettled.splice(0).length > 0);
    if (this.#link.identity) await within(HOOK_TIMEOUT_MS, this.#link.endTurn(end));
  }

  /** Lets go of the session. Its agent lasts as long as its terminal, whose next session continues it. */
  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    Object.values(this.#timers).forEach(clearTimeout);
    this.#hold?.close();
    await this.#link.close();
  }

  #submit(prompt: string): void {
    if (IS_IN_HUB) submitToHub(this.#sessionId, { prompt, skipsQueue: this.#isQueueStalled });
    else this.#context.emitEvent("queue_message", { prompt });
    this.#isQueueStalled = true;
  }

  async #fetchForWake(): Promise<MailBatch | undefined> {
    if (await isAbandoned(this.#sessionId)) return void await this.close();
    return await this.#link.fetch("turn", { origin: "wake" });
  }

  async #join(): Promise<void> {
    const terminal = this.#terminal = await terminalOf(this.#sessionId, this.#firstRun.promise);
    if (!terminal || this.#isClosed) return await this.close();
    this.#hold = takeOver(terminal, () => this.close());
    const arrival = { session_id: `cline-${this.#sessionId}`, pid: terminal.pid, passing: terminal.isHeadless };
    // The c2c of the terminal's last session may still be on its way out.
    for (let attempt = 0; attempt < TAKEOVER_ATTEMPTS && !await this.#link.start(arrival); attempt++) {
      if (!this.#link.problem?.includes("has a receiver")) break;
      await sleep(TAKEOVER_PAUSE_MS);
    }
    if (terminal.isHeadless || this.#isClosed) return;
    if (!this.#isShown) await this.#link.attempt("obstacle", { reason: UNPROMPTED });
    await this.#link.joinRooms(process.env.C2C_MCP_AUTO_JOIN_ROOMS);
    this.#timers.terminal = setInterval(async () => {
      if (!isRunning(terminal) || await isAbandoned(this.#sessionId)) await this.close();
    }, TERMINAL_CHECK_MS);
  }

  #hand(batches: (MailBatch | undefined)[]): HookAnswer {
    const mail = batches.filter((batch) => batch !== undefined);
    this.#unsettled.push(...mail.flatMap(({ ids }) => ids));
    return { appendContext: mail.map(({ text }) => text).join("\n\n") };
  }

  #setAsking(waiting: boolean): void {
    clearTimeout(this.#timers.dialog);
    if (waiting !== this.#isAsking && this.#lead && this.#link.identity) this.#link.attempt("approval", { waiting });
    this.#isAsking = waiting;
  }

  /** Shortly before Cline would unload the plugin, begins a run that ends before any request to the model. */
  #keepAlive(): void {
    clearTimeout(this.#timers.keepAlive);
    if (!this.#isShown || this.#isClosed) return;
    this.#timers.keepAlive = setTimeout(async () => {
      if (await isAbandoned(this.#sessionId)) return await this.close();
      if (!this.#lead && this.#link.identity) this.#submit(KEEP_ALIVE);
    }, Math.max(UNLOADED_AFTER_MS - 60_000, UNLOADED_AFTER_MS / 2));
  }
}

/** A conversation without the prompts that only kept the plugin loaded. */
export function withoutKeepAlives(messages: Message[]): Message[] {
  return messages.filter((message) => promptOf(message) !== KEEP_ALIVE);
}

function promptOf(message: Message | undefined): string | undefined {
  if (message?.role !== "user") return undefined;
  return wordsOf(message.content).replace(/^<user_input[^>]*>|<\/user_input>$/g, "");
}

function endOf({ status, outputText = "", error }: RunResult, holdsMail: boolean): TurnEnd {
  if (status === "aborted") return { type: "abort" };
  if (status === "failed") return { type: "fail", message: error?.message, keeps_text: holdsMail };
  return { type: "idle", answer: wordsOf([{ type: "text", text: outputText }]) };
}
