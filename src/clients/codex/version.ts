/** The oldest release that is known to have the queue through which c2c wakes it. */
export const OLDEST_WITH_QUEUE = "0.157.1";

/** Whether this answer to `codex queue --help` shows a queue. An older Codex prints its general help. */
export function isQueueHelp(output: string | undefined): boolean {
  return output?.includes("--thread") === true;
}
