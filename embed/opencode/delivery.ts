import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Link, type MailBatch, type TurnEnd, within, wordsOf } from "../attach/link.ts";
import type { Client, Event, Part, Responder, Session, SessionError, ToolResult } from "./api.ts";
import { HOST } from "./host.ts";
import { Screen, type View } from "./screen.ts";

/**
 * How OpenCode is running: with its terminal interface, with an interface that shows only a session of its own
 * choosing, for one prompt, or as a server for other programs.
 */
export type Mode = "tui" | "single" | "run" | "server";

/** A prompt that is about to be stored. */
export interface Prompt {
  message: { id: string; sessionID: string };
  parts: Part[];
}

const SCREEN_START_MS = 15_000;
const SCREEN_POLL_MS = 100;
const SCREEN_ANSWER_MS = 2000;
const HOOK_TIMEOUT_MS = 3000;
const TOAST_MS = { info: 5000, warning: 30_000 };
const TURN_START_MS = 10_000;
const UNPROMPTED = "it does not tell which session it shows. Type a first prompt there";
const UNDONE = "a new turn would drop what /undo took back. Type a prompt there, or /redo";

/** Carries one peer's mail into the session that the person is working in. Its steps run one at a time. */
export class MailCarrier {
  readonly #client: Client;
  readonly #link: Link;
  readonly #mode: Mode;
  readonly #screen = new Screen();
  readonly #busy = new Set<string>();
  /** The sessions made by this process, and not yet reported to c2c. */
  readonly #created = new Set<string>();
  /** The session of each request for permission that is open. */
  readonly #asking = new Map<string, string>();
  #obstacle?: string;
  #queue: Promise<unknown> = Promise.resolve();
  #hasScreen = false;
  #isWaking = false;
  #isClosed = false;
  #lastPrompted?: string;
  /** The session whose turn c2c has been told of. */
  #working?: string;
  /** Runs until the reported turn has begun. A prompt may fail, or ask for no answer, with no event for its end. */
  #startDeadline?: ReturnType<typeof setTimeout>;
  /** The messages of the current turn that hold mail, and that the model has not yet been given. */
  #carriers: string[] = [];
  /** The mail in the results of the tools that the model's latest message called. */
  #inResults: string[] = [];
  /** The model's latest message in the current turn, and its text so far. */
  #answer?: { messageID: string; parentID: string; text?: string };
  /** The current turn's error, unless the model has answered since. */
  #error?: SessionError;
  /** The session whose latest turn failed. */
  #failedIn?: string;

  constructor(client: Client, { link, mode }: { link: Link; mode: Mode }) {
    this.#client = client;
    this.#link = link;
    this.#mode = mode;
  }

  /** Joins the bus: as the peer of the session that OpenCode resumes, else under `formerId`, else as a new one. */
  start({ formerId, rooms }: { formerId?: string; rooms?: string }): void {
    this.#inTurn(async () => {
      const resumed = this.#mode === "tui" ? await this.#firstSessionShown() : undefined;
      const session_id = formerId ?? resumed ?? `${HOST.name}-${randomUUID()}`;
      await this.#link.start({ session_id, passing: this.#mode === "run" });
      if (this.#mode === "single") await this.#setObstacle(UNPROMPTED);
      if (this.#mode !== "run") await this.#link.joinRooms(rooms);
    });
  }

