import { PROTECTED_FOLDER } from "../identity/roots.ts";
import { ANSWERS_FOLDER } from "../store/prepared_answers.ts";

/** The shell's word for the path of a session's prepared answer, where `id` is its word for the session's id. */
export function preparedAnswerPath(id: string): string {
  return `"\${HOME:-}/${PROTECTED_FOLDER}/${ANSWERS_FOLDER}/${id}"`;
}

/**
 * Shell that prints the answer in the file `$a` and exits, if the payload `$p` matches `wake` and the answer is still
 * right. It runs no program. The answer is emptied first, so that it is never given twice, and the receipt comes last,
 * so that a shell which is killed leaves the mail unread. Each variable has a default, since Grok reads Claude Code's
 * hooks and complains of any without one.
 */
export function printPreparedAnswer(wake: string): string {
  return `case \${p:-} in ${wake}) if [ -s "\${a:-}" ] && { IFS= read -r f && IFS= read -r t && IFS= read -r o; } <"\${a:-}" && ` +
    '[ -e "${f:-}" ] && true >"${a:-}"; then printf "%s\\n" "${o:-}" && ' +
    'printf "%s\\n%s" "${t:-}" "${p:-}" >"${a:-}.receipt"; exit 0; fi ;; esac';
}
