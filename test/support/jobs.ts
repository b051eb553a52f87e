import { join } from "node:path";
import type { World } from "./world.ts";

/** A command by which the stand-in for Claude Code says that its conversation has the id `talk`. */
export const BEGIN_CONVERSATION = `echo '{"type":"system","subtype":"init","session_id":"talk"}'`;

/** Puts stand-ins for the headless clients on the PATH. Each runs the last line of its prompt as a shell command. */
export function standInForJobs(world: World) {
  const bin = join(world.dir, "stand-ins");
  Deno.mkdirSync(bin);
  for (const name of ["claude", "codex", "opencode"]) {
    Deno.writeTextFileSync(join(bin, name), '#!/bin/sh\neval "$(tail -n 1)"\n', { mode: 0o755 });
  }
  world.env.PATH = `${bin}:${world.env.PATH}`;
}
