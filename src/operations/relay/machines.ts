import { expelMachine } from "../../coordination/room_endings.ts";
import { keepConnected, obstacleTo } from "../../delivery/status/connector_status.ts";
import { callerKind } from "../../identity/caller.ts";
import { RelayError } from "../../relay/client.ts";
import { ROSTER } from "../../relay/items.ts";
import { keyFingerprint } from "../../relay/keys.ts";
import { RelaySession } from "../../relay/session.ts";
import { PROTECTED_GRANTS, setGrant } from "../../store/grants.ts";
import { type Machine, machineById, pairedMachines, requirePaired, updateMachine } from "../../store/machines.ts";
import { waitingFor } from "../../store/outbox.ts";
import { now, type Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText, text } from "../fields.ts";
import { type Call, operation, perform } from "../operation.ts";
import { relayOf } from "./access.ts";
import { listOnRelay } from "./aliases.ts";
import { agentRows, type RemoteRow } from "./remote_agents.ts";

/** A paired machine as JSON. */
export interface MachineRow {
  name: string;
  host_id: string;
  fingerprint: string;
  paired_at: number;
  heard_at: number | null;
  online: boolean;
  /** Why it is not online. */
  problem?: string;
  /** Messages that it has yet to store. */
  waiting: number;
  grants: string[];
}

/** What a machine can be allowed: to see the dashboard, to pass on the user's word, and to join rooms. */
export const GRANTS = ["dashboard", ...PROTECTED_GRANTS] as const;

/** A paired machine as JSON. */
export function machineRow(store: Store, machine: Machine): MachineRow {
  const problem = obstacleTo(store, machine);
  return {
    name: machine.name,
    host_id: machine.hostId,
    fingerprint: keyFingerprint(machine.key),
    paired_at: machine.pairedAt,
    heard_at: machine.heardAt,
    online: problem === undefined,
    problem,
    waiting: waitingFor(store, machine.id),
    grants: machine.grants.split(" ").filter(Boolean),
  };
}

/** The paired machines. */
export const listMachines = operation({
  name: "relay_machines",
  description: "The machines that this one is paired with.",
  input: v.object({}),
  run: ({ store }) => pairedMachines(store).map((machine) => machineRow(store, machine)),
});

/** Lets a machine see more, or stops that. */
export const grant = operation({
  name: "relay_grant",
  description: "Let a paired machine see this one's dashboard, speak for the user or join its rooms, or stop that.",
  input: v.object({
    host: text("Its name"),
    grant: v.picklist(GRANTS, `give one of: ${GRANTS.join(", ")}`),
    revoke: flag("Stop it"),
  }),
  run(call, { host, grant, revoke }) {
    const { store } = call, machine = requirePaired(store, host);
    if (grant !== "dashboard") {
      if (!revoke && callerKind(call) === "agent") {
        throw new UserError("An agent cannot give this grant: ask your user to run the command at a terminal");
      }
      setGrant(store, machine, { grant, isGranted: !revoke });
    }
    const others = machineRow(store, machine).grants.filter((name) => name !== grant);
    store.write(() => {
      updateMachine(store, machine.id, { grants: [...others, ...revoke ? [] : [grant]].join(" ") });
      if (revoke && grant === "rooms") expelMachine(store, machine);
    });
    keepConnected(store);
    return { ok: true, ...machineRow(store, machineById(store, machine.id)) };
  },
});

/** Who can be reached through the relay, as of now. */
export const listRemote = operation({
  name: "list_remote",
  description: "The running agents of paired machines, and the aliases on the relay.",
  input: v.object({
    alive_only: flag("Only those known to be running"),
    match: optionalText("Only aliases that contain this"),
  }),
  async run(call, { alive_only, match = "" }): Promise<{ peers: RemoteRow[]; relay_error: string | null }> {
    const { store } = call;
    const errors = new Set<string>();
    const attempt = <Value>(work: Promise<Value>, prefix = ""): Promise<Value | undefined> =>
      work.catch((error) => {
        if (!(error instanceof UserError)) throw error;
        errors.add(prefix + error.message);
        return undefined;
      });
    keepConnected(store);
    const [leases, ...agents] = await Promise.all([
      attempt(leaseRows(call)),
      ...pairedMachines(store).map(async (machine) => {
        const isCurrent = await attempt(refreshRoster(call, machine), `${machine.name}: `);
        return agentRows(machineById(store, machine.id), isCurrent ?? false);
      }),
    ]);
    const peers = [...agents.flat(), ...leases ?? []]
      .filter(({ alias, alive }) => (alive || !alive_only) && alias.toLowerCase().includes(match.toLowerCase()));
    return { peers, relay_error: [...errors].join("; ") || null };
  },
});

/** Gives a function that asks a paired machine a sealed question about `topic`. */
export async function askerOf(
  call: Call,
  { host, topic }: { host: string; topic: string },
): Promise<(request: unknown) => Promise<unknown>> {
  requirePaired(call.store, host);
  const relaySession = await RelaySession.open(call);
  return (request) => relaySession.ask(requirePaired(call.store, host), { topic, request });
}

async function refreshRoster(call: Call, machine: Machine): Promise<true> {
  let roster: unknown;
  try {
    roster = await (await RelaySession.open(call)).ask(machine, { topic: "roster" });
  } catch (error) {
    // In a sandbox this process has no network, but the connector has, and keeps the roster fresh.
    const isCutOff = error instanceof RelayError && error.failure.code === "unreachable";
    if (isCutOff && !obstacleTo(call.store, machine)) return true;
    throw error;
  }
  if (!v.is(ROSTER, roster)) throw new UserError("its list of agents cannot be read: upgrade c2c on both machines");
  updateMachine(call.store, machine.id, { roster: JSON.stringify(roster), heardAt: now() });
  return true;
}

async function leaseRows(call: Call): Promise<RemoteRow[]> {
  if (!relayOf(call)) {
    if (pairedMachines(call.store).length > 0) return [];
    throw new UserError("no relay is configured");
  }
  const { peers } = await perform(call, listOnRelay, {});
  const wake = { expected: null, reason: "it polls the relay itself, and takes only `c2c relay dm send`" };
  return peers.map(({ alias }) => ({ alias, alive: true, state: "alive", source: "relay", paired: false, wake }));
}
