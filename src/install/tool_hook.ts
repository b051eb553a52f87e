// The shell that runs after each tool call. It starts c2c only where there is something to do.
import { FLAGS_FOLDER } from "../store/doorbell.ts";
import { WATCHED } from "../store/watch_flags.ts";
import { shellCommand } from "../util/shell.ts";

/** Shell that succeeds if the payload `$p` names a file that somebody else has changed or claimed. */
export const NAMES_CONTESTED_FILE =
  `while IFS= read -r n; do case $p in *"$n"*) break ;; esac; done <"$f.${WATCHED}" && [ -n "$n" ]`;

/** Shell that succeeds if some file is contested. */
export const HAS_CONTESTED_FILES = `[ -s "$f.${WATCHED}" ]`;

/** Shell that succeeds if the session has mail to take or settle. */
export const HAS_MAIL = '[ -e "$f" ]';

/**
 * Shell that sets `$f` to the flag of the session whose id is the shell word `id`, and rings the conflict watcher if the
 * session has one. The ring appends nothing, so it harms no file that a link in its place leads to.
 */
export function findFlagAndRing(id: string, brokerRoot?: string): string {
  const flag = `/${FLAGS_FOLDER}/${id}`, root = brokerRoot ? shellCommand([brokerRoot]) : '"$C2C_MCP_BROKER_ROOT"';
  return `s=\${C2C_STATE_HOME:+$C2C_STATE_HOME/c2c}; f="\${s:-$HOME/.c2c}${flag}"; ` +
    `${HAS_MAIL} || [ -e "$f.${WATCHED}" ] || f=${root}"${flag}"; [ ! -e "$f.${WATCHED}" ] || true >>"$f.edited"`;
}

/**
 * Shell that goes on only if there is mail. Otherwise it exits, after piping the payload into `run` if that names a
 * contested file, so that the very next request tells the model of a conflict.
 */
export function unlessIdle(run: string): string {
  return `${HAS_MAIL} || { ${HAS_CONTESTED_FILES} && p=$(cat) && ${NAMES_CONTESTED_FILE} && printf %s "$p" | ${run}; exit 0; }`;
}
