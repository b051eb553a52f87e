// A service is a process of c2c's that outlives the command which starts it. Its lock file is there for as long as it is
// wanted, and is locked while it runs.
import { shellCommand } from "../util/shell.ts";
import { detachedCommand } from "./children.ts";
import { probeLock } from "./file_lock.ts";
import { selfCommand } from "./self.ts";

/** Whether a service runs, should run, or is not wanted. */
export type ServiceState = "running" | "stopped" | "off";

// This shell loop restarts a service that has crashed, since while every agent is idle nothing else would. The command
// is in a variable, so that `ps` does not show a second c2c.
const KEEPER = 'while eval "$C2C_SERVICE"; case $? in 125|129|13?) ;; *) exit ;; esac; do sleep 2; done';

/** The state of the service with this lock file. */
export function serviceState(lockFile: string): ServiceState {
  return ({ held: "running", free: "stopped", missing: "off" } as const)[probeLock(lockFile)];
}

/** Runs c2c with these arguments as a service. */
export function startService(args: readonly string[]): void {
  const env = { C2C_SERVICE: shellCommand([...selfCommand(), ...args]) };
  detachedCommand(["/bin/sh", "-c", KEEPER], { env, cwd: "/", stdin: "null" }).spawn().unref();
}
