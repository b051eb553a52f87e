import type { Call } from "../operations/operation.ts";

const EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 } as const;

/** Runs a command that must tidy up when it is interrupted. A signal cancels its call, and sets its exit code. */
export async function interruptibly(call: Call, run: (call: Call) => Promise<number | void>): Promise<number | void> {
  const stop = new AbortController();
  for (const [name, code] of Object.entries(EXIT_CODES)) {
    Deno.addSignalListener(name as Deno.Signal, () => stop.abort(code));
  }
  try {
    return await run(call.fork({ signal: stop.signal }));
  } catch (error) {
    if (stop.signal.aborted) return stop.signal.reason;
    throw error;
  }
}
