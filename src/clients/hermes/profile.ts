import { readText } from "../../platform/files.ts";
import { shellCommand } from "../../util/shell.ts";

/** The profile that `hermes profile use` has put in the place of `home`, and the command that installs into it. */
export function stickyProfile(home: string): { name: string; folder: string; command: string } | undefined {
  const name = readText(`${home}/active_profile`)?.trim();
  if (!name || name === "default") return undefined;
  const folder = `${home}/profiles/${name}`;
  return { name, folder, command: `HERMES_HOME=${shellCommand([folder])} c2c install hermes` };
}
