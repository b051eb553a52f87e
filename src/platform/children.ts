// Deno can neither close an inherited file descriptor nor keep it from a child, so a shell closes them. Bash is
// preferred, because dash cannot close descriptors above 9.
const CLOSE_ALL = 'for fd in /dev/fd/*; do fd=${fd##*/}; case $fd in [012]|*[!0-9]*) ;; *) eval "exec $fd>&-" ;; ' +
  'esac; done; exec "$@"';
const CLOSE =
  '[ -x /bin/bash ] && exec /bin/bash --norc -pc "$0" c2c "$@"; exec "$@" 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-';

/** Holds the id of the run of a client that a process belongs to, and ends with. */
export const RUN_VARIABLE = "C2C_RUN_ID";

let isHearing = false;

/**
 * A command that is to outlive this process, so it belongs to no client's run, and must not hold open the pipes and
 * locks of whoever started c2c.
 */
export function detachedCommand(command: readonly string[], options: Deno.CommandOptions): Deno.Command {
  const args = ["-c", CLOSE, CLOSE_ALL, ...command];
  const env = { ...options.env, [RUN_VARIABLE]: "none" };
  return new Deno.Command("/bin/sh", { ...options, args, env, stdout: "null", stderr: "null", detached: true });
}

/** Handles SIGCHLD, since waiting for a child fails if this process inherited it as ignored. It takes a millisecond. */
export function ensureSigchldHandler(): void {
  if (!isHearing) Deno.addSignalListener("SIGCHLD", () => {});
  isHearing = true;
}
