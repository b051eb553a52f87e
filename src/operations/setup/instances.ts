import { agentStatus, type StatusFields, statusFields } from "../../delivery/status/status.ts";
import { launchedSessionId } from "../../identity/ancestry.ts";
import { hasReceiver } from "../../identity/liveness.ts";
import { RUN_VARIABLE } from "../../platform/children.ts";
import { ask, leaveOrder } from "../../supervisor/control.ts";
import { INSTANCE_VARIABLE } from "../../supervisor/environment.ts";
import {
  inBrokerOf,
  type Instance,
  type InstanceRecord,
  type RecordedInstance,
  recordedInstances,
} from "../../supervisor/instance.ts";
import type { DeliveryMode } from "../../supervisor/launcher.ts";
import { endSessions, orphanedReceivers, signalIfSame, stillRunning } from "../../supervisor/leftovers.ts";
import { endLeftovers } from "../../supervisor/offspring.ts";
import { aliasOf, handleOf, idOf, requireInstance } from "../../supervisor/places.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { waitUntil } from "../../util/wait.ts";
import { flag, text } from "../fields.ts";
import { type Call, operation } from "../operation.ts";

/** A managed instance, as it is listed. A client's launcher may add fields. */
export interface InstanceRow extends Partial<StatusFields> {
  name: string;
  /** Names it from any folder. */
  id: string;
  client: string;
  status: "running" | "stopped";
  delivery_mode: string;
  /** The supervisor's pid. */
  pid: number | null;
  client_pid: number | null;
  alias: string;
  session_id: string;
  cwd: string;
  started_at: number;
}

class Busy extends UserError {
  override readonly exitCode: number = 2;
}

class TimedOut extends UserError {
  override readonly exitCode: number = 3;
}

const DEFAULT_TIMEOUT_SECONDS = 10;
// A supervisor gets this much extra time to end a client's leftover processes and helpers, and to restart them.
const STOP_MARGIN_MS = 15_000;
const RESTART_MARGIN_MS = 60_000;

const ORDER_FIELDS = {
  name: text("The instance's name or alias in this repository, or its id"),
  timeout: v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(86_400)), DEFAULT_TIMEOUT_SECONDS),
};

/** The managed instances of this machine. */
export const instances = operation({
  name: "instances",
  description: "The managed instances on this machine, and how mail reaches each.",
  input: v.object({ all: flag("Also those that have stopped") }),
  run(call, { all }): Promise<InstanceRow[]> {
    const wanted = recordedInstances(call).filter(({ instance }) => all || instance.isRunning);
    return Promise.all(wanted.map(({ instance, record }) => rowOf(inBrokerOf(call, record), instance, record)));
  },
});

/** Ends an instance. Its mail and its conversation are kept. */
export const stop = operation({
  name: "stop",
  description: "End a managed instance and all that it started. Safe to repeat.",
  input: v.object(ORDER_FIELDS),
  async run(call, { name, timeout }) {
    const { instance, record } = requireInstance(call, name);
    const wasRunning = instance.isRunning, patienceMs = timeout * 1000;
    if (wasRunning) {
      leaveOrder(instance, { action: "stop", force: true, patienceMs });
      const supervisor = [stillRunning(call.processes, record.supervisor) ?? []].flat();
      const hasEnded = (timeoutMs: number): Promise<boolean> => waitUntil(() => !instance.isRunning, { timeoutMs });
      // The supervisor may be suspended, and is suspended again whenever its client uses the terminal from the
      // background.
      const deadline = performance.now() + patienceMs + STOP_MARGIN_MS;
      while (!await hasEnded(300) && performance.now() < deadline) signalIfSame(supervisor, "SIGCONT");
      if (instance.isRunning) signalIfSame(supervisor, "SIGKILL");
      if (!await hasEnded(1000)) {
        throw new UserError(
          `"${instance.name}" does not stop, and its process is out of reach: end it in its terminal`,
        );
      }
    }
    await endLeftovers(call, record);
    const there = inBrokerOf(call, record);
    endSessions(there, orphanedReceivers(there));
    return { ok: true, name: instance.name, status: "stopped", was_running: wasRunning };
  },
});

