import { listInstallations } from "../install/installations.ts";
import type { Installation } from "../install/plan.ts";
import type { Call } from "./operation.ts";

/** Where the records of installations are kept. */
export function manifestsOf({ roots }: Call): string {
  return `${roots.stateHome}/installs`;
}

/** The clients that c2c has been installed into. */
export function installationsOf(call: Call): Installation[] {
  return listInstallations(manifestsOf(call)).filter(({ client }) => call.client(client));
}
