import { obstacleTo } from "../../delivery/status/connector_status.ts";
import { pairedMachines } from "../../store/machines.ts";
import type { Call } from "../operation.ts";

/** How this machine's pairings stand, from the store alone. */
export function relayStanding({ store }: Call): { status: "gray" | "green" | "yellow"; message: string } {
  const machines = pairedMachines(store);
  if (machines.length === 0) return { status: "gray", message: "no machine is paired through a relay" };
  const obstacles = new Set(machines.flatMap((machine) => obstacleTo(store, machine) ?? []));
  if (obstacles.size > 0) return { status: "yellow", message: [...obstacles].join("; ") };
  return { status: "green", message: `connected to ${machines.map(({ name }) => name).join(", ")}` };
}