/** Starts an instance's client again, on the same terminal. */
export const restart = operation({
  name: "restart",
  description: "Restart a managed instance on its own terminal, with its alias, mail and conversation.",
  input: v.object({ ...ORDER_FIELDS, force: flag("Even in the middle of a turn") }),
  async run(call, { name: given, timeout, force }) {
    const instance = requireRunning(call, given), { name } = instance, patienceMs = timeout * 1000;
    const timeoutMs = 2 * patienceMs + RESTART_MARGIN_MS;
    const answer = await ask(instance, { action: "restart", force, patienceMs, timeoutMs });
    if (answer?.type === "restarted") return { ok: true, name, status: "running", client_pid: answer.pid };
    if (answer?.type === "busy") throw new Busy(`"${name}" is in the middle of a turn: wait for it, or add --force`);
    if (answer) throw new TimedOut(`"${name}" did not say in ${timeout} s whether it is idle: retry, or add --force`);
    if (!instance.isRunning) throw new UserError(`"${name}" ended instead of restarting: its terminal says why`);
    throw new TimedOut(`"${name}" has not restarted in time: if it is suspended, run \`fg\` in its terminal`);
  },
});

/** Restarts the instance that the caller runs in. It cannot wait for that, since it ends with the client. */
export const restartSelf = operation({
  name: "restart_self",
  description: "Restart the managed instance that this session runs in.",
  input: v.object({ name: v.optional(ORDER_FIELDS.name) }),
  run(call, input) {
    const name = input.name ?? call.env(INSTANCE_VARIABLE);
    if (!name) throw new UserError("This is no managed session: only one that `c2c start` runs can restart itself");
    if (!input.name && isNestedAgent(call)) {
      throw new UserError(`This agent only runs inside "${name}": to restart that, run \`c2c restart ${name}\``);
    }
    // The session's shell may have moved to another repository.
    const isOwn = ({ record }: RecordedInstance): boolean => record.mark?.[RUN_VARIABLE] === call.env(RUN_VARIABLE);
    const own = !input.name && call.env(RUN_VARIABLE) ? recordedInstances(call).find(isOwn) : undefined;
    const instance = requireRunning(call, own ? idOf(own) : name);
    leaveOrder(instance, { action: "restart", force: true, patienceMs: DEFAULT_TIMEOUT_SECONDS * 1000 });
    return { ok: true, name: instance.name, status: "restarting" };
  },
});

/** Whether the caller is another agent than the managed one whose variables it has inherited. */
function isNestedAgent(call: Call): boolean {
  const [managed, caller] = [launchedSessionId(call), call.statedSessionId].map((id) => id && call.peer(id)?.id);
  return managed !== undefined && managed !== caller;
}

function requireRunning(call: Call, name: string): Instance {
  const found = requireInstance(call, name), { instance, record } = found;
  if (instance.isRunning) return instance;
  throw new UserError(
    `"${instance.name}" is not running: run \`c2c resume ${record.client} ${handleOf(call, found)}\``,
  );
}

async function rowOf(call: Call, instance: Instance, record: InstanceRecord): Promise<InstanceRow> {
  const { isRunning } = instance, peer = isRunning ? call.peer(record.sessionId) : undefined;
  return {
    name: instance.name,
    id: idOf({ instance, record }),
    client: record.client,
    status: isRunning ? "running" : "stopped",
    ...(isRunning && await deliveryOf(call, record) || { delivery_mode: "unavailable" }),
    ...peer && statusFields(agentStatus(call, peer)),
    pid: isRunning && record.supervisor?.pid || null,
    client_pid: isRunning && record.agent?.pid || null,
    alias: aliasOf(call, record),
    session_id: record.sessionId,
    cwd: record.cwd,
    started_at: record.startedAt,
  };
}

async function deliveryOf(
  context: Call,
  { client, sessionId, state }: InstanceRecord,
): Promise<DeliveryMode | undefined> {
  const peer = context.peer(sessionId), launcher = await context.client(client)?.launcher?.();
  if (!peer) return undefined;
  if (launcher?.describe) return await launcher.describe({ context, peer, state });
  // Between a wake and the hook that follows it, a session may have no receiver and need none.
  const isWaking = peer.turn.state === "waking" && agentStatus(context, peer).obstacle === undefined;
  if (isWaking || hasReceiver(context.store, peer)) return { delivery_mode: "hooks+wake" };
  return peer.nativeId === null ? undefined : { delivery_mode: "hooks" };
}
