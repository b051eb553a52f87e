// A test that counts on one process being quicker than another fails once in many runs. With the quicker one slowed
// down, it fails every time.

/** Holds the lag of the scripted models, in milliseconds. */
export const MODEL_LAG_VARIABLE = "C2C_TEST_MODEL_LAG_MS";

const LAG_MS = 400;
// By its path, since some tests run c2c with no PATH.
const SLEEP = `/bin/sleep ${LAG_MS / 1000}`;

/** The commands that clients and c2c itself start, as a pattern for the shell. Tests start the others. */
const AGENTS_SIDE = "hook|mcp|attach|deliver-watch|watch-conflicts|check-todos";

const SIDES: Record<string, { line: string; modelLagMs: number }> = {
  agents: { line: `case $1 in ${AGENTS_SIDE}) ${SLEEP} ;; esac`, modelLagMs: LAG_MS },
  commands: { line: `case $1 in ${AGENTS_SIDE}) ;; *) ${SLEEP} ;; esac`, modelLagMs: 0 },
  // The pid stands in for chance, which a plain shell lacks.
  random: { line: `[ $(($$ % 7)) -gt 1 ] || ${SLEEP}`, modelLagMs: 0 },
};

/** Slows one side down, by a line in the launcher script, until the result is disposed of. */
export function lag(side: string, launcher: string): Disposable {
  const slowed = SIDES[side];
  if (!slowed) throw new Error(`--lag takes one of ${Object.keys(SIDES).join(", ")}, and not "${side}"`);
  const script = Deno.readTextFileSync(launcher);
  if (!script.startsWith("#!/bin/sh\n")) throw new Error(`--lag needs the bundle's launcher, and ${launcher} is none`);
  Deno.writeTextFileSync(launcher, script.replace(/^exec /m, () => `${slowed.line}\nexec `));
  Deno.env.set(MODEL_LAG_VARIABLE, `${slowed.modelLagMs}`);
  return { [Symbol.dispose]: () => Deno.writeTextFileSync(launcher, script) };
}
