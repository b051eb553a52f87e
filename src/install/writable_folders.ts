import { Roots } from "../identity/roots.ts";
import { realPath } from "../platform/files.ts";
import { isWithin } from "../util/paths.ts";
import type { InstallOptions } from "./plan.ts";

/** The folders that a client's sandbox must let c2c write, by their real paths: a sandbox follows no link to them. */
export function writableFolders({ env, cwd, brokerRoot }: InstallOptions): string[] {
  const roots = new Roots(env, cwd), stateHome = realPath(roots.stateHome);
  const others = [roots.sessions, brokerRoot ?? stateHome].map(realPath);
  return [stateHome, ...others.filter((root) => !isWithin(root, stateHome))];
}

/** A path as a setting, with `~` for the home folder, so that the settings can be shared between machines. */
export function withTilde(path: string, { home }: InstallOptions): string {
  return isWithin(path, home) ? `~${path.slice(home.length)}` : path;
}
