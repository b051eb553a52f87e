import { obstacleTo } from "../../delivery/status/connector_status.ts";
import { noWake } from "../../delivery/status/forecast.ts";
import { type Machine, pairedMachines, rosterOf } from "../../store/machines.ts";
import * as v from "../../util/schema.ts";
import { present } from "../fields.ts";
import { operation } from "../operation.ts";

/** An agent that is reached through the relay. */
export interface RemoteRow {
  alias: string;
  alive: boolean | null;
  state: "alive" | "dead" | "unknown";
  source: "relay";
  /** It is on a paired machine. Otherwise it only has an inbox on the relay, for `relay dm`. */
  paired: boolean;
  host?: string;
  client_type?: string;
  activity?: string;
  task?: string;
  failure?: { kind: string };
  holds?: string[];
  wake: { expected: boolean | null; code?: string; reason: string };
}

/** The agents of paired machines, as the connector last heard. It needs no network. */
export const listPaired = operation({
  name: "list_paired",
  description: "The running agents on other machines that this one is paired with. Write to them as alias@machine.",
  tool: "preApproved",
  input: v.object({}),
  run: ({ store }) => pairedMachines(store).flatMap((machine) => agentRows(machine, !obstacleTo(store, machine))),
});

/** A machine's agents as JSON. Unless its roster is current, nothing is claimed of how they are. */
export function agentRows(machine: Machine, isCurrent: boolean): RemoteRow[] {
  return rosterOf(machine).map((
    { alias, client_type, activity, failure, holds, task, state, wake, repo_fp, session_id },
  ) => ({
    alias: `${alias}@${machine.name}`,
    ...{ session_id, repo_fp, source: "relay", paired: true, host: machine.name, host_id: machine.hostId },
    alive: isCurrent && state === "alive" ? true : null,
    state: isCurrent ? state : "unknown",
    ...present({ client_type, task, ...isCurrent && { activity, failure, holds } }),
    wake: isCurrent ? wake : noWake("unreachable", `${machine.name} does not answer; mail waits until it does`),
  }));
}
