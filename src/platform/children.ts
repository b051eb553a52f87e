// Deno can neither close a descriptor that it was started with nor keep it from a child. Nor can dash, above 9.
const CLOSE_ALL = 'for fd in /dev/fd/*; do fd=${fd##*/}; case $fd in [012]|*[!0-9]*) ;; *) eval "exec $fd>&-" ;; ' +
  'esac; done; exec "$@"';
const CLOSE =
  '[ -x /bin/bash ] && exec /bin/bash --norc -pc "$0" c2c "$@"; exec "$@" 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-';

let isHearing = false;

/** A command that is to outlive this process, so it must not hold open the pipes and locks of whoever started c2c. */
export function detachedCommand(command: readonly string[], options: Deno.CommandOptions): Deno.Command {
  const args = ["-c", CLOSE, CLOSE_ALL, ...command];
  return new Deno.Command("/bin/sh", { ...options, args, stdout: "null", stderr: "null", detached: true });
}

/** Undoes an inherited ignoring of SIGCHLD, under which no child's end can be waited for. It takes a millisecond. */
export function hearFromChildren(): void {
  if (!isHearing) Deno.addSignalListener("SIGCHLD", () => {});
  isHearing = true;
}