  /** Starts a turn with the waiting mail, in the session on screen. */
  wake(): void {
    if (this.#mode === "run" || this.#isWaking) return;
    this.#isWaking = true;
    this.#inTurn(() => this.#wake()).finally(() => this.#isWaking = false);
  }

  /** Adds the waiting mail to a person's prompt, and notes any prompt that already carries mail. */
  async prompt({ message, parts }: Prompt): Promise<void> {
    // The step that sends c2c's own prompt is waiting for this hook.
    if (idsIn(parts).length > 0) return void this.#carriers.push(message.id);
    const { sessionID } = message;
    if (await this.isSubagent(sessionID)) return;
    // A failure at launch came before there was a screen to show it on.
    if (!this.#lastPrompted && this.#link.problem) this.toast(this.#link.problem, "warning");
    this.#lastPrompted = sessionID;
    const origin = parts.every((part) => part.synthetic || part.ignored) ? "other" : "person";
    const prompt = wordsOf(parts.filter((part) => !part.synthetic));
    const batch = await within(
      HOOK_TIMEOUT_MS,
      this.#inTurn(async () => {
        await this.#turnTo(sessionID);
        return await this.#link.fetch("turn", { origin, prompt });
      }),
    );
    if (!batch) return;
    // Parts are ordered by id, and the mail's id makes it sort last.
    parts.push({
      ...mailPart(batch),
      id: `prt_z${message.id.slice("msg_".length)}`,
      sessionID,
      messageID: message.id,
    });
    this.#carriers.push(message.id);
    this.toast(batch.glance, "info");
  }

