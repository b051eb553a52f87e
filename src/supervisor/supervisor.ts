import type { Client } from "../delivery/client.ts";
import { currentTurn } from "../delivery/turn/observe.ts";
import { describeProcess } from "../identity/agent_process.ts";
import { clientOfAlias } from "../identity/aliases.ts";
import { LAUNCHED_SESSION_VARIABLE } from "../identity/ancestry.ts";
import type { Context } from "../identity/context.ts";
import { hasReceiver } from "../identity/liveness.ts";
import { type Peer, peerById } from "../store/peers.ts";
import { isInTurn } from "../store/turn_states.ts";
import { messageOf } from "../util/errors.ts";
import { waitUntil } from "../util/wait.ts";
import { type Answer, Orders, type TakenOrder } from "./control.ts";
import { INSTANCE_VARIABLE } from "./environment.ts";
import { Foreground } from "./foreground.ts";
import { startHelper } from "./helper.ts";
import type { Instance, InstanceRecord } from "./instance.ts";
import type { Helper, Launch, Launcher, LaunchRequest } from "./launcher.ts";
import { endSessions, stillRunning } from "./leftovers.ts";
import { type Mark, newMark, Offspring } from "./offspring.ts";
import { registerAhead } from "./registration.ts";
import { SignalRelay } from "./signals.ts";
import { saveTerminal } from "./terminal.ts";

/** An instance whose lock this process holds, and how to run it. */
export interface SupervisedInstance extends Pick<LaunchRequest, "program" | "prompt" | "repeatsArgs" | "env"> {
  instance: Instance;
  record: InstanceRecord;
  launcher: Launcher;
  /** Called once, when its peer is registered and its client has yet to start. */
  onRegistered(peer: Peer): void;
}

const RECEIVER_TIMEOUT_MS = 3000;

/** Runs an instance's client on this terminal, again at each restart, and gives the exit code. */
export async function supervise(context: Context<Client>, charge: SupervisedInstance): Promise<number> {
  using signals = new SignalRelay();
  using orders = new Orders(charge.instance);
  const restoreTerminal = saveTerminal();
  let restart: TakenOrder | undefined;
  while (true) {
    const { code, order } = await new Run(context, charge).toItsEnd({ signals, orders, restoreTerminal, restart });
    if (!order) return code;
    if (order.action === "stop") return 0;
    restart = order;
  }
}

/** What outlasts one run. */
interface Supervision {
  signals: SignalRelay;
  orders: Orders;
  restoreTerminal(): void;
  /** The restart order that caused this run, which is answered once the client has started. */
  restart?: TakenOrder;
}

/** One run of a client, with its helpers. */
class Run {
  readonly #context: Context<Client>;
  readonly #charge: SupervisedInstance;
  readonly #peer: Peer;
  readonly #mark: Mark;
  readonly #offspring: Offspring;
  readonly #helpers: Helper[] = [];
  readonly #ending = new AbortController();
  /** A client that quits in good order has dealt with its children, and may have left some on purpose. */
  #hasQuit = false;

  constructor(context: Context<Client>, charge: SupervisedInstance) {
    this.#charge = charge;
    this.#peer = registerAhead(context.fork(), charge.record);
    this.#context = context.fork({ sessionId: this.#peer.sessionId });
    this.#mark = newMark(charge.env);
    this.#offspring = new Offspring(this.#context, this.#mark);
  }

