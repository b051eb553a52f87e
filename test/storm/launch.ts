import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { needs, toolPath } from "../rig/needs.ts";
import type { World } from "../support/world.ts";

export const STORM = fileURLToPath(new URL("../../scripts/storm", import.meta.url));
export const NEEDS = needs("python3", "faketime", "user namespaces", "git", "ps");

/** Runs a storm on a build, and has it checked. */
export function storm(world: World, program: string, options: string) {
  const command = [toolPath("python3"), "-B", join(STORM, "storm.py"), "--folder", join(world.dir, "storm")];
  return world.run([...command, ...options.split(" ")], { env: { C2C_BIN: program } });
}
