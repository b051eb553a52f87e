import { IDENTITY_VARIABLES } from "../delivery/arrival.ts";
import type { ClientIdentity } from "../identity/client_identity.ts";
import { withoutRepository } from "../platform/git.ts";

/** A client, with the environment variables that identify its sessions. */
export type ScrubbedClient = ClientIdentity & { identityVariables?: readonly string[] };

/** Tells the programs below a supervisor which instance they are in. */
export const INSTANCE_VARIABLE = "C2C_INSTANCE_NAME";

const OWN_VARIABLES = [
  ...IDENTITY_VARIABLES,
  "C2C_MCP_AUTO_REGISTER_ALIAS_FROM_AUTO_GEN",
  "C2C_TMUX_LOCATION",
  INSTANCE_VARIABLE,
];

/** Removes the variables that identify an agent's session or point git at a repository. Settings and keys stay. */
export function withoutIdentity(
  variables: Record<string, string>,
  clients: readonly ScrubbedClient[],
): Record<string, string> {
  const patterns = [...OWN_VARIABLES, ...clients.flatMap((client) => client.identityVariables ?? [])];
  const isIdentity = (name: string, value: string): boolean =>
    patterns.some((pattern) => pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern) ||
    clients.some((client) => client.isShellOf((asked) => asked === name ? value : undefined));
  const entries = Object.entries(withoutRepository(variables));
  return Object.fromEntries(entries.filter(([name, value]) => !isIdentity(name, value)));
}