  async toItsEnd(
    { signals, orders, restoreTerminal, restart }: Supervision,
  ): Promise<{ code: number; order?: TakenOrder }> {
    const { program, record } = this.#charge;
    await using cleanup = new AsyncDisposableStack();
    let hasStarted = false;
    // This comes last, since a wrapper that was killed leaves the real client drawing until that is ended too.
    cleanup.defer(() => void (hasStarted && restoreTerminal()));
    cleanup.defer(() => this.#finish());
    signals.interrupted.addEventListener("abort", () => this.#stopHelpers(), { signal: this.#ending.signal });
    const { pid, pidStart, pidSpace } = this.#peer;
    this.#save({
      alias: this.#peer.alias,
      supervisor: { pid: pid!, pidStart, pidSpace },
      agent: undefined,
      mark: this.#mark,
    });
    if (!restart) this.#charge.onRegistered(this.#peer);

    const request = this.#request({ isRestart: restart !== undefined });
    const launch = await this.#charge.launcher.prepare(request);
    if (signals.interrupted.aborted) return { code: signals.interrupted.reason };
    const env = { ...request.env, ...launch.env };
    const client = signals.target = new Foreground([program, ...launch.args], { cwd: record.cwd, env });
    cleanup.defer(() => void (signals.target = undefined));
    cleanup.use(this.#offspring.follow(client.pid));
    hasStarted = true;
    this.#save({ agent: describeProcess(this.#context.fork(), client.pid) });
    restart?.answer({ type: "restarted", pid: client.pid });
    launch.accompany?.({ pid: client.pid }).catch((error) => this.#log(error));

    for (let order; (order = await orders.next(client.exited));) {
      const objection = order.action === "restart" && !order.force && await this.#objection(launch, order);
      if (objection) {
        order.answer(objection);
        continue;
      }
      this.#offspring.find(client.pid);
      await client.end(order.patienceMs);
      return { code: 0, order };
    }
    const code = await client.exited;
    this.#hasQuit = code === 0;
    return { code };
  }

  #request({ isRestart }: { isRestart: boolean }): LaunchRequest {
    const { instance, record, program, prompt, repeatsArgs } = this.#charge;
    const { alias, sessionId } = this.#peer, { nativeId, state, cwd } = record;
    const env = {
      ...this.#charge.env,
      ...this.#mark,
      [INSTANCE_VARIABLE]: instance.name,
      C2C_MCP_SESSION_ID: sessionId,
      [LAUNCHED_SESSION_VARIABLE]: sessionId,
      C2C_MCP_AUTO_REGISTER_ALIAS: alias,
      ...(clientOfAlias(this.#context, alias) && { C2C_MCP_AUTO_REGISTER_ALIAS_FROM_AUTO_GEN: "1" }),
    };
    const hasPast = isRestart || nativeId !== undefined || Object.keys(state).length > 0;
    return {
      context: this.#context,
      peer: this.#peer,
      folder: instance.folder,
      program,
      args: record.args,
      model: record.model,
      prompt: isRestart ? undefined : prompt,
      isRestart,
      repeatsArgs: isRestart || repeatsArgs,
      trustFolder: record.trustFolder ?? false,
      allowEdits: record.allowEdits ?? false,
      flags: record.flags ?? {},
      resume: hasPast ? { nativeId, state } : undefined,
      env,
      signal: this.#ending.signal,
      startHelper: (command, options) => {
        const log = `${instance.folder}/helper-${this.#helpers.length + 1}.log`;
        this.#helpers.push(startHelper(command, { cwd, env: { ...env, ...options?.env }, log }));
        return this.#helpers.at(-1)!;
      },
      remember: (changes) => this.#save({ state: { ...record.state, ...changes } }),
      note: this.#context.note,
    };
  }

  #isInTurn(): boolean {
    return isInTurn(currentTurn(this.#context, peerById(this.#context.store, this.#peer.id)));
  }

  async #objection(launch: Launch, { patienceMs }: TakenOrder): Promise<Answer | undefined> {
    const silence = Promise.withResolvers<undefined>();
    const timer = setTimeout(() => silence.resolve(undefined), patienceMs);
    try {
      const isBusy = await Promise.race([launch.isBusy?.() ?? this.#isInTurn(), silence.promise]);
      return isBusy === false ? undefined : { type: isBusy ? "busy" : "timeout" };
    } catch (error) {
      this.#log(error);
      return { type: "timeout" };
    } finally {
      clearTimeout(timer);
    }
  }

  async #finish(): Promise<void> {
    this.#ending.abort();
    if (!this.#hasQuit) this.#offspring.find();
    await this.#stopHelpers();
    if (!this.#hasQuit) await this.#offspring.end();
    const context = this.#context.fork(), { store } = context;
    const peer = peerById(store, this.#peer.id), { pid, pidStart, pidSpace } = peer;
    this.#save({ nativeId: peer.nativeId ?? this.#charge.record.nativeId, agent: undefined });
    // The person may have taken the conversation to another terminal, where it lives on.
    if (pid !== null && pid !== Deno.pid && stillRunning(context.processes, { pid, pidStart, pidSpace })) return;
    endSessions(context, [peer]);
    await waitUntil(() => !hasReceiver(store, peer), { timeoutMs: RECEIVER_TIMEOUT_MS });
  }

  #stopHelpers(): Promise<unknown> {
    return Promise.all(this.#helpers.map((helper) => helper.stop()));
  }

  #save(changes: Partial<InstanceRecord>): void {
    this.#charge.instance.save(Object.assign(this.#charge.record, changes));
  }

  // Errors go to a file, since the client is using the terminal.
  #log(error: unknown): void {
    const line = `${new Date().toISOString()} ${messageOf(error)}\n`;
    Deno.writeTextFile(`${this.#charge.instance.folder}/supervisor.log`, line, { append: true, mode: 0o600 })
      .catch(() => {});
  }
}