  /** Puts mail behind a tool's result, where the running turn finds it. */
  async afterTool(sessionID: string, result: ToolResult = {}): Promise<void> {
    if (HOST.queuesMessages) return await this.#addToResult(sessionID, result);
    await within(
      HOOK_TIMEOUT_MS,
      this.#inTurn(async () => {
        const batch = sessionID === this.#working ? await this.#link.fetch("take") : undefined;
        const session = batch && await this.#session(sessionID);
        if (!session) return;
        const body = { ...responderOf(session), parts: partsOf(batch), noReply: true };
        await this.#client.session.prompt({ path: { id: sessionID }, body });
      }),
    );
  }

  /** Follows what OpenCode reports. */
  observe(event: Event): void {
    const { type, properties: { sessionID, status, info, part } } = event;
    if (!sessionID) return;
    this.#followPermissions(event);
    if (type === "session.created" && !info?.parentID) this.#created.add(sessionID);
    if (type === "session.status" && status?.type !== "idle") this.#busy.add(sessionID);
    if (type === "session.status" && status?.type === "idle") this.#busy.delete(sessionID);
    if (type === "session.compacted" && sessionID === (this.#working ?? this.#lastPrompted)) {
      this.#inTurn(() => this.#link.attempt("compacted"));
    }
    if (sessionID !== this.#working) return;
    this.#followErrors(event);
    const parentID = type === "message.updated" && info?.role === "assistant" ? info.parentID : undefined;
    if (parentID && info!.id > (this.#answer?.messageID ?? "")) {
      this.#answer = { messageID: info!.id, parentID };
      // A compaction may leave only a summary of that mail, which therefore comes again.
      if (info!.summary) this.#carriers = this.#carriers.filter((id) => id > parentID);
      if (info!.summary) this.#inResults = [];
    }
    if (this.#answer && part?.messageID === this.#answer.messageID) {
      // The message is made before the request is sent, and this part once the model answers.
      if (part.type === "step-start") this.#settleUpTo(sessionID, this.#answer.parentID);
      if (part.type === "text") this.#answer.text = wordsOf([part]);
    }
    if (type !== "session.status") return;
    if (this.#busy.has(sessionID)) this.#cancelDeadline();
    // After Esc the end is reported twice, and the second time it may already be another turn's start.
    else if (!this.#startDeadline) this.#endTurnOf(sessionID);
  }

  async isSubagent(sessionID: string): Promise<boolean> {
    return (await this.#session(sessionID))?.parentID !== undefined;
  }

  toast(message: string, variant: "info" | "warning"): void {
    this.#client.tui.showToast({ body: { title: "c2c", message, variant, duration: TOAST_MS[variant] } }).catch(
      () => {},
    );
  }

  /** Finishes what is under way, so that mail that was answered is not offered again. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await within(HOOK_TIMEOUT_MS, this.#queue);
    this.#cancelDeadline();
    this.#screen.close();
  }

  async #addToResult(sessionID: string, result: ToolResult): Promise<void> {
    const caller = this.#answer?.messageID;
    if (sessionID !== this.#working || !caller || typeof result.output !== "string") return;
    const batch = await within(HOOK_TIMEOUT_MS, this.#inTurn(() => this.#link.fetch("take")));
    if (!batch || caller !== this.#answer?.messageID) return;
    result.output += `\n\n${batch.text}`;
    this.#inResults.push(...batch.ids);
    this.toast(batch.glance, "info");
  }

  async #wake(): Promise<void> {
    const view = this.#mode === "tui" ? await this.#view() : undefined;
    if (this.#isClosed || (this.#hasScreen && !view)) return;
    let session = await this.#rootOf(view ? view.sessionID : this.#lastPrompted);
    if (session && this.#busy.has(session.id)) return;
    await this.#setObstacle(!session && this.#mode === "single" ? UNPROMPTED : session?.revert && UNDONE);
    if (this.#obstacle) return;
    if (!session) {
      session = (await this.#client.session.create({ body: { title: "c2c mail" } })).data;
      if (!session) return;
      this.#created.add(this.#lastPrompted = session.id);
      this.#screen.show(session.id);
    }
    const responder = session.agent ? responderOf(session) : view?.responder;
    const agent = await this.#agentLabelled(view?.agentLabel) ?? responder?.agent;
    await this.#turnTo(session.id);
    const batch = await this.#link.fetch("turn", { origin: "wake" });
    if (!batch) return;
    const body = { ...responder, agent, parts: partsOf(batch) };
    const { error } = await this.#client.session.promptAsync({ path: { id: session.id }, body })
      .catch((error) => ({ error }));
    if (!error) return;
    await this.#endTurn();
    this.toast(`${HOST.title} refused a prompt with mail, which is kept: ${JSON.stringify(error)}`, "warning");
  }

  /** The agent that a label names. OpenCode capitalizes labels, and drops a prompt for an agent that it lacks. */
  async #agentLabelled(label: string | undefined): Promise<string | undefined> {
    const agents = label ? (await this.#client.app.agents().catch(() => undefined))?.data : undefined;
    return agents?.find(({ name, mode }) => mode !== "subagent" && name.toLowerCase() === label!.toLowerCase())?.name;
  }

  async #setObstacle(reason: string | undefined): Promise<void> {
    // Sent each time that it is found, since a c2c that has started again has forgotten it.
    if (reason || this.#obstacle) await this.#link.attempt("obstacle", { reason: this.#obstacle = reason });
  }

  #followErrors({ type, properties: { status, error, part } }: Event): void {
    if (type === "session.error") this.#error = error;
    if (part?.type === "step-start") this.#error = undefined;
    if (status?.type !== "retry") return;
    this.#inTurn(() => this.#link.attempt("fail", { message: status.message, will_retry: true }));
  }

  #followPermissions({ type, properties: { sessionID, id, requestID, status } }: Event): void {
    const before = this.#asking.size;
    if (type === "permission.asked") this.#asking.set(id!, sessionID!);
    if (type === "permission.replied") this.#asking.delete(requestID!);
    // An interrupt drops its requests with no reply.
    if (status?.type === "idle") this.#asking.forEach((asker, id) => asker === sessionID && this.#asking.delete(id));
    if (this.#asking.size === before) return;
    this.#inTurn(() => this.#link.attempt("approval", { waiting: this.#asking.size > 0 }));
  }

  async #turnTo(sessionID: string): Promise<void> {
    await this.#setObstacle(undefined);
    if (this.#working && this.#working !== sessionID) await this.#endTurn();
    // The new session's id is reported, so that a later OpenCode that resumes the session is the same peer.
    if (this.#created.delete(sessionID)) {
      await this.#link.start({ session_id: sessionID, passing: this.#mode === "run" });
    }
    // The mail of a failed turn is in that session's history, and not in this one's.
    if (this.#failedIn && this.#failedIn !== sessionID) await this.#link.attempt("compacted");
    this.#failedIn = undefined;
    this.#working = sessionID;
    this.#cancelDeadline();
    if (this.#busy.has(sessionID)) return;
    this.#startDeadline = setTimeout(() => {
      this.#cancelDeadline();
      this.#endTurnOf(sessionID);
    }, TURN_START_MS);
  }

  #cancelDeadline(): void {
    clearTimeout(this.#startDeadline);
    this.#startDeadline = undefined;
  }

  #endTurnOf(sessionID: string): void {
    this.#inTurn(async () => {
      // The next turn may have come first.
      if (sessionID === this.#working && !this.#startDeadline && !this.#busy.has(sessionID)) await this.#endTurn();
    });
  }

  async #endTurn(): Promise<void> {
    this.#cancelDeadline();
    this.#failedIn = this.#error && this.#working;
    this.#working = undefined;
    const end = endOf(this.#error, {
      answer: this.#answer?.text,
      isMailStored: this.#carriers.length + this.#inResults.length > 0,
    });
    this.#carriers = [];
    this.#inResults = [];
    this.#answer = this.#error = undefined;
    await this.#link.endTurn(end);
  }

  /** The model is answering the message `parentID`, so it has been given that one and all before it. */
  #settleUpTo(sessionID: string, parentID: string): void {
    const ids = this.#inResults.splice(0);
    if (ids.length > 0) this.#inTurn(() => this.#link.attempt("settle", { ids }));
    for (const messageID of this.#carriers.filter((id) => id <= parentID)) {
      this.#inTurn(async () => {
        const { data } = await this.#client.session.message({ path: { id: sessionID, messageID } });
        await this.#link.attempt("settle", { ids: idsIn(data?.parts ?? []) });
      });
    }
    this.#carriers = this.#carriers.filter((id) => id > parentID);
  }

  async #firstSessionShown(): Promise<string | undefined> {
    const deadline = Date.now() + SCREEN_START_MS;
    while (Date.now() < deadline && !this.#isClosed) {
      const view = await this.#view();
      if (this.#lastPrompted || (view && !view.isResuming)) return this.#lastPrompted ?? view?.sessionID;
      if (view) await sleep(SCREEN_POLL_MS);
    }
  }

  async #view(): Promise<View | undefined> {
    const view = await this.#screen.view(this.#hasScreen ? SCREEN_ANSWER_MS : SCREEN_POLL_MS);
    this.#hasScreen ||= view !== undefined;
    return view;
  }

  async #rootOf(sessionID: string | undefined): Promise<Session | undefined> {
    const session = sessionID ? await this.#session(sessionID) : undefined;
    return session?.parentID ? await this.#rootOf(session.parentID) : session;
  }

  async #session(id: string): Promise<Session | undefined> {
    return (await this.#client.session.get({ path: { id } })).data;
  }

  #inTurn<Result>(step: () => Promise<Result>): Promise<Result | undefined> {
    const done = this.#queue.then(step).catch((error) => void this.toast(`${error}`, "warning"));
    return this.#queue = done;
  }
}

function endOf(error: SessionError | undefined, turn: { answer?: string; isMailStored: boolean }): TurnEnd {
  if (!error) return { type: "idle", answer: turn.answer };
  if (error.name === "MessageAbortedError") return { type: "abort" };
  const { message, statusCode } = error.data ?? {};
  return { type: "fail", message, code: statusCode ?? error.name, keeps_text: turn.isMailStored };
}

/** A session's agent and model. Without them a prompt would run as `build`, even in a read-only `plan` session. */
function responderOf({ agent, model }: Session): Responder {
  return { agent, model: model && { providerID: model.providerID, modelID: model.id }, variant: model?.variant };
}

function partsOf(batch: MailBatch): Part[] {
  return [{ type: "text", text: batch.glance.replace(/^/gm, "c2c · "), ignored: true }, mailPart(batch)];
}

function mailPart({ text, ids }: MailBatch): Part {
  return { type: "text", text, synthetic: true, metadata: { c2c_ids: ids } };
}

function idsIn(parts: Part[]): string[] {
  return parts.flatMap((part) => part.metadata?.c2c_ids ?? []);
}
