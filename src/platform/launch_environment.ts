// Undoes what the launcher script has done to the environment, which the programs that c2c starts must not inherit.
// The bundle imports this module first.

/** The variables that the launcher overrides. It keeps the user's own values under `C2C_USER_` and the name. */
export const OVERRIDDEN_VARIABLES: readonly string[] = ["DENO_DIR", "NODE_OPTIONS"];

for (const name of OVERRIDDEN_VARIABLES) {
  const usersOwn = take(`C2C_USER_${name}`);
  if (usersOwn) Deno.env.set(name, usersOwn);
  else if (usersOwn !== undefined) Deno.env.delete(name);
}

/** The path by which the launcher was called. */
export const LAUNCHER_PATH: string | undefined = take("C2C_CALLED_AS");

/** Whether the launcher found its folder removed, and left it, since Deno does not start in one. */
export const HAS_LEFT_FOLDER: boolean = take("C2C_LEFT_FOLDER") !== undefined;

function take(name: string): string | undefined {
  const value = Deno.env.get(name);
  if (value !== undefined) Deno.env.delete(name);
  return value;
}
