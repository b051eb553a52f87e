import { headOf, tailOf } from "../../delivery/log_tail.ts";

// Codex does not document this file, so a doubt costs no mail: it falls on the side of an ordinary, running session.
const GLIMPSE_BYTES = 4096;

/** Whether `codex exec` began the thread. */
export function isHeadless(transcript: string | undefined): boolean {
  return headOf(transcript, GLIMPSE_BYTES).includes('"originator":"codex_exec"');
}

/** Whether the last thing recorded is the end of a turn. One that fails fires no hook. */
export function endsWithTurn(transcript: string | undefined): boolean {
  return /"type":"(task_complete|turn_aborted)".*\n?$/.test(tailOf(transcript, GLIMPSE_BYTES));
}
